"""The project's pictures, with how far each has come."""

from collections import Counter
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from app import theme
from app.widgets import column, label, progress_bar, row, set_share
from uavdetect.project.catalogue import Picture
from uavdetect.project.survey import Status

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
# Shapes differ as well as colours.
MARKS = {
    Status.UNLABELLED: ("circle-outline", theme.LIGHT.faint),
    Status.LABELLED: ("circle-slice-8", theme.LIGHT.accent_hover),
    Status.EMPTY: ("circle-off-outline", theme.LIGHT.accent_hover),
    Status.VERIFIED: ("check-circle", theme.LIGHT.good),
    Status.DAMAGED: ("alert", theme.LIGHT.bad),
}


class _Pictures(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.pictures: list[Picture] = []
        self.statuses: dict[str, Status] = {}
        self._icons = {status: theme.icon(*mark) for status, mark in MARKS.items()}

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.pictures)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 1

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        name = self.pictures[index.row()].name
        if role == Qt.ItemDataRole.DisplayRole:
            return name
        if role == Qt.ItemDataRole.DecorationRole:
            return self._icons[self.statuses.get(name, Status.UNLABELLED)]
        return self.statuses.get(name, Status.UNLABELLED).value if role == Qt.ItemDataRole.ToolTipRole else None


class FileList(QWidget):
    """A table, since a list view lays out every row and a project may have 100,000."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._model = _Pictures(self)
        self._counts: Counter[Status] = Counter()
        self._fresh: set[str] = set()  # statuses that are newer than anything a survey can bring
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

    @property
    def pictures(self) -> list[Picture]:
        return self._model.pictures

    def status(self, position: int) -> Status:
        return self._model.statuses.get(self.pictures[position].name, Status.UNLABELLED)

    def set_pictures(self, pictures: list[Picture], known: bool = False) -> None:
        """With `known`, the statuses so far still hold."""
        statuses = self._model.statuses
        self._model.beginResetModel()
        self._model.pictures = pictures
        if known:
            self._model.statuses = {p.name: statuses[p.name] for p in pictures if p.name in statuses}
        else:
            self._model.statuses = {picture.name: Status.LABELLED for picture in pictures if picture.labelled}
            self._fresh.clear()
        self._model.endResetModel()
        self._counts = Counter(self._model.statuses.values())
        self._update({})

    def set_status(self, name: str, status: Status) -> None:
        self._fresh.add(name)
        self._update({name: status})

    def set_surveyed(self, statuses: dict[str, Status]) -> None:
        self._update({name: status for name, status in statuses.items() if name not in self._fresh})

    def highlight(self, position: int) -> None:
        self.table.setCurrentIndex(self._model.index(position, 0))

    def _update(self, statuses: dict[str, Status]) -> None:
        for name, status in statuses.items():
            self._counts[self._model.statuses.get(name, Status.UNLABELLED)] -= 1
            self._counts[status] += 1
            self._model.statuses[name] = status
        done = sum(self._counts[status] for status in (Status.LABELLED, Status.EMPTY, Status.VERIFIED))
        self.progress_text.setText(f"{done:,} of {len(self.pictures):,} done")
        self.progress_text.setToolTip(f"{self._counts[Status.VERIFIED]:,} verified")
        set_share(self._bar, done / max(len(self.pictures), 1))
        self.table.viewport().update()
