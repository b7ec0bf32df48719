"""The wall of crops."""

from collections.abc import Mapping

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from app import theme
from app.canvas.overlay import paint_box, paint_caption
from app.canvas.view import to_image
from app.tables import TOOLTIP, Index, Rows
from app.widgets import plain_tip
from uavdetect.assist.review import Crop, Item
from uavdetect.boxes import NO_TRACK

GAP = 3
MAX_KEPT = 4000  # crops


class Wall(QListView):
    def __init__(self) -> None:
        super().__init__()
        self.side, self.enhancing = 84, False
        self.colours: Mapping[str, str] = {}
        self.odd: set[tuple] = set()
        self.crops: dict[tuple, Crop] = {}  # by `Item.place`, which a new class leaves as it is
        self.shows_gaps = False  # a tile was painted without its crop
        self.items: list[Item] = []
        self._model = Rows(self, {TOOLTIP: lambda row: _tip(self.items[row])})
        self.setModel(self._model)
        self.setItemDelegate(_Tile(self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setSelectionRectVisible(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)

    @property
    def chosen(self) -> list[Item]:
        return [self.items[row] for row in sorted(index.row() for index in self.selectedIndexes())]

    @property
    def chosen_count(self) -> int:
        return sum(span.height() for span in self.selectionModel().selection().toList())

    def show_items(self, items: list[Item]) -> None:
        if items != self.items:
            self._model.reset(0)
            self.items = items
            self._model.reset(len(items))
        if len(self.crops) > MAX_KEPT:
            self.crops = {item.place: self.crops[item.place] for item in items if item.place in self.crops}
        self.viewport().update()

    def add_crops(self, crops: list[Crop]) -> None:
        self.crops.update((crop.item.place, crop) for crop in crops)
        if self.shows_gaps:
            self.shows_gaps = False
            self.viewport().update()

    def set_enhancing(self, enhancing: bool) -> None:
        self.enhancing = enhancing
        self.viewport().update()

    def set_side(self, side: int) -> None:
        self.side = side
        self.itemDelegate().sizeHintChanged.emit(self._model.index(0))
        self.doItemsLayout()

    def keyboardSearch(self, search: str) -> None:
        """Letters and digits are commands here."""


def _tip(item: Item) -> str:
    return plain_tip(f"{item.label}{'' if item.track == NO_TRACK else f', track {item.track}'}\n{item.picture.name}")


class _Tile(QStyledItemDelegate):
    def __init__(self, wall: Wall) -> None:
        super().__init__(wall)
        self.wall = wall

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(self.wall.side + 2 * GAP, self.wall.side + 2 * GAP)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        item, colours = self.wall.items[index.row()], theme.colours()
        tile = QRectF(option.rect).adjusted(GAP, GAP, -GAP, -GAP)
        painter.save()
        painter.fillRect(tile, QColor(colours.border))
        if found := self.wall.crops.get(item.place):
            painter.drawImage(tile, to_image(found.enhanced if self.wall.enhancing else found.pixels))
            x0, y0, x1, y1 = found.xyxy * tile.width() + (tile.x(), tile.y()) * 2
            paint_box(painter, QRectF(x0, y0, x1 - x0, y1 - y0), self.wall.colours[item.label])
        else:
            self.wall.shows_gaps = True
        if item.place in self.wall.odd:
            corner = QRectF(tile.x() + 3, tile.y() + painter.fontMetrics().height() + 4, 1, 1)
            paint_caption(painter, corner, "odd", colours.doubt)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setBrush(QColor(255, 255, 255, 50))
            painter.setPen(QPen(QColor(colours.accent), 2 * GAP - 1))
            painter.drawRect(tile)
        painter.restore()
