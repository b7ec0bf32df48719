"""A timeline above a player's slider: lanes of marks, by frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from app import theme

CELLS = 600
LANE_HEIGHT, MAX_HEIGHT, MARGIN = 7, 28, 7  # the margin is half of the slider's handle


@dataclass(frozen=True)
class Lane:
    colour: str
    strengths: np.ndarray  # (cells,) from 0 to 1

    @classmethod
    def of(cls, colour: str, frames: np.ndarray, strengths: np.ndarray | float, length: int) -> "Lane":
        """A cell shows its strongest frame, so that one sighting in an hour is seen. Any thread may call this."""
        cells = np.zeros(max(1, min(length, CELLS)), np.float32)
        np.maximum.at(cells, np.minimum(frames.astype(int) * len(cells) // max(length, 1), len(cells) - 1), strengths)
        return cls(colour, cells)


class Strip(QWidget):
    chosen = Signal(float)  # a share of the length

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.lanes: Sequence[Lane] = []
        self._reached = 0.0
        self.setToolTip(tip)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFixedHeight(2 * LANE_HEIGHT)

    def show_lanes(self, lanes: Sequence[Lane], reached: float) -> None:
        """`reached` is the share that has been looked at."""
        self.lanes, self._reached = lanes, reached
        self.setFixedHeight(min(max(len(lanes), 2) * LANE_HEIGHT, MAX_HEIGHT))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        area = QRectF(self.rect()).adjusted(MARGIN, 0, -MARGIN, 0)
        with QPainter(self) as painter:
            painter.fillRect(
                QRectF(area.x(), 0, area.width() * self._reached, area.height()), QColor(theme.colours().border)
            )
            height = area.height() / max(len(self.lanes), 1)
            for place, lane in enumerate(self.lanes):
                pixels = np.empty((len(lane.strengths), 4), np.uint8)
                pixels[:], pixels[:, 3] = (
                    theme.rgba(lane.colour),
                    (lane.strengths > 0) * (110 + 145 * lane.strengths),
                )
                if len(pixels) > area.width():  # or scaling would skip cells
                    pixels = np.maximum.reduceat(
                        pixels, np.arange(area.width(), dtype=int) * len(pixels) // int(area.width())
                    )
                image = QImage(pixels.data, len(pixels), 1, QImage.Format.Format_RGBA8888)
                painter.drawImage(QRectF(area.x(), place * height, area.width(), height), image)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.chosen.emit(min(max((event.position().x() - MARGIN) / (self.width() - 2 * MARGIN), 0), 1))
