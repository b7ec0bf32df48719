"""Drawing, moving and resizing boxes with the mouse. A drag is announced once, on release."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen

from app.canvas.overlay import HALO, INK, MAX_CAPTIONS, at_least, paint_box, paint_caption, paint_crowd, paint_proposal
from app.canvas.view import FrameView
from uavdetect.boxes import NO_TRACK, Boxes, Size, areas, clip, ordered, shifted_within, sides

# Screen pixels. A box smaller than GRIP_SIDE is gripped as if it were that large, with its handles outside it.
GRIP_SIDE, HANDLE_SIDE, HANDLE_REACH, DRAG_START = 26.0, 7.0, 6.0, 2.0
Handle = tuple[int, int]  # -1, 0 or 1 along x and y; (0, 0) is the whole box
BODY: Handle = (0, 0)
HANDLES: list[Handle] = [(-1, -1), (1, -1), (-1, 1), (1, 1), (0, -1), (0, 1), (-1, 0), (1, 0)]


@dataclass
class _Drag:
    row: int | None  # None for a new box
    handle: Handle
    start: np.ndarray  # in the picture
    xyxy: np.ndarray
    moved: bool = False


class BoxTool(QObject):
    drawn = Signal(object)  # xyxy
    reshaped = Signal(int, object)  # row, xyxy
    picked = Signal(int)  # row, or -1
    clicked = Signal(object)  # in drawing mode, without a drag: a point of the picture
    pointed = Signal()

    def __init__(self, view: FrameView) -> None:
        super().__init__(view)
        self.view = view
        view.layer = self
        self.boxes = self.proposals = Boxes.of()
        self.colours: Mapping[str, str] = {}
        self.row: int | None = None  # what is selected; the proposals count on after the boxes
        self.drawing_colour = "white"
        self.drawing = self.hidden = self.editable = False
        self._drag: _Drag | None = None
        self.pointer: np.ndarray | None = None  # in the picture

    @property
    def selected(self) -> int | None:
        return self.row if self.row is not None and self.row < len(self.boxes) else None

    @property
    def selected_proposal(self) -> int | None:
        return self.row - len(self.boxes) if self.row is not None and self.row >= len(self.boxes) else None

    @property
    def chosen(self) -> Boxes | None:
        """The selected box or proposal."""
        return None if self.row is None else Boxes.join([self.boxes, self.proposals])[[self.row]]

    def show_boxes(self, boxes: Boxes, proposals: Boxes, colours: Mapping[str, str]) -> None:
        if boxes != self.boxes and self._drag and self._drag.row is not None:
            self._drag = None
        if self.row is not None and self.row >= len(boxes) + len(proposals):
            self.row = None
        self.boxes, self.proposals, self.colours = boxes, proposals, colours
        self.view.update()

    def set_drawing(self, drawing: bool) -> None:
        self.drawing = drawing
        self.abort_drag()
        self.view.setCursor(Qt.CursorShape.CrossCursor if drawing else Qt.CursorShape.ArrowCursor)

    def abort_drag(self) -> None:
        self._drag = None
        self.view.update()

    def pick(self, position: QPointF) -> tuple[int, Handle] | None:
        hit = self._hit(position)
        self.picked.emit(hit[0] if hit else -1)
        return hit

    def press(self, position: QPointF) -> bool:
        if not self.editable:
            return False
        point = self._in_picture(position)
        if self.drawing:
            self._drag = _Drag(None, (1, 1), point, clip(np.tile(point.round(), 2), self._size))
            return True
        hit = self.pick(position)
        self._drag = _Drag(*hit, point, self.boxes.xyxy[hit[0]]) if hit and hit[0] < len(self.boxes) else None
        return hit is not None

    def move(self, position: QPointF) -> None:
        self.pointer = point = self._in_picture(position)
        self.pointed.emit()
        if drag := self._drag:
            drag.moved |= bool(np.abs(point - drag.start).max() * self.view.zoom >= DRAG_START)
            if drag.moved:
                drag.xyxy = self._dragged(drag, point)
        elif not self.drawing:
            hit = self._hit(position) if self.editable else None
            self.view.setCursor(_cursor(hit[1]) if hit else Qt.CursorShape.ArrowCursor)
            return
        self.view.update()

    def release(self, position: QPointF) -> None:
        if not self._drag:
            return
        self.move(position)
        drag, self._drag = self._drag, None
        if drag.moved and (sides(drag.xyxy) > 0).all():
            if drag.row is None:
                self.drawn.emit(drag.xyxy)
            else:
                self.reshaped.emit(drag.row, drag.xyxy)
        elif drag.row is None:
            self.clicked.emit(drag.start)
        self.view.update()

    def paint(self, painter: QPainter) -> None:
        drag = self._drag
        if not self.hidden:
            self._paint_proposals(painter)
            self._paint_boxes(painter)
        if drag and drag.row is None:
            outline = paint_box(painter, self.view.screen_rect(drag.xyxy), self.drawing_colour)
            paint_caption(painter, outline, size_text(drag.xyxy), self.drawing_colour)
        elif self.drawing and self.pointer is not None:
            corner = self.view.to_screen(*self.pointer.round())
            for colour, style in ((HALO, Qt.PenStyle.SolidLine), (QColor("white"), Qt.PenStyle.DotLine)):
                painter.setPen(QPen(colour, 1, style))
                painter.drawLine(QLineF(corner.x(), 0, corner.x(), self.view.height()))
                painter.drawLine(QLineF(0, corner.y(), self.view.width(), corner.y()))

    @property
    def _size(self) -> Size:
        return self.view.image.width(), self.view.image.height()

    def _in_picture(self, position: QPointF) -> np.ndarray:
        point = self.view.to_picture(position)
        return np.array([point.x(), point.y()])

    def _dragged(self, drag: _Drag, point: np.ndarray) -> np.ndarray:
        """Edges move by whole pixels, and those that are not dragged keep their decimals."""
        if drag.row is None:
            return clip(ordered(np.concatenate([drag.start, point]).round()), self._size)
        xyxy, shift = self.boxes.xyxy[drag.row].copy(), point - drag.start
        if drag.handle == BODY:
            return shifted_within(xyxy, shift.round(), self._size)
        for axis, side in enumerate(drag.handle):
            if side:
                edge = axis + 2 * (side > 0)
                xyxy[edge] = np.clip(round(xyxy[edge] + shift[axis]), 0, self._size[axis])
        return ordered(xyxy)

    def _hit(self, position: QPointF) -> tuple[int, Handle] | None:
        """The selected box's handles come first, then the smallest box under the pointer."""
        if self.hidden:
            return None
        if self.selected is not None and (handle := self._handle_at(self.selected, position)):
            return self.selected, handle
        xyxy, point = np.concatenate([self.boxes.xyxy, self.proposals.xyxy]), self._in_picture(position)
        grip = np.maximum(sides(xyxy), GRIP_SIDE / self.view.zoom) / 2 + HANDLE_REACH / 2 / self.view.zoom
        offsets = np.abs(point - (xyxy[:, :2] + xyxy[:, 2:]) / 2)
        under = np.flatnonzero((offsets <= grip).all(axis=1))
        if not len(under):
            return None
        gripped_area = np.maximum(areas(xyxy), (GRIP_SIDE / self.view.zoom) ** 2)
        row = int(min(under, key=lambda row: (gripped_area[row], offsets[row].sum(), row != self.row)))
        return row, (self._handle_at(row, position) if row < len(self.boxes) else None) or BODY

    def _handle_at(self, row: int, position: QPointF) -> Handle | None:
        rect = self.view.screen_rect(self.boxes.xyxy[row])
        for handle in HANDLES:
            offset = _handle_point(rect, handle) - position
            if max(abs(offset.x()), abs(offset.y())) <= HANDLE_REACH:
                return handle
        return None

    def _paint_proposals(self, painter: QPainter) -> None:
        for row, name in enumerate(self.proposals.labels):
            rect = self.view.screen_rect(self.proposals.xyxy[row])
            outline = paint_proposal(painter, rect, self.colours[name], row == self.selected_proposal)
            if row < MAX_CAPTIONS:
                paint_caption(painter, outline, f"{name}? {self.proposals.scores[row]:.2f}", self.colours[name], True)

    def _paint_boxes(self, painter: QPainter) -> None:
        boxes, drag, crowded = self.boxes, self._drag, len(self.boxes) > MAX_CAPTIONS
        singly = boxes.difficult | (np.arange(len(boxes)) == self.selected) | (not crowded)
        if crowded:
            paint_crowd(painter, self.view, boxes[~singly], self.colours)
        for row in np.flatnonzero(singly).tolist():
            xyxy = drag.xyxy if drag and drag.row == row else boxes.xyxy[row]
            colour, rect = self.colours[boxes.labels[row]], self.view.screen_rect(xyxy)
            outline = paint_box(painter, rect, colour, bool(boxes.difficult[row]))
            if row == self.selected:
                self._paint_handles(painter, rect)
                outline = at_least(rect, GRIP_SIDE).adjusted(0, -HANDLE_SIDE / 2, 0, HANDLE_SIDE / 2)
                paint_caption(painter, outline, f"{title(boxes, row)}  {size_text(xyxy)}", colour)
            elif not crowded:
                paint_caption(painter, outline, title(boxes, row), colour)

    def _paint_handles(self, painter: QPainter, rect: QRectF) -> None:
        painter.setPen(QPen(INK, 1))
        painter.setBrush(QColor("white"))
        for handle in HANDLES:
            point = _handle_point(rect, handle)
            painter.drawRect(at_least(QRectF(point, point), HANDLE_SIDE))


def title(boxes: Boxes, row: int) -> str:
    return boxes.labels[row] if boxes.tracks[row] == NO_TRACK else f"{boxes.labels[row]} #{boxes.tracks[row]}"


def size_text(xyxy: np.ndarray) -> str:
    width, height = sides(xyxy).round(1)
    return f"{width:g}×{height:g}"


def _handle_point(rect: QRectF, handle: Handle) -> QPointF:
    grip = at_least(rect, GRIP_SIDE)
    return grip.center() + QPointF(handle[0] * grip.width(), handle[1] * grip.height()) / 2


def _cursor(handle: Handle) -> Qt.CursorShape:
    x, y = handle
    if x and y:
        return Qt.CursorShape.SizeFDiagCursor if x == y else Qt.CursorShape.SizeBDiagCursor
    if x or y:
        return Qt.CursorShape.SizeHorCursor if x else Qt.CursorShape.SizeVerCursor
    return Qt.CursorShape.SizeAllCursor
