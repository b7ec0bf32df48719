"""Running `uavdetect train` as a child process, and following a run through its folder."""

import subprocess
import time
from collections.abc import Generator

from uavdetect.processes import start_module
from uavdetect.project.folder import Project
from uavdetect.training.events import Ended, Event, Note
from uavdetect.training.run import Run
from uavdetect.training.settings import TrainSettings

POLL_SECONDS = 0.2


def launch(project: Project, run: Run, settings: TrainSettings, resume: bool) -> Generator[list[Event], None, None]:
    """Start the trainer and watch it. Closing the generator leaves the run going."""
    run.folder.mkdir(parents=True, exist_ok=True)
    arguments = ["train", str(project.root), f"--out={run.folder}", *settings.arguments(), *["--resume"] * resume]
    with run.log_file.open("ab") as log:
        child = start_module("uavdetect", arguments, stdout=log, stderr=log, start_new_session=True)
    yield from watch(run, child)


def watch(run: Run, child: subprocess.Popen | None = None) -> Generator[list[Event], None, None]:
    """Yield the events so far, and then those that are new at each look. The last event is always an `Ended`."""
    events, offset = run.read_events()
    # What an earlier sitting logged says nothing of how this child ends.
    last = events[-1] if events and not child else None
    yield [*events, Note(message="Starting the trainer.")] if child else events
    while True:
        alive = child.poll() is None if child else run.is_active
        events, offset = run.read_events(offset)
        last = events[-1] if events else last
        yield events
        if not alive:
            break
        time.sleep(POLL_SECONDS)
    if not isinstance(last, Ended):
        yield [Ended(outcome="failed", message=_why_it_died(run, child))]


def _why_it_died(run: Run, child: subprocess.Popen | None) -> str:
    if child and child.returncode == 1:  # a refusal: its sentence is the last thing that it printed
        return run.log_file.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
    return "The trainer was stopped from outside, or ran out of memory. The run can be resumed."
