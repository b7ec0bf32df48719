"""The classes, and below each the tracks that hold it."""

from collections.abc import Iterator, Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTreeWidgetItem

from app.pacing import Slices
from app.tables import Table
from app.theme import swatch
from uavdetect.assist.review import Group, Item
from uavdetect.boxes import NO_TRACK


class GroupTree(Table):
    """Rows are changed in place, so that what is unfolded and in view stays so."""

    chosen = Signal(object)  # a Group

    def __init__(self) -> None:
        super().__init__(["", ""])
        self._rows: dict[Group, tuple[QTreeWidgetItem, int]] = {}  # with the count that each shows
        self._filling = Slices(self)
        self.setRootIsDecorated(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.itemClicked.connect(lambda item: self.chosen.emit(tuple(item.data(0, Qt.ItemDataRole.UserRole))))

    def show_groups(self, groups: Mapping[Group, list[Item]], colours: Mapping[str, str], current: Group) -> None:
        """The classes go in the order of `colours`."""
        classes = [(name,) for name in colours if (name,) in groups]
        counts = {group: len(groups[group]) for group in (*classes, *groups)}
        self._filling.start(self._fill(counts, colours, current))

    def _fill(self, counts: dict[Group, int], colours: Mapping[str, str], current: Group) -> Iterator[None]:
        for group in sorted(self._rows.keys() - counts.keys(), key=len, reverse=True):
            item = self._rows.pop(group)[0]
            (item.parent() or self.invisibleRootItem()).removeChild(item)
            yield
        for place, (group, count) in enumerate(counts.items()):
            item, shown = self._rows.get(group) or (self._new_row(group, place), None)
            self._rows[group] = item, count
            if len(group) == 1:
                item.setIcon(0, swatch(colours[group[0]]))
            if count != shown:
                self.set_row(item, _title(group), count)
            if group == current:
                self.setCurrentItem(item)
            yield

    def _new_row(self, group: Group, place: int) -> QTreeWidgetItem:
        item = QTreeWidgetItem()
        item.setData(0, Qt.ItemDataRole.UserRole, group)
        if len(group) == 1:
            self.insertTopLevelItem(place, item)
        else:
            self._rows[group[:1]][0].addChild(item)
        return item


def _title(group: Group) -> str:
    if len(group) == 1:
        return group[0]
    return (group[1] or "pictures") + ("" if group[2] == NO_TRACK else f" #{group[2]}")
