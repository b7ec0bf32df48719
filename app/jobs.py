"""Work off the UI thread: the one QThread that runs any engine generator, and a queue of calls built on it."""

import queue
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, ClassVar

from PySide6.QtCore import QObject, QThread, Signal

from app.log import explained
from uavdetect.progress import Progress

PROGRESS_SECONDS = 0.04  # more reports would only keep the window busy


class Job(QThread):
    """Runs a generator. Its callbacks run on the UI thread, and none runs after `abandon`."""

    live: ClassVar[set["Job"]] = set()  # not by parent: a view that was never shown is not below the window
    _yielded = Signal(object)
    _failed = Signal(object)

    def __init__(
        self,
        parent: QObject,
        work: Generator[Any, None, None],
        on_event: Callable[[Any], object],
        on_problem: Callable[[str], object],
        on_end: Callable[[], object] = lambda: None,
    ) -> None:
        super().__init__(parent)
        self.cancelled = False
        self._work, self._abandoned = work, False
        self._on_event, self._on_problem, self._on_end = on_event, on_problem, on_end
        self._yielded.connect(self._deliver_event)
        self._failed.connect(self._deliver_failure)
        self.finished.connect(self._deliver_end)
        Job.live.add(self)
        self.start()

    def run(self) -> None:
        reported = 0.0
        try:
            with closing(self._work) as events:
                for event in events:
                    is_progress = isinstance(event, Progress)
                    if not is_progress or time.monotonic() - reported >= PROGRESS_SECONDS:
                        reported = time.monotonic() if is_progress else reported
                        self._yielded.emit(event)
                    if self.cancelled:
                        break
        except Exception as error:
            self._failed.emit(error)

    def cancel(self) -> None:
        """Stop at the generator's next event."""
        self.cancelled = True

    def abandon(self) -> None:
        self.cancel()
        self._abandoned = True

    def _deliver_event(self, event: object) -> None:
        if not self._abandoned:
            self._on_event(event)

    def _deliver_failure(self, error: Exception) -> None:
        if not self._abandoned:
            self._on_problem(explained(error))

    def _deliver_end(self) -> None:
        if not self._abandoned:
            self._on_end()
        self.wait()
        Job.live.discard(self)
        self.deleteLater()


class Worker(Job):
    """Runs calls one after another, in the order given."""

    def __init__(self, parent: QObject, on_problem: Callable[[str], object]) -> None:
        calls: queue.SimpleQueue[tuple | None] = queue.SimpleQueue()
        super().__init__(parent, _answers(calls), lambda answer: answer[0](answer[1]), on_problem)
        self._calls = calls

    def call(
        self,
        work: Callable[[], Any],
        then: Callable[[Any], object] = lambda _: None,
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        self._calls.put((work, then, failed or self._deliver_failure))

    def cancel(self) -> None:
        """Stop after the calls that are queued: they may be saves."""
        self._calls.put(None)


def _answers(calls: "queue.SimpleQueue[tuple | None]") -> Generator[tuple, None, None]:
    for work, then, failed in iter(calls.get, None):
        try:
            answer = then, work()
        except Exception as error:
            answer = failed, error
        yield answer


def stop_all() -> None:
    """End every job and wait for it."""
    jobs, Job.live = Job.live, set()
    for job in jobs:
        job.abandon()
    for job in jobs:
        job.wait()
