import signal
import sys
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from uavdetect.cli.report import results
from uavdetect.progress import Progress
from uavdetect.training.events import Ended, Event, Scales, Step
from uavdetect.training.settings import TrainSettings

if TYPE_CHECKING:
    from uavdetect.training.run import Run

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

    report_run(Run(out), engine.train(Project(project), out, settings, resume))


def report_run(run: "Run", events: Generator[Event, None, None]) -> None:
    """Tell of the work as it goes, and print the path of its best model."""

    def cancel(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second Ctrl+C stops at once
        run.request_stop("cancel")

    signal.signal(signal.SIGINT, cancel)
    signal.signal(signal.SIGTERM, cancel)
    outcome = None
    for event in results(_steps_as_progress(events)):
        if not isinstance(event, Scales):
            print(event, file=sys.stderr)
        outcome = event.outcome if isinstance(event, Ended) else None
    if outcome == "cancelled":
        sys.exit(INTERRUPTED)
    if outcome == "finished":  # under torchrun, only the first process hears of it
        print(run.best_file)


def _steps_as_progress(events: Generator[Event, None, None]) -> Generator[Progress | Event, None, None]:
    for event in events:
        yield Progress(str(event), event.progress, 1) if isinstance(event, Step) else event
