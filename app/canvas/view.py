"""The zoomable view of one picture."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, QSize, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QCursor, QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from app import theme
from uavdetect.pictures import size_of, with_alpha

MIN_ZOOM, MAX_ZOOM = 0.02, 80.0  # screen pixels a picture pixel
ZOOM_STEP = 1.25
CRISP_ZOOM = 2.0  # from here on, pixels are squares
AVERAGING_ZOOM = 0.6  # below this, sampling would skip specks, so the picture is averaged down
GRID_ZOOM = 20.0
WHEEL_NOTCH = 120
BRIGHTNESS_STEP = 16


class Layer(Protocol):
    """Paints over the picture, and may take the left mouse button."""

    def paint(self, painter: QPainter) -> None: ...
    def press(self, position: QPointF) -> bool: ...
    def move(self, position: QPointF) -> None: ...
    def release(self, position: QPointF) -> None: ...


def to_image(rgb: np.ndarray) -> QImage:
    """Copy into the format that Qt paints fastest. Any thread may call this."""
    rgb = np.ascontiguousarray(rgb)
    view = QImage(rgb.data, rgb.shape[1], rgb.shape[0], rgb.strides[0], QImage.Format.Format_RGB888)
    return view.convertToFormat(QImage.Format.Format_RGB32)


@dataclass(frozen=True)
class Prepared:
    """A picture that is ready to be painted at once."""

    pixels: np.ndarray  # BGRA; `image` looks at this memory
    image: QImage
    averaged: QImage  # as the view needs it when the picture fits the window


def prepare(bgr: np.ndarray, room: QSize) -> Prepared:
    """`room` is the view's size in device pixels. Any thread may call this."""
    pixels = with_alpha(bgr)
    image = QImage(pixels.data, *size_of(pixels), pixels.strides[0], QImage.Format.Format_RGB32)
    density = min(room.width() / image.width(), room.height() / image.height())
    return Prepared(pixels, image, _averaged(image, density) if density < AVERAGING_ZOOM else QImage())


def paint_message(painter: QPainter, room: QRect, text: str) -> None:
    """On the canvas, which is dark in either theme."""
    painter.setPen(QColor(theme.DARK.muted))
    painter.drawText(room, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text)


def _averaged(image: QImage, density: float) -> QImage:
    return image.scaled(image.size() * density, mode=Qt.TransformationMode.SmoothTransformation)


