"""The loupe, and a short loop of the target through the neighbouring video frames."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, QTimer
from PySide6.QtGui import QColor, QHideEvent, QImage, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from app import theme
from app.annotate.track_commands import Place
from app.canvas.overlay import paint_box
from app.canvas.view import paint_message, to_image
from app.jobs import Worker
from app.widgets import row
from uavdetect.assist.crops import enhanced, loop_crops
from uavdetect.assist.frames import Frames, frames_of
from uavdetect.boxes import centres
from uavdetect.crops import crop_side, square, within_square
from uavdetect.pictures import resized
from uavdetect.project.sequences import Sequence

SIDE = 126  # screen pixels
POINTER_SIDE = 32  # picture pixels round the pointer
SETTLE_MILLISECONDS, FRAME_MILLISECONDS = 200, 60


class _Tile(QWidget):
    def __init__(self, title: str, tip: str) -> None:
        super().__init__()
        self.image, self._title = QImage(), title
        self.box: tuple[np.ndarray, str] | None = None  # as fractions of the tile, and its colour
        self.setFixedSize(SIDE, SIDE)
        self.setToolTip(tip)

    def show_image(self, image: QImage, box: tuple[np.ndarray, str] | None = None) -> None:
        if not (image.isNull() and self.image.isNull()):
            self.image, self.box = image, box
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.colours().canvas))
            if self.image.isNull():
                paint_message(painter, self.rect(), self._title)
                return
            painter.drawImage(self.rect(), self.image)
            if self.box:
                x0, y0, x1, y1 = self.box[0] * SIDE
                paint_box(painter, QRectF(x0, y0, x1 - x0, y1 - y0), self.box[1])


class CloseUp(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.loupe = _Tile("Loupe", "The selected box, or what is under the pointer, with its contrast stretched")
        self.loop = _Tile("Motion", "The selected target in the frames round this one. A bird flaps; a drone does not")
        self.frames: list[QImage] = []
        self._worker = Worker(self, on_problem=lambda _: None)  # following names a damaged video; a preview need not
        self._wanted: tuple | None = None
        self._open: tuple[Sequence, Frames] | None = None
        self._shown, self._hidden = 0, False
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MILLISECONDS)
        self._settle.timeout.connect(self._load)
        self._player = QTimer(self, interval=FRAME_MILLISECONDS)
        self._player.timeout.connect(self._advance)
        self.setLayout(row(self.loupe, self.loop, spacing=6))

    def magnify(self, bgr: np.ndarray | None, point: np.ndarray | None, box: tuple[np.ndarray, str] | None) -> None:
        """Round `point` if there is one, and otherwise round the box."""
        if bgr is None or (point is None and box is None):
            self.loupe.show_image(QImage())
            return
        middle, side = (centres(box[0]), crop_side(box[0])) if box and point is None else (point, POINTER_SIDE)
        assert middle is not None
        shown = box and (within_square(box[0], middle, side), box[1])
        self.loupe.show_image(_images(square(bgr, middle, side)[None, :, :, ::-1])[0], shown)

    def play(self, place: Place | None, fractions: np.ndarray | None) -> None:
        wanted = (*place, tuple(fractions)) if place and fractions is not None else None
        if wanted != self._wanted:
            self._wanted, self.frames = wanted, []
            self._player.stop()
            self.loop.show_image(QImage())
            self._settle.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._hidden = True
        self.play(None, None)
        self._settle.start()

    def showEvent(self, event: QShowEvent) -> None:
        self._hidden = False

    def _load(self) -> None:
        self._worker.call(partial(self._cut, self._wanted), partial(self._loaded, self._wanted))

    def _cut(self, wanted: tuple | None) -> list[QImage]:
        """Runs on the worker's thread. A long video takes seconds to open, so it stays open while its clip is shown."""
        if wanted is not self._wanted:
            return []
        if self._open and (self._open[0] is not wanted[0] if wanted else self._hidden):
            self._open[1].__exit__()
            self._open = None
        if not wanted:
            return []
        self._open = self._open or (wanted[0], frames_of(wanted[0], wanted[1]))
        return _images(loop_crops(self._open[1], wanted[1], np.array(wanted[2])))

    def _loaded(self, wanted: tuple | None, frames: list[QImage]) -> None:
        if wanted is self._wanted and frames:
            self.frames = frames
            self._player.start()

    def _advance(self) -> None:
        self._shown = (self._shown + 1) % len(self.frames)
        self.loop.show_image(self.frames[self._shown])


def _images(crops: np.ndarray) -> list[QImage]:
    """(N, side, side, 3) RGB."""
    side = min(crops.shape[1], SIDE)
    small = np.stack([resized(np.ascontiguousarray(crop), (side, side)) for crop in crops])
    return list(map(to_image, enhanced(small)))
