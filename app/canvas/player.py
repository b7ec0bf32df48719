"""A frame view that plays a video: play, pause, step and scrub, with decoding off the UI thread."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QImage
from PySide6.QtWidgets import QProxyStyle, QSlider, QStyle, QWidget

from app import theme
from app.canvas.view import FrameView, to_image
from app.canvas.zoom_actions import zoom_controls
from app.jobs import Worker, explained
from app.page import Page, add_action
from app.widgets import clock, column, label, row, tool
from uavdetect.boxes import Boxes
from uavdetect.video.reader import Video

HOLD_MILLISECONDS = 15
JUMP_FRAMES = 30


@dataclass(frozen=True)
class _Decoded:
    number: int
    image: QImage
    boxes: Boxes | None


class _JumpingSliderStyle(QProxyStyle):
    def styleHint(self, hint: QStyle.StyleHint, *arguments: object, **named: object) -> int:
        if hint == QStyle.StyleHint.SH_Slider_AbsoluteSetButtons:
            return Qt.MouseButton.LeftButton.value
        return super().styleHint(hint, *arguments, **named)  # type: ignore[arg-type]


def slider(maximum: int) -> QSlider:
    """A slider that jumps to a click and leaves the arrow keys to the page."""
    widget = QSlider(Qt.Orientation.Horizontal)
    style = _JumpingSliderStyle("Fusion")
    style.setParent(widget)
    widget.setStyle(style)
    widget.setMaximum(maximum)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return widget


class Player(QWidget):
    shown = Signal(object)  # the frame's boxes or None, in the same instant as its picture

    def __init__(self, page: Page) -> None:
        super().__init__()
        self.view = FrameView()
        self.number: int | None = None  # of the frame on screen
        # Runs on the decoding thread, with a frame's number and RGB pixels.
        self.boxes_for: Callable[[int, np.ndarray], Boxes | None] = lambda number, pixels: None
        self.must_wait_for: Callable[[int], bool] = lambda number: False
        self._report = page.banner.show_problem
        self._worker = Worker(self, self._report)
        self._video: Video | None = None
        self.path: Path | None = None
        self._wanted = 0
        self._decoding = False
        self._turn = 0  # counts interruptions, so that a frame decoded for playing is not shown after a pause
        self._epoch = 0.0  # when frame 0 was, or would have been, on screen
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(lambda: self._when_due())
        self._when_due: Callable[[], object] = lambda: None

        self.play = add_action(page, "Play or pause", "Space", self._toggled, "play", checkable=True)
        back = add_action(page, "Previous frame", ["Left", "A"], partial(self.step, -1), "skip-previous")
        forward = add_action(page, "Next frame", ["Right", "D"], partial(self.step, 1), "skip-next")
        add_action(page, f"Back {JUMP_FRAMES} frames", "Shift+Left", partial(self.step, -JUMP_FRAMES))
        add_action(page, f"Forward {JUMP_FRAMES} frames", "Shift+Right", partial(self.step, JUMP_FRAMES))
        self.slider = slider(0)
        self.slider.valueChanged.connect(self.seek)
        self.position = label(style="muted")
        self.position.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        buttons = row(tool(back), tool(self.play), tool(forward), spacing=2)
        controls = row(buttons, (self.slider, 1), self.position, zoom_controls(page, self.view))
        self.setLayout(column((self.view, 1), controls, spacing=4))

    def open(self, path: Path | None) -> None:
        self.pause()
        if self._video is not None:
            self._worker.call(self._video.close)
        self._video, self.path, self.number = None, path, None
        self.view.show_image(QImage(), "Opening…" if path else "")
        self.view.fit()
        self.position.clear()
        self.slider.setMaximum(0)
        if path:
            self._worker.call(partial(Video, path), self._opened, partial(self._not_opened, path))

    def seek(self, number: int) -> None:
        if self._video is not None:
            self._interrupt()
            self._wanted = min(max(number, 0), len(self._video) - 1)
            self._epoch = time.monotonic() - self._video.times[self._wanted]
            self._decode()

    def refresh(self) -> None:
        self.seek(self._wanted)

    def step(self, frames: int) -> None:
        self.pause()
        self.seek(self._wanted + frames)

    def pause(self) -> None:
        if self.play.isChecked():
            self.play.trigger()

    def hideEvent(self, event: QHideEvent) -> None:
        self.pause()

    def _toggled(self) -> None:
        playing = self.play.isChecked()
        theme.set_icon(self.play, "pause" if playing else "play")
        self._interrupt()
        self._wanted = self.number or 0
        if playing and self._video is not None:
            self.seek(0 if self._wanted == len(self._video) - 1 else self._wanted)

    def _interrupt(self) -> None:
        self._turn += 1
        self._timer.stop()

    def _opened(self, video: Video) -> None:
        if video.path != self.path or self._video is not None:
            self._worker.call(video.close)
            return
        self._video, last = video, len(video) - 1
        widest = self._position_text(last).translate(dict.fromkeys(range(ord("1"), ord("9") + 1), "0"))
        self.position.setMinimumWidth(self.position.fontMetrics().horizontalAdvance(widest) + 4)
        self.slider.setMaximum(last)
        self.seek(0)

    def _not_opened(self, path: Path, error: Exception) -> None:
        if path == self.path:
            self.view.show_image(QImage(), explained(error))

    def _decode(self) -> None:
        """Only one frame is asked for at a time, so scrubbing skips those that are no longer wanted."""
        if self._decoding or self._video is None:
            return
        video, number, boxes_for = self._video, self._wanted, self.boxes_for
        if self.play.isChecked() and self.must_wait_for(number):
            self._later(HOLD_MILLISECONDS, self.refresh)
            return

        def work() -> _Decoded:
            pixels = video.frame(number).pixels()
            return _Decoded(number, to_image(pixels), boxes_for(number, pixels))

        self._decoding = True
        self._worker.call(work, partial(self._decoded, video, self._turn), self._failed)

    def _decoded(self, video: Video, turn: int, frame: _Decoded) -> None:
        self._decoding = False
        if turn != self._turn:
            if video is self._video and self.slider.isSliderDown():
                self._show(frame)
            self._decode()
        elif self.play.isChecked():
            wait = self._epoch + video.times[frame.number] - time.monotonic()
            self._later(max(0, round(wait * 1000)), partial(self._show_and_go_on, video, frame))
        else:
            self._show(frame)

    def _failed(self, error: Exception) -> None:
        self._decoding = False
        if self.play.isChecked():
            self.pause()
        self._report(explained(error))

    def _later(self, milliseconds: int, work: Callable[[], object]) -> None:
        self._when_due = work
        self._timer.start(milliseconds)

    def _show_and_go_on(self, video: Video, frame: _Decoded) -> None:
        self._show(frame)
        if frame.number == len(video) - 1:
            self.pause()
            return
        due = int(video.times.searchsorted(time.monotonic() - self._epoch))
        self._wanted = min(max(frame.number + 1, due), len(video) - 1)  # a slow machine drops frames, not time
        if self.must_wait_for(self._wanted):
            self._wanted = frame.number + 1
            self._epoch = max(self._epoch, time.monotonic() - video.times[self._wanted])
        self._decode()

    def _show(self, frame: _Decoded) -> None:
        self.number = frame.number
        self.view.show_image(frame.image)
        self.shown.emit(frame.boxes)
        self.position.setText(self._position_text(frame.number))
        if not self.slider.isSliderDown():
            self.slider.blockSignals(True)
            self.slider.setValue(frame.number)
            self.slider.blockSignals(False)

    def _position_text(self, number: int) -> str:
        assert self._video is not None
        return f"{clock(self._video.times[number])} / {clock(self._video.duration)}   frame {number}"
