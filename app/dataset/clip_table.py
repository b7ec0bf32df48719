"""A project's clips, with their counts and their splits."""

from collections.abc import Iterator, Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from app import theme
from app.pacing import Slices
from app.tables import Table
from app.widgets import counted, plain_tip
from uavdetect.health.inventory import ClipCounts


class ClipTable(Table):
    def __init__(self) -> None:
        super().__init__(["Clip", "Labelled", "Boxes", "Split"])
        self._clips: list[ClipCounts] = []  # by row
        self._filling = Slices(self)
        self.setSelectionMode(Table.SelectionMode.ExtendedSelection)

    @property
    def chosen(self) -> list[str]:
        return [self._clips[row].name for row in self.chosen_rows]

    def show_clips(self, clips: list[ClipCounts], colours: Mapping[str, str]) -> None:
        """While the clips are the same ones, the selection and the scroll position stay."""
        if [clip.name for clip in clips] != [clip.name for clip in self._clips]:
            self.clear()
        self._clips = clips
        self._filling.start(self._fill(colours))

    def _fill(self, colours: Mapping[str, str]) -> Iterator[None]:
        ink = theme.colours()
        for place, clip in enumerate(self._clips):
            split = " + ".join(clip.splits) + " (auto)" * (bool(clip.splits) and not clip.listed)
            item = self.topLevelItem(place) or self.add_row()
            self.set_row(item, clip.name or "pictures", clip.labelled, sum(clip.boxes.values()), split)
            held = ", ".join(f"{count:,} {name}" for name, count in clip.boxes.items())
            item.setToolTip(0, plain_tip(f"{clip.name}\n{counted(clip.pictures, 'picture')}\n{held}".strip()))
            commonest = colours[max(clip.boxes, key=clip.boxes.__getitem__)] if clip.boxes else theme.LIGHT.faint
            item.setIcon(0, theme.swatch(commonest))
            item.setData(3, Qt.ItemDataRole.ForegroundRole, None if clip.listed else QColor(ink.muted))
            yield
