"""Keeping the UI thread free: its own long work goes in slices, and what is asked for often is done seldom."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from PySide6.QtCore import QObject, QTimer

from app.jobs import Worker
from app.log import explained

SLICE_SECONDS = 0.008


class Slices(QObject):
    """Runs a generator on the UI thread, and lets events through at its yields. A short one is done at once."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._work: Iterator | None = None
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._go_on)

    def start(self, work: Iterator) -> None:
        """It takes the place of any that is not done."""
        self._work = work
        self._go_on()

    def finish(self) -> None:
        self._go_on(float("inf"))

    def _go_on(self, seconds: float = SLICE_SECONDS) -> None:
        work, end = self._work, time.monotonic() + seconds
        for _ in work or ():
            if work is not self._work:
                return
            if time.monotonic() > end:
                self._timer.start()
                return


class Refresher(QObject):
    """Works something out off the UI thread whenever asked. Requests that come meanwhile share the next turn."""

    def __init__(
        self,
        parent: QObject,
        plan: Callable[[], Callable[[], Any] | None],
        show: Callable[[Any], object],
        on_problem: Callable[[str], object],
    ) -> None:
        """`plan` runs on the UI thread, and returns the work, if there is any."""
        super().__init__(parent)
        self._plan, self._show, self._on_problem = plan, show, on_problem
        self._working = self._outdated = False
        self._worker, self._timer = Worker(self, on_problem), QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._start)

    def request(self, within_milliseconds: int = 0) -> None:
        if not self._timer.isActive() or within_milliseconds < self._timer.remainingTime():
            self._timer.start(within_milliseconds)

    def _start(self) -> None:
        self._outdated = self._working
        if not self._working and (work := self._plan()):
            self._working = True
            self._worker.call(
                work,
                lambda result: self._ended(self._show, result),
                lambda error: self._ended(self._on_problem, explained(error)),
            )

    def _ended(self, tell: Callable[[Any], object], outcome: object) -> None:
        self._working = False
        if self._outdated:
            self.request()
        tell(outcome)
