"""A run's folder. The trainer and whoever watches it talk only through these files."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import ValidationError

from uavdetect.errors import BadFile
from uavdetect.files import Record, natural_key, write_atomically
from uavdetect.models.info import BEST_FILE, LAST_FILE
from uavdetect.training.events import EVENT, Event
from uavdetect.training.settings import TrainSettings

Stop = Literal["finish", "cancel"]
LOCK_WAIT_SECONDS = 1  # a watcher holds the lock for an instant when it looks


class RunRecord(Record):
    settings: TrainSettings


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.record_file = folder / "run.json"
        self.events_file = folder / "events.jsonl"
        self.checkpoint_file = folder / "checkpoint.safetensors"
        self.best_file = folder / BEST_FILE
        self.last_file = folder / LAST_FILE
        self.log_file = folder / "log.txt"
        self._stop_file = folder / "stop"
        self._lock_file = folder / ".lock"

    @classmethod
    def all_in(cls, folder: Path) -> list[Run]:
        """Return the runs in a folder, newest first."""
        logs = sorted(folder.glob("*/events.jsonl"), key=lambda path: natural_key(path.parent.name))
        return [cls(log.parent) for log in sorted(logs, key=lambda path: path.stat().st_mtime)[::-1]]

    @classmethod
    def fresh_in(cls, folder: Path, name: str) -> Run:
        number = 1
        while (folder / f"{name}-{number}").exists():
            number += 1
        return cls(folder / f"{name}-{number}")

    @property
    def is_active(self) -> bool:
        """The system frees the lock of a killed trainer, so this is never stale."""
        if not self._lock_file.exists() or not os.access(self._lock_file, os.W_OK):
            return False
        try:
            with FileLock(self._lock_file, timeout=0):
                return False
        except Timeout:
            return True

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
            for leftover in (self._stop_file, *self.folder.glob(".*.part")):  # of a trainer that was killed
                leftover.unlink(missing_ok=True)
            yield
        finally:
            self._stop_file.unlink(missing_ok=True)
            lock.release()

    def request_stop(self, how: Stop) -> None:
        write_atomically(self._stop_file, how.encode(), durable=False)

    def stop_requested(self) -> Stop | None:
        if not self._stop_file.exists():
            return None
        return "finish" if self._stop_file.read_text().strip() == "finish" else "cancel"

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
