import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from uavdetect.errors import Refusal
from uavdetect.training.events import Ended, Step
from uavdetect.training.settings import TrainSettings

if TYPE_CHECKING:
    from uavdetect.training.queue import Queue


def queue(project: Path, /) -> None:
    """Train the runs that wait in a project's queue, one after another. The Train page starts this by itself.

    Parameters
    ----------
    project
        The project folder.
    """
    _work(_queue_of(project))


def sweep(
    project: Path,
    /,
    *,
    batches: str = "",
    rates: str = "",
    settings: Annotated[TrainSettings | None, Parameter(name="*")] = None,
) -> None:
    """Train a run for each pair of batch size and learning rate, into the project's `runs` folder.

    Parameters
    ----------
    project
        The project folder.
    batches
        Batch sizes, such as 8,16,32.
    rates
        Learning rates, such as 1e-4,1e-3.
    """
    if not batches and not rates:
        raise Refusal("Give --batches, --rates or both.")
    waiting = _queue_of(project)
    waiting.add_sweep(settings or TrainSettings(), batches, rates)
    _work(waiting)


def _queue_of(project: Path) -> "Queue":
    from uavdetect.project.folder import Project
    from uavdetect.training.queue import Queue

    return Queue(Project(project))


def _work(waiting: "Queue") -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # either saves and stops the run in training
    failed = False
    for run, event in waiting.work():
        if not isinstance(event, Step):
            print(
                f"{run.folder.name}: {event}", file=sys.stdout if isinstance(event, Ended) else sys.stderr, flush=True
            )
        failed |= isinstance(event, Ended) and event.outcome == "failed"
    sys.exit(int(failed))
