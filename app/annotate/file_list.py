"""The project's pictures, with how far each has come."""

from collections import Counter

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from app import theme
from app.tables import DECORATION, DISPLAY, TOOLTIP, Rows
from app.widgets import column, label, progress_bar, row, set_share
from uavdetect.project.catalogue import Picture
from uavdetect.project.survey import Mark, Status

# Shapes differ as well as colours.
MARKS = {
    Status.UNLABELLED: ("circle-outline", theme.LIGHT.faint),
    Status.PROPOSED: ("help-circle-outline", theme.LIGHT.doubt),
    Status.LABELLED: ("circle-slice-8", theme.LIGHT.accent_hover),
    Status.EMPTY: ("circle-off-outline", theme.LIGHT.accent_hover),
    Status.VERIFIED: ("check-circle", theme.LIGHT.good),
    Status.DAMAGED: ("alert", theme.LIGHT.bad),
}
UNTOUCHED, UNREAD = Mark(Status.UNLABELLED), Mark(Status.LABELLED)


def unread_marks(pictures: list[Picture]) -> dict[str, Mark]:
    """What is known before any label file is read. Any thread may call this."""
    return {picture.name: UNREAD for picture in pictures if picture.labelled}


class FileList(QWidget):
    """A table, since a list view lays out every row and a project may have 100,000."""

    chosen = Signal(int)
    marks_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.pictures: list[Picture] = []
        self._marks: dict[str, Mark] = {}
        icons = {
            each: theme.icon(*mark).pixmap(QSize(16, 16), self.devicePixelRatioF()) for each, mark in MARKS.items()
        }
        roles = {
            DISPLAY: lambda row: self.pictures[row].name,
            DECORATION: lambda row: icons[self.status(row)],
            TOOLTIP: lambda row: self.status(row).value,
        }
        self._model = Rows(self, roles)
        self._counts: Counter[Status] = Counter()
        self._fresh: set[str] = set()  # marks that are newer than anything a survey can bring
        self.table = QTableView()
        self.table.setModel(self._model)
        self.table.horizontalHeader().hide()
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.table.setShowGrid(False)
        self.table.setWordWrap(False)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.table.pressed.connect(lambda index: self.chosen.emit(index.row()))
        self.progress_text, self._bar = label(style="muted"), progress_bar()
        self.setLayout(column(row(label("Pictures", "heading"), None, self.progress_text), self._bar, self.table))

    def mark(self, name: str) -> Mark:
        return self._marks.get(name, UNTOUCHED)

    def status(self, position: int) -> Status:
        return self.mark(self.pictures[position].name).status

    def set_pictures(self, pictures: list[Picture], marks: dict[str, Mark]) -> None:
        """`marks` are `unread_marks`."""
        self._model.reset(0)
        self.pictures, self._marks = pictures, marks
        self._fresh.clear()
        self._model.reset(len(pictures))
        self._counts = Counter({Status.LABELLED: len(self._marks)})
        self._show_counts()

    def set_marks(self, marks: dict[str, Mark]) -> None:
        self._fresh.update(marks)
        self._update(marks)

    def set_surveyed(self, marks: dict[str, Mark]) -> None:
        self._update({name: mark for name, mark in marks.items() if name not in self._fresh})

    def expect_survey(self, pictures: list[Picture]) -> None:
        self._fresh.difference_update(picture.name for picture in pictures)

    def highlight(self, position: int) -> None:
        """It scrolls by half a page, since each scroll paints every row again."""
        index = self._model.index(position)
        if not self.table.viewport().rect().contains(self.table.visualRect(index)):
            self.table.scrollTo(index, QTableView.ScrollHint.PositionAtCenter)
        self.table.setCurrentIndex(index)

    def _update(self, marks: dict[str, Mark]) -> None:
        changed = {name: mark for name, mark in marks.items() if mark != self.mark(name)}
        for name, mark in changed.items():
            self._counts[self.mark(name).status] -= 1
            self._counts[mark.status] += 1
            self._marks[name] = mark
        if changed:
            self._show_counts()

    def _show_counts(self) -> None:
        done = sum(self._counts[status] for status in (Status.LABELLED, Status.EMPTY, Status.VERIFIED))
        self.progress_text.setText(f"{done:,} of {len(self.pictures):,} done")
        self.progress_text.setToolTip(
            f"{self._counts[Status.VERIFIED]:,} verified, {self._counts[Status.PROPOSED]:,} with proposals"
        )
        set_share(self._bar, done / max(len(self.pictures), 1))
        self.table.viewport().update()
        self.marks_changed.emit()
