"""A project's queue of runs. It lies in the run folders and one process works through it, so it outlives the window."""

import subprocess
import time
from collections.abc import Generator
from contextlib import closing
from itertools import product

from filelock import FileLock

from uavdetect.errors import Refusal
from uavdetect.files import is_locked
from uavdetect.processes import start_module
from uavdetect.project.folder import Project
from uavdetect.records import Record
from uavdetect.training.events import CANCELLED, Event
from uavdetect.training.processes import train_in_child, watch
from uavdetect.training.recipes import with_recipe
from uavdetect.training.run import Run, RunRecord
from uavdetect.training.settings import TrainSettings

MAX_SWEEP = 100


class Request(Record):
    settings: TrainSettings
    resume: bool
    since: int  # nanoseconds; the earliest goes first


class Queue:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._lock_file = project.runs_folder / ".queue.lock"
        self._worker: subprocess.Popen | None = None

    def runs(self) -> list[Run]:
        """In the order that they will train. The first may be training now."""
        waiting = []
        for path in self.project.runs_folder.glob(f"*/{Run.REQUEST_FILE}"):
            if request := _request(run := Run(path.parent)):
                waiting.append((request.since, run))
        return [run for _, run in sorted(waiting, key=lambda pair: pair[0])]

    def live_runs(self) -> list[Run]:
        """Those that train or wait, in that order, also if they were started elsewhere."""
        active = [run for run in Run.all_in(self.project.runs_folder) if run.is_active]
        return list({run.folder: run for run in (*active, *(self.runs() if self.is_working else ()))}.values())

    def add(self, settings: TrainSettings, name: str | None = None) -> Run:
        run = Run.fresh_in(self.project.runs_folder, name or with_recipe(settings).model or "fine-tuned")
        self._enter(run, settings, resume=False)
        return run

    def add_resumed(self, run: Run, changes: TrainSettings) -> Run:
        self._enter(run, changes, resume=True)
        return run

    def add_sweep(self, settings: TrainSettings, batches: str, rates: str) -> list[Run]:
        """A run for each pair, from lists such as "8, 16" and "1e-4 1e-3". All are checked before any is added."""
        values = settings.model_dump()
        sizes, steps = (dict.fromkeys(text.replace(",", " ").split()) for text in (batches, rates))
        if len(sizes or "1") * len(steps or "1") > MAX_SWEEP:
            raise Refusal(f"A sweep has at most {MAX_SWEEP} runs.")
        grid = [
            TrainSettings(**values | {"batch": batch, "rate": rate})
            for batch, rate in product(sizes or [settings.batch], steps or [settings.rate])
        ]
        return [self.add(each, f"sweep-b{each.batch or 'auto'}-lr{each.rate or 'auto'}") for each in grid]

    def cancel(self, run: Run) -> None:
        """Stop a run, or take it out of the queue. Either way it can be resumed."""
        waiting = [each.folder for each in self.runs()[self.is_working :]]
        if run.folder in waiting and not run.is_active and (request := _request(run)):
            if not run.record_file.exists():
                RunRecord(settings=with_recipe(request.settings)).write(run.record_file)
            run.log(CANCELLED)
            run.request_file.unlink(missing_ok=True)
        else:
            run.request_stop("cancel")

    @property
    def is_working(self) -> bool:
        return (self._worker is not None and self._worker.poll() is None) or is_locked(self._lock_file)

    def start(self) -> None:
        """Have a process of its own work through the queue. A second one waits its turn and finds nothing left."""
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._worker = start_module("uavdetect", ["queue", str(self.project.root)], start_new_session=True, **quiet)

    def work(self) -> Generator[tuple[Run, Event], None, None]:
        """Train what is queued, each in a new process, so that one run's failure does not stop the next."""
        self.project.runs_folder.mkdir(exist_ok=True)
        with FileLock(self._lock_file):
            while runs := self.runs():
                run, request = runs[0], _request(runs[0])
                try:
                    if run.is_active:  # its trainer outlived an earlier worker
                        events = _until_it_ends(run)
                    elif request:
                        resume = request.resume or run.checkpoint_file.exists()
                        events = train_in_child(self.project, run, request.settings, resume)
                    else:
                        continue
                    with closing(events):
                        yield from ((run, event) for event in events)
                finally:
                    run.request_file.unlink(missing_ok=True)

    def is_live(self, run: Run) -> bool:
        """Whether the run is training or waiting for its turn."""
        return run.is_active or (run.request_file.exists() and self.is_working)

    def watch(self, run: Run) -> Generator[list[Event], None, None]:
        return watch(run, lambda: self.is_live(run))

    @staticmethod
    def _enter(run: Run, settings: TrainSettings, resume: bool) -> None:
        run.forget_stop()
        Request(settings=settings, resume=resume, since=time.time_ns()).write(run.request_file)


def _until_it_ends(run: Run) -> Generator[Event, None, None]:
    for events in watch(run, lambda: run.is_active):
        yield from events


def _request(run: Run) -> Request | None:
    """None if it has just left the queue."""
    try:
        return Request.parse(run.request_file.read_text(encoding="utf-8"), run.request_file)
    except FileNotFoundError:
        return None