class FrameView(QWidget):
    """The zoom and the place stay as the picture changes."""

    zoom_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.layer: Layer | None = None
        self.message = ""  # shown while there is no picture
        self._zoom: float | None = None  # None fits the window
        self._centre = QPointF()  # in the picture
        self._brightness = 0
        self._averaged = QImage()
        self._prepared: Prepared | None = None  # keeps the image's memory alive
        self._pan_from: QPointF | None = None
        self._painting: tuple[float, float, float] | None = None  # `_mapping`, worked out once for all boxes
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(160, 90)

    @property
    def zoom(self) -> float:
        return self._zoom or self._fitting_zoom()

    @property
    def room(self) -> QSize:
        return self.size() * self.devicePixelRatioF()

    @property
    def is_fitted(self) -> bool:
        return self._zoom is None

    def show_image(self, image: QImage, message: str = "", prepared: Prepared | None = None) -> None:
        if self.image.size() != image.size() and not (self.image.isNull() or image.isNull()):
            across, down = image.width() / self.image.width(), image.height() / self.image.height()
            self._centre = QPointF(self._centre.x() * across, self._centre.y() * down)
        self.image, self.message, self._prepared = image, message, prepared
        self._averaged = prepared.averaged if prepared else QImage()
        self._changed()

    def to_screen(self, x: float, y: float) -> QPointF:
        return QPointF(x, y) * self.zoom + self._origin()

    def to_picture(self, position: QPointF) -> QPointF:
        return (position - self._origin()) / self.zoom

    def screen_points(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) in the picture -> on screen."""
        zoom, x, y = self._painting or self._mapping()
        return points * zoom + (x, y)

    def screen_rect(self, xyxy: np.ndarray) -> QRectF:
        zoom, x, y = self._painting or self._mapping()
        x0, y0, x1, y1 = xyxy.tolist()
        return QRectF(x0 * zoom + x, y0 * zoom + y, (x1 - x0) * zoom, (y1 - y0) * zoom)

    def fit(self) -> None:
        self._zoom = None
        self._changed()

    def zoom_to(self, zoom: float, anchor: QPointF | None = None) -> None:
        """Zoom so that the picture stays put under `anchor`: by default the pointer, or else the middle."""
        middle = QRectF(self.rect()).center()
        if anchor is None:
            anchor = QPointF(self.mapFromGlobal(QCursor.pos())) if self.underMouse() else middle
        held = self.to_picture(anchor)
        zoom = min(max(zoom, min(MIN_ZOOM, self._fitting_zoom())), MAX_ZOOM)
        self.look_at(held - (anchor - middle) / zoom, zoom)

    def zoom_by(self, steps: float) -> None:
        self.zoom_to(self.zoom * ZOOM_STEP**steps)

    def look_at(self, centre: QPointF, zoom: float) -> None:
        self._zoom = float(min(zoom, MAX_ZOOM))
        self._centre = QPointF(
            min(max(centre.x(), 0), self.image.width()), min(max(centre.y(), 0), self.image.height())
        )
        self._changed()

    def follow(self, other: "FrameView") -> None:
        """Take its zoom and place."""
        if (self._zoom, self._centre) != (other._zoom, other._centre):
            self._zoom, self._centre = other._zoom, QPointF(other._centre)
            self._changed()

    def brighten(self, steps: float) -> None:
        self._brightness = min(max(self._brightness + round(steps * BRIGHTNESS_STEP), -112), 127)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.colours().canvas))
            if self.image.isNull():
                paint_message(painter, self.rect().adjusted(24, 0, -24, 0), self.message)
                return
            self._paint_picture(painter)
            if self.layer:
                self._painting = self._mapping()
                try:
                    self.layer.paint(painter)
                finally:
                    self._painting = None

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.zoom_changed.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        keys, turn = event.modifiers(), event.angleDelta()
        notches = (turn.y() or turn.x()) / WHEEL_NOTCH
        if keys & Qt.KeyboardModifier.ControlModifier and keys & Qt.KeyboardModifier.ShiftModifier:
            self.brighten(notches)
        elif keys & Qt.KeyboardModifier.ControlModifier:
            self.zoom_to(self.zoom * ZOOM_STEP**notches, event.position())
        else:
            sideways = keys & Qt.KeyboardModifier.ShiftModifier
            self._pan(QPointF(turn.y() or turn.x(), 0) / 2 if sideways else QPointF(turn) / 2)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_left = event.button() == Qt.MouseButton.LeftButton
        taken = is_left and not self.image.isNull() and self.layer and self.layer.press(event.position())
        if not taken and event.button() != Qt.MouseButton.RightButton:
            self._pan_from = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pan_from is not None:
            self._pan(event.position() - self._pan_from)
            self._pan_from = event.position()
        elif self.layer and not self.image.isNull():
            self.layer.move(event.position())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pan_from is not None:
            self._pan_from = None
        elif self.layer and event.button() == Qt.MouseButton.LeftButton:
            self.layer.release(event.position())

    def _pan(self, shift: QPointF) -> None:
        if self._zoom:
            self.look_at(self._centre - shift / self._zoom, self._zoom)

    def _changed(self) -> None:
        self.update()
        self.zoom_changed.emit()

    def _fitting_zoom(self) -> float:
        if self.image.isNull():
            return 1.0
        return min(self.width() / self.image.width(), self.height() / self.image.height())

    def _mapping(self) -> tuple[float, float, float]:
        """The zoom, and the origin's x and y."""
        origin = self._origin()
        return self.zoom, origin.x(), origin.y()

    def _origin(self) -> QPointF:
        """Where the picture's corner lies on screen."""
        centre = self._centre if self._zoom else QRectF(self.image.rect()).center()
        return QRectF(self.rect()).center() - centre * self.zoom

    def _paint_picture(self, painter: QPainter) -> None:
        near, far = self.to_picture(QPointF()), self.to_picture(QRectF(self.rect()).bottomRight())
        left, top = math.floor(near.x()), math.floor(near.y())
        source = QRect(left, top, math.ceil(far.x()) - left, math.ceil(far.y()) - top) & self.image.rect()
        target = QRectF(self.to_screen(source.x(), source.y()), QSizeF(source.size()) * self.zoom)
        density = self.zoom * self.devicePixelRatioF()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.zoom < CRISP_ZOOM)
        if density < AVERAGING_ZOOM:
            if abs(self._averaged.width() - self.image.width() * density) > 1:
                self._averaged = _averaged(self.image, density)
            # On whole device pixels it is copied, not resampled.
            ratio = self.devicePixelRatioF()
            corner = QPointF((self._origin() * ratio).toPoint()) / ratio
            painter.drawImage(QRectF(corner, QSizeF(self._averaged.size()) / ratio), self._averaged)
        else:
            painter.drawImage(target, self.image, QRectF(source))
        if self._brightness:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Overlay)
            painter.fillRect(target, QColor(*[128 + self._brightness] * 3))
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
        if self.zoom >= GRID_ZOOM:
            faint = QColor(128, 128, 128, 45)
            for x in range(source.width()):
                painter.fillRect(QRectF(target.x() + x * self.zoom, target.y(), 1, target.height()), faint)
            for y in range(source.height()):
                painter.fillRect(QRectF(target.x(), target.y() + y * self.zoom, target.width(), 1), faint)
