"""A run's folder. The trainer and whoever watches it talk only through these files."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Generator, Iterator
from itertools import chain
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock, Timeout
from pydantic import Field, ValidationError

from uavdetect.errors import BadFile, NoBackbone, describe
from uavdetect.files import is_locked, write_atomically
from uavdetect.models.info import BEST_FILE, LAST_FILE
from uavdetect.names import natural_key
from uavdetect.records import Record
from uavdetect.training.events import CANCELLED, EVENT, Ended, Event
from uavdetect.training.settings import TrainSettings

Stop = Literal["finish", "cancel"]
LOCK_WAIT_SECONDS = 1  # a watcher holds the lock for an instant when it looks


class RunRecord(Record):
    format: int = 2
    settings: TrainSettings  # once it has started, with nothing left open
    versions: dict[str, str] = Field(default_factory=dict)
    labels: list[str] = Field(default_factory=list)  # the files that list what each sitting trained on


class Run:
    REQUEST_FILE = "queued.json"
    LEFTOVERS: tuple[str, ...] = (".*.part",)  # of a process that was killed as it wrote

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.record_file = folder / "run.json"
        self.events_file = folder / "events.jsonl"
        self.checkpoint_file = folder / "checkpoint.safetensors"
        self.best_file = folder / BEST_FILE
        self.last_file = folder / LAST_FILE
        self.log_file = folder / "log.txt"
        self.request_file = folder / self.REQUEST_FILE
        self._stop_file = folder / "stop"
        self._lock_file = folder / ".lock"

    @classmethod
    def all_in(cls, folder: Path) -> list[Self]:
        """Return the runs in a folder, newest first."""
        runs = [cls(path) for path in sorted(folder.glob("*/"), key=lambda path: natural_key(path.name))]
        runs = [run for run in runs if run.events_file.exists() or run.request_file.exists()]
        return sorted(runs, key=lambda run: run.folder.stat().st_mtime)[::-1]

    @classmethod
    def fresh_in(cls, folder: Path, name: str) -> Self:
        number = 1
        while (folder / f"{name}-{number}").exists():
            number += 1
        return cls(folder / f"{name}-{number}")

    @property
    def is_active(self) -> bool:
        return is_locked(self._lock_file)

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the run as its only trainer."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._lock_file, timeout=LOCK_WAIT_SECONDS, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise BadFile(self.folder, "is being trained by another process") from None
        try:
            for leftover in chain.from_iterable(map(self.folder.glob, self.LEFTOVERS)):
                leftover.unlink(missing_ok=True)
            if not self.request_file.exists():  # a queued run may be cancelled while it starts
                self.forget_stop()
            yield
        finally:
            self.forget_stop()
            lock.release()

    def request_stop(self, how: Stop) -> None:
        write_atomically(self._stop_file, how.encode(), durable=False)

    def forget_stop(self) -> None:
        self._stop_file.unlink(missing_ok=True)

    def stop_requested(self) -> Stop | None:
        if not self._stop_file.exists():
            return None
        return "finish" if self._stop_file.read_text().strip() == "finish" else "cancel"

    def logged(self, work: Generator[Event, None, None]) -> Generator[Event, None, None]:
        """Log the events as they pass. However the work ends, the log ends with the reason."""
        event = None
        try:
            with contextlib.closing(work):
                for event in work:
                    self.log(event)
                    yield event
        except (GeneratorExit, KeyboardInterrupt):
            if not isinstance(event, Ended):
                self.log(CANCELLED)
            raise
        except Exception as error:
            self.log(Ended(outcome="failed", message=describe(error), needs_backbone=isinstance(error, NoBackbone)))
            raise

    def log(self, event: Event) -> None:
        with self.events_file.open("ab+") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":  # a kill cut the last line short
                    file.write(b"\n")
            file.write(EVENT.dump_json(event) + b"\n")

    def read_events(self, offset: int = 0) -> tuple[list[Event], int]:
        """Return the whole lines from byte `offset` on, and the offset to go on from."""
        if not self.events_file.exists():
            return [], offset
        with self.events_file.open("rb") as file:
            file.seek(offset)
            whole, newline, _ = file.read().rpartition(b"\n")
        events = []
        for line in whole.splitlines():
            with contextlib.suppress(ValidationError):  # cut short by a kill
                events.append(EVENT.validate_json(line))
        return events, offset + len(whole) + len(newline)


def best_models(runs_folder: Path) -> list[Path]:
    """Of the training and pruning runs, the newest first."""
    return sorted(runs_folder.glob(f"*/{BEST_FILE}"), key=os.path.getmtime, reverse=True)
