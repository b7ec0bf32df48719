"""Working the real window from a script, and timing how long its thread is ever kept from its events."""

import time
from collections.abc import Callable

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from app.launch import tune_interpreter
from app.window import Window

SIZE = (1366, 768)


class Driver:
    def __init__(self) -> None:
        tune_interpreter()
        self.application, self.window = QApplication([]), Window()
        self.window.resize(*SIZE)
        self.window.show()
        self._timer = QTimer(timerType=Qt.TimerType.PreciseTimer, interval=2)
        self._timer.timeout.connect(self._tick)
        self._timer.start()
        self._waiting: tuple[Callable[[], object], QEventLoop] | None = None
        self.start()

    def start(self) -> None:
        self._began = self._ticked = time.perf_counter()
        self.stall = 0.0

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    def until(self, condition: Callable[[], object]) -> None:
        self._waiting = condition, QEventLoop()
        self._waiting[1].exec()

    def rest(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        self.until(lambda: time.perf_counter() >= end)

    def _tick(self) -> None:
        now = time.perf_counter()
        self.stall, self._ticked = max(self.stall, now - self._ticked), now
        if self._waiting and self._waiting[0]():
            self._waiting[1].quit()
