"""Small read-only tables."""

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem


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

    def add_row(self, *cells: object, parent: QTreeWidgetItem | None = None) -> QTreeWidgetItem:
        item = QTreeWidgetItem([f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells])
        for place, cell in enumerate(cells):
            if isinstance(cell, int):
                for each in (item, self.headerItem()):
                    each.setTextAlignment(place, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        (parent or self.invisibleRootItem()).addChild(item)
        return item

    @property
    def chosen_rows(self) -> list[int]:
        return sorted(index.row() for index in self.selectionModel().selectedRows())
