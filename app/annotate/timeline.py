"""One clip's pictures in a row, coloured by how far each has come, with the selected box's track below."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QPolygonF, QResizeEvent
from PySide6.QtWidgets import QWidget

from app import theme
from app.annotate.file_list import MARKS
from uavdetect.boxes import NO_TRACK
from uavdetect.project.catalogue import Picture
from uavdetect.project.survey import Mark, Status

BAR, LANE = QRectF(0, 3, 0, 14), 25  # screen pixels: the row of pictures, and the middle of the track's line
SAMPLES = 4  # of the pictures that share a screen pixel
# Where pictures share a pixel, the one that most needs a look shows. Heights differ as well as colours.
HEIGHTS = {
    Status.DAMAGED: 1.0,
    Status.PROPOSED: 0.6,
    Status.UNLABELLED: 0.0,
    Status.LABELLED: 1.0,
    Status.EMPTY: 0.3,
    Status.VERIFIED: 1.0,
}
URGENCY = {status: rank for rank, status in enumerate(HEIGHTS)}


class Timeline(QWidget):
    chosen = Signal(object)  # Picture

    def __init__(self, mark_of: Callable[[str], Mark]) -> None:
        super().__init__()
        self.pictures: list[Picture] = []
        self._mark_of = mark_of
        self._place, self._track, self._colour = 0, NO_TRACK, "white"
        self._painted: QPixmap | None = None
        self._timer = QTimer(self, singleShot=True, interval=60)
        self._timer.timeout.connect(self._repaint)
        self.setFixedHeight(32)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip(
            "This clip. Blue: labelled. Green: verified. Low blue: checked, empty. Amber: proposed. Bare: untouched.\n"
            "Below is the selected box's track, with a diamond at each keyframe."
        )

    def show_place(self, pictures: list[Picture], place: int, track: int, colour: str) -> None:
        if pictures is not self.pictures or (track, colour) != (self._track, self._colour):
            self._painted = None
        self.pictures, self._place, self._track, self._colour = pictures, place, track, colour
        self.update()

    def marks_changed(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.pictures:
            return
        self._painted = self._painted or self._paint_marks()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._painted)
            width = self.width() / len(self.pictures)
            painter.setPen(QPen(QColor(theme.colours().text), 2))
            painter.drawRect(QRectF(max(self._place * width, 1), 1, max(width - 2, 1), BAR.height() + 4))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._painted = None

    def changeEvent(self, event: QEvent) -> None:
        self._painted = None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        count = len(self.pictures)
        place = min(max(int(event.position().x() / self.width() * count), 0), count - 1)
        if count and place != self._place:
            self.chosen.emit(self.pictures[place])

    def _repaint(self) -> None:
        self._painted = None
        self.update()

    def _paint_marks(self) -> QPixmap:
        pixmap = QPixmap(self.size() * self.devicePixelRatioF())
        pixmap.setDevicePixelRatio(self.devicePixelRatioF())
        pixmap.fill(Qt.GlobalColor.transparent)
        count, cells = len(self.pictures), min(len(self.pictures), self.width())
        width, keyframes = self.width() / cells, []
        gap = 1 if width >= 5 else 0
        with QPainter(pixmap) as painter:
            for cell in range(cells):
                first, end = cell * count // cells, (cell + 1) * count // cells
                marks = [self._mark_of(each.name) for each in self.pictures[first : end : 1 + (end - first) // SAMPLES]]
                status = min((mark.status for mark in marks), key=URGENCY.__getitem__)
                left, right = round(cell * width), round((cell + 1) * width)
                slot = QRectF(left, BAR.top(), right - left - gap, BAR.height())
                painter.fillRect(slot, QColor(theme.colours().border))
                painter.fillRect(slot.adjusted(0, (1 - HEIGHTS[status]) * BAR.height(), 0, 0), QColor(MARKS[status][1]))
                if any(self._track in mark.tracks for mark in marks):
                    painter.fillRect(QRectF(left, LANE - 1.5, right - left, 3), QColor(self._colour))
                    keyframes += [slot.center().x()] * any(self._track in mark.keyframes for mark in marks)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme.colours().text))
            painter.setBrush(QColor(self._colour))
            for x in keyframes:
                painter.drawPolygon(
                    QPolygonF([QPointF(x + a, LANE + b) for a, b in ((-5, 0), (0, -5), (5, 0), (0, 5))])
                )
        return pixmap
