"""Read-only tables and lists."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QObject, QPersistentModelIndex, QSize, Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
DISPLAY, DECORATION, TOOLTIP = Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.DecorationRole, Qt.ItemDataRole.ToolTipRole


class Rows(QAbstractListModel):
    """A list of any length that holds nothing. `roles` gives, from a row's number, what a view asks of it."""

    def __init__(self, parent: QObject, roles: Mapping[Any, Callable[[int], Any]]) -> None:
        super().__init__(parent)
        self.count, self._roles = 0, roles

    def rowCount(self, parent: Index = ROOT) -> int:
        return self.count

    def data(self, index: Index, role: int = DISPLAY) -> Any:
        return self._roles[role](index.row()) if role in self._roles else None

    def reset(self, count: int) -> None:
        self.beginResetModel()
        self.count = count
        self.endResetModel()

    def resize(self, count: int) -> None:
        """Unlike a reset, it keeps the selection and the scroll position."""
        if count > self.count:
            self.beginInsertRows(ROOT, self.count, count - 1)
            self.count = count
            self.endInsertRows()
        elif count < self.count:
            self.beginRemoveRows(ROOT, count, self.count - 1)
            self.count = count
            self.endRemoveRows()


class Table(QTreeWidget):
    """The column `wide` takes the spare room. Numbers are set to the right."""

    def __init__(self, titles: Sequence[str] = (), wide: int | None = 0) -> None:
        super().__init__()
        self._wide = wide
        self.setRootIsDecorated(False)
        self.setIconSize(QSize(16, 16))
        self.setUniformRowHeights(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.set_titles(titles)

    def set_titles(self, titles: Sequence[str]) -> None:
        self.setColumnCount(len(titles))
        self.setHeaderLabels(list(titles))
        self.setHeaderHidden(not any(titles))
        self.header().setStretchLastSection(False)
        self.header().setResizeContentsPrecision(50)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        if titles and self._wide is not None:
            self.header().setSectionResizeMode(self._wide, QHeaderView.ResizeMode.Stretch)

    def add_row(self, *cells: object) -> QTreeWidgetItem:
        self.set_row(item := QTreeWidgetItem(), *cells)
        self.addTopLevelItem(item)
        return item

    def set_row(self, item: QTreeWidgetItem, *cells: object) -> None:
        for place, cell in enumerate(cells):
            item.setText(place, f"{cell:,}" if isinstance(cell, int) else str(cell))
            if isinstance(cell, int):
                for each in (item, self.headerItem()):
                    each.setTextAlignment(place, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)

    @property
    def chosen_rows(self) -> list[int]:
        return sorted(index.row() for index in self.selectionModel().selectedRows())
