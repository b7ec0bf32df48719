"""The classes, and below each the tracks that hold it."""

from collections import Counter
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
        tracks = sorted((group for group in groups if len(group) > 1), key=lambda each: (groups[each][0].order, each))
        counts = {group: len(groups[group]) for group in (*classes, *tracks)}
        self._filling.start(self._fill(counts, colours, current))

    def _fill(self, counts: dict[Group, int], colours: Mapping[str, str], current: Group) -> Iterator[None]:
        for group in sorted(self._rows.keys() - counts.keys(), key=len, reverse=True):
            item = self._rows.pop(group)[0]
            (item.parent() or self.invisibleRootItem()).removeChild(item)
            yield
        places: Counter[Group] = Counter()  # the rows so far under each parent
        for group, count in counts.items():
            parent = group[:1] if len(group) > 1 else ()
            item, shown = self._rows.get(group) or (self._new_row(group, parent, places[parent]), None)
            places[parent] += 1
            self._rows[group] = item, count
            if len(group) == 1:
                item.setIcon(0, swatch(colours[group[0]]))
            if count != shown:
                self.set_row(item, _title(group), count)
            if group == current:
                self.setCurrentItem(item)
            yield

    def _new_row(self, group: Group, parent: Group, place: int) -> QTreeWidgetItem:
        item = QTreeWidgetItem()
        item.setData(0, Qt.ItemDataRole.UserRole, group)
        (self._rows[parent][0] if parent else self.invisibleRootItem()).insertChild(place, item)
        return item


def _title(group: Group) -> str:
    if len(group) == 1:
        return group[0]
    return (group[1] or "pictures") + ("" if group[2] == NO_TRACK else f" #{group[2]}")
