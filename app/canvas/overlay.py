"""Painting boxes over a frame view."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from app.canvas.view import FrameView
from uavdetect.boxes import Boxes, around, centres, sides, xywh
from uavdetect.inference.drawing import caption

INK, HALO = QColor("#101010"), QColor(0, 0, 0, 110)
LINE = 1.5  # screen pixels, like every size here
MIN_OUTLINE = 6.0
MAX_CAPTIONS = 60  # beyond this they would hide the picture


def at_least(rect: QRectF, side: float) -> QRectF:
    """Grow a rectangle about its centre to sides of at least `side`."""
    across, down = max(0, side - rect.width()) / 2, max(0, side - rect.height()) / 2
    return rect.adjusted(-across, -down, across, down)


def paint_box(painter: QPainter, rect: QRectF, colour: str, dashed: bool = False) -> QRectF:
    """The outline lies outside the box, so that it hides nothing of a small target. Return the outline."""
    outline = at_least(rect.adjusted(-LINE / 2, -LINE / 2, LINE / 2, LINE / 2), MIN_OUTLINE)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(HALO, 1))
    painter.drawRect(outline.adjusted(-1, -1, 1, 1))
    pen = QPen(QColor(colour), LINE, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)
    pen.setJoinStyle(Qt.PenJoinStyle.MiterJoin)
    painter.setPen(pen)
    painter.drawRect(outline)
    return outline


def paint_crowd(painter: QPainter, view: FrameView, boxes: Boxes, colours: Mapping[str, str]) -> None:
    """Hairlines, in one call for each class, which is far quicker than `paint_box` for each."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    middles = view.screen_points(centres(boxes.xyxy))
    places = xywh(around(middles, np.maximum(sides(boxes.xyxy) * view.zoom + LINE, MIN_OUTLINE)))
    for name in dict.fromkeys(boxes.labels):
        painter.setPen(QColor(colours[name]))
        painter.drawRects([QRectF(*place) for place in places[boxes.labels == name].tolist()])


def paint_proposal(painter: QPainter, rect: QRectF, colour: str, selected: bool) -> QRectF:
    """Four corners, which no label is drawn with. Return the outline."""
    outline = at_least(rect.adjusted(-LINE, -LINE, LINE, LINE), 2 * MIN_OUTLINE)
    arm = min(outline.width(), outline.height()) * 0.3
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for pen in (QPen(QColor("white") if selected else HALO, 4), QPen(QColor(colour), 2)):
        painter.setPen(pen)
        for x, across in ((outline.left(), arm), (outline.right(), -arm)):
            for y, down in ((outline.top(), arm), (outline.bottom(), -arm)):
                painter.drawPolyline([QPointF(x + across, y), QPointF(x, y), QPointF(x, y + down)])
    return outline


def paint_caption(painter: QPainter, above: QRectF, text: str, colour: str, hollow: bool = False) -> None:
    metrics, window = painter.fontMetrics(), QRectF(painter.window())
    if not above.intersects(window):
        return
    width, height = metrics.horizontalAdvance(text) + 8, metrics.height()
    top = above.top() - height - 2 if above.top() >= height + 2 else above.bottom() + 2
    tag = QRectF(max(0, min(above.left() - 1, window.right() - width)), top, width, height)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(INK if hollow else QColor(colour))
    painter.drawRoundedRect(tag, 3, 3)
    painter.setPen(QColor(colour) if hollow else INK)
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)


class DetectionLayer:
    """Shows a model's boxes above a threshold, and optionally the true ones. It takes no mouse input."""

    def __init__(self, view: FrameView, threshold: float, captions: bool = True) -> None:
        self.view, self.threshold, self._captions = view, threshold, captions
        self.boxes, self.truth = Boxes.of(), Boxes.of()
        self.colours: Mapping[str, str] = {}
        view.layer = self

    @property
    def shown(self) -> Boxes:
        return self.boxes[self.boxes.scores >= self.threshold]

    def paint(self, painter: QPainter) -> None:
        for xyxy in self.truth.xyxy:
            paint_box(painter, self.view.screen_rect(xyxy), "white", dashed=True)
        boxes = self.shown
        if len(boxes) > MAX_CAPTIONS:
            paint_crowd(painter, self.view, boxes[MAX_CAPTIONS:], self.colours)
        for row in reversed(range(min(len(boxes), MAX_CAPTIONS))):  # the best is painted last, on top
            colour = self.colours[boxes.labels[row]]
            outline = paint_box(painter, self.view.screen_rect(boxes.xyxy[row]), colour)
            if self._captions:
                paint_caption(painter, outline, caption(boxes, row), colour)

    def press(self, position: QPointF) -> bool:
        return False

    def move(self, position: QPointF) -> None:
        pass

    def release(self, position: QPointF) -> None:
        pass
