"""Frame views that play a video or a folder: play, pause, step and scrub, with decoding off the UI thread."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QImage
from PySide6.QtWidgets import QComboBox, QGridLayout, QWidget

from app import theme
from app.canvas.slider import slider
from app.canvas.strip import Strip
from app.canvas.view import FrameView, Prepared, prepare
from app.canvas.zoom_actions import zoom_controls
from app.jobs import Worker
from app.log import explained
from app.page import Page, add_action
from app.widgets import clock, column, label, row, tool
from uavdetect.video.reel import Reel, open_reel

HOLD_MILLISECONDS = 15
JUMP_FRAMES = 30
AHEAD_FRAMES = 8  # decoded before they are due, so that a busy moment drops none
SPEEDS = (0.1, 0.25, 0.5, 1, 2, 4, 8)


@dataclass(frozen=True)
class _Decoded:
    number: int
    picture: Prepared
    boxes: Any


class Player(QWidget):
    opened = Signal(object)  # the Reel
    shown = Signal(object)  # what `boxes_for` gave for the frame, in the same instant as its picture

    def __init__(self, page: Page) -> None:
        super().__init__()
        self.view = FrameView()
        self.views, self.grid = [self.view], QGridLayout()  # all show the frame
        self.number: int | None = None  # of the frame on screen
        self.picture: Prepared | None = None
        # Runs on the decoding thread, with a frame's number and RGB pixels.
        self.boxes_for: Callable[[int, np.ndarray], Any] = lambda number, pixels: None
        self.must_wait_for: Callable[[int], bool] = lambda number: False
        self._report = page.banner.show_problem
        self._worker = Worker(self, self._report)
        self.reel: Reel | None = None
        self.path: Path | None = None
        self._wanted = 0  # the next to decode
        self._ready: deque[_Decoded] = deque()
        self._decoding = 0
        self._turn = 0  # counts interruptions, so that a frame decoded for playing is not shown after a pause
        self._epoch: float | None = None  # when frame 0 would have been on screen; None while the clock stands
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)

        self.play = add_action(page, "Play or pause", "Space", self._toggled, "play", checkable=True)
        back = add_action(page, "Previous frame", ["Left", "A"], partial(self.step, -1), "skip-previous")
        forward = add_action(page, "Next frame", ["Right", "D"], partial(self.step, 1), "skip-next")
        add_action(page, f"Back {JUMP_FRAMES} frames", "Shift+Left", partial(self.step, -JUMP_FRAMES))
        add_action(page, f"Forward {JUMP_FRAMES} frames", "Shift+Right", partial(self.step, JUMP_FRAMES))
        add_action(page, "Slower", "[", partial(self._change_speed, -1))
        add_action(page, "Faster", "]", partial(self._change_speed, 1))
        self.speed = QComboBox()
        self.speed.addItems([f"{speed}×" for speed in SPEEDS])
        self.speed.setCurrentIndex(SPEEDS.index(1))
        self.speed.setToolTip("Speed ([ and ])")
        self.speed.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.speed.currentIndexChanged.connect(self._stop_the_clock)
        self.slider = slider(0)
        self.slider.valueChanged.connect(self.seek)
        self.position = label(style="muted")
        self.position.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        buttons = row(tool(back), tool(self.play), tool(forward), spacing=2)
        self._above_slider = column(self.slider, spacing=0)
        controls = row(buttons, (self._above_slider, 1), self.position, self.speed, zoom_controls(page, self.view))
        self.grid.setSpacing(4)
        self.grid.addWidget(self.view)
        self.setLayout(column((self.grid, 1), controls, spacing=4))

    def open(self, path: Path | None) -> None:
        self.pause()
        self._interrupt()
        if self.reel is not None:
            self._worker.call(self.reel.close)
        self.reel, self.path, self.number, self.picture = None, path, None, None
        self.say("Opening…" if path else "")
        self.view.fit()
        self.position.clear()
        self.slider.setMaximum(0)
        if path:
            self._worker.call(partial(open_reel, path), self._opened, partial(self._not_opened, path))

    def add_strip(self, strip: Strip) -> None:
        self._above_slider.insertWidget(0, strip)
        strip.chosen.connect(lambda share: self.seek(int(share * (self.slider.maximum() + 1))))

    def say(self, message: str) -> None:
        for view in self.views:
            view.show_image(QImage(), message)

    def show_picture(self, picture: Prepared) -> None:
        self.picture = picture
        for view in self.views:
            view.show_image(picture.image, prepared=picture)

    def seek(self, number: int) -> None:
        if self.reel is not None:
            self._interrupt()
            self._wanted = min(max(number, 0), len(self.reel) - 1)
            self._advance()

    def refresh(self) -> None:
        self.seek(self._place)

    def go_to(self, number: int) -> None:
        self.pause()
        self.seek(number)

    def step(self, frames: int) -> None:
        self.go_to(self._place + frames)

    def pause(self) -> None:
        if self.play.isChecked():
            self.play.trigger()

    def hideEvent(self, event: QHideEvent) -> None:
        self.pause()

    @property
    def _place(self) -> int:
        return (self.number or 0) if self.play.isChecked() else self._wanted

    def _toggled(self) -> None:
        playing = self.play.isChecked()
        theme.set_icon(self.play, "pause" if playing else "play")
        self._interrupt()
        self._wanted = self._wanted if playing else self.number or 0
        if playing and self.reel is not None:
            self.seek(0 if self._wanted == len(self.reel) - 1 else self._wanted)

    def _change_speed(self, steps: int) -> None:
        self.speed.setCurrentIndex(min(max(self.speed.currentIndex() + steps, 0), len(SPEEDS) - 1))

    def _stop_the_clock(self) -> None:
        self._epoch = None

    def _interrupt(self) -> None:
        self._turn += 1
        self._epoch = None
        self._ready.clear()
        self._timer.stop()

    def _opened(self, reel: Reel) -> None:
        if reel.path != self.path or self.reel is not None:
            self._worker.call(reel.close)
            return
        self.reel, last = reel, len(reel) - 1
        widest = self._position_text(last).translate(dict.fromkeys(range(ord("1"), ord("9") + 1), "0"))
        self.position.setMinimumWidth(self.position.fontMetrics().horizontalAdvance(widest) + 4)
        self.slider.setMaximum(last)
        self.seek(0)
        self.opened.emit(reel)

    def _not_opened(self, path: Path, error: Exception) -> None:
        if path == self.path:
            self.say(explained(error))

    def _advance(self) -> None:
        """Paused, only one frame is asked for at a time, so scrubbing skips those that are no longer wanted."""
        if (reel := self.reel) is None:
            return
        if not self.play.isChecked():
            if not self._decoding:
                self._decode(reel, self._wanted)
            return
        speed, now = SPEEDS[self.speed.currentIndex()], time.monotonic()
        if self._ready and self._epoch is None:
            self._epoch = now - reel.times[self._ready[0].number] / speed
        if self._ready and self._epoch + reel.times[self._ready[0].number] / speed <= now + 0.001:
            self._show(self._ready.popleft())
            if self.number == len(reel) - 1:
                self.pause()
                return
        while self._wanted < len(reel) and self._decoding < 2 and self._decoding + len(self._ready) < AHEAD_FRAMES:
            due = 0 if self._epoch is None else int(reel.times.searchsorted((now - self._epoch) * speed)) - 1
            number = min(max(self._wanted, due), len(reel) - 1)  # a slow machine drops frames, not time
            if self.must_wait_for(number):  # but a slow model holds the clock
                self._epoch = self._epoch if self._ready or self._decoding else None
                break
            self._decode(reel, number)
            self._wanted = number + 1
        if self._wanted == len(reel) and not self._ready and not self._decoding:  # the last frame is damaged
            self.pause()
            return
        wait = HOLD_MILLISECONDS
        if self._ready and self._epoch is not None:
            wait = round(1000 * (self._epoch + reel.times[self._ready[0].number] / speed - time.monotonic()))
        self._timer.start(max(0, wait))

    def _decode(self, reel: Reel, number: int) -> None:
        boxes_for, room, turn = self.boxes_for, self.view.room, self._turn

        def work() -> _Decoded:
            bgr = reel.frame(number).pixels("bgr24")
            return _Decoded(number, prepare(bgr, room), boxes_for(number, bgr[..., ::-1]))

        self._decoding += 1
        self._worker.call(work, partial(self._decoded, reel, turn), partial(self._failed, turn))

    def _decoded(self, reel: Reel, turn: int, frame: _Decoded) -> None:
        self._decoding -= 1
        if turn != self._turn:
            if reel is self.reel and self.slider.isSliderDown():
                self._show(frame)
        elif self.play.isChecked():
            self._ready.append(frame)
        else:
            self._show(frame)
            return
        self._advance()

    def _failed(self, turn: int, error: Exception) -> None:
        self._decoding -= 1
        self._report(explained(error))
        if turn != self._turn or self.play.isChecked():
            self._advance()

    def _show(self, frame: _Decoded) -> None:
        self.number = frame.number
        self.show_picture(frame.picture)
        self.shown.emit(frame.boxes)
        self.position.setText(self._position_text(frame.number))
        if not self.slider.isSliderDown():
            self.slider.blockSignals(True)
            self.slider.setValue(frame.number)
            self.slider.blockSignals(False)

    def _position_text(self, number: int) -> str:
        assert self.reel is not None
        return f"{clock(self.reel.times[number])} / {clock(self.reel.duration)}   frame {number}"
