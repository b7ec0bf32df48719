import os
import signal
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from uavdetect.cli.report import results
from uavdetect.progress import Progress
from uavdetect.training.events import Ended, Event, Step
from uavdetect.training.settings import TrainSettings

INTERRUPTED = 130


def train(
    project: Path,
    /,
    *,
    out: Path,
    resume: bool = False,
    settings: Annotated[TrainSettings | None, Parameter(name="*")] = None,
) -> None:
    """Train a model on a project's labelled pictures, and print the path of the best one.

    Ctrl+C saves the run and stops it.

    Parameters
    ----------
    project
        The project folder.
    out
        The run folder.
    resume
        Go on with the run in that folder. More epochs or minutes extend it.
    """
    from uavdetect.project.folder import Project
    from uavdetect.training import train as engine
    from uavdetect.training.run import Run

    run = Run(out)

    def cancel(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second Ctrl+C stops at once
        run.request_stop("cancel")

    signal.signal(signal.SIGINT, cancel)
    signal.signal(signal.SIGTERM, cancel)
    cancelled = False
    for event in results(_steps_as_progress(engine.train(Project(project), out, settings, resume))):
        print(event, file=sys.stderr)
        cancelled = isinstance(event, Ended) and event.outcome == "cancelled"
    if cancelled:
        sys.exit(INTERRUPTED)
    if os.environ.get("RANK", "0") == "0":
        print(run.best_file)


def _steps_as_progress(events: Generator[Event, None, None]) -> Generator[Progress | Event, None, None]:
    for event in events:
        yield Progress(str(event), event.progress, 1) if isinstance(event, Step) else event
