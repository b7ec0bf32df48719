"""Running `uavdetect train` as a child process, and following a run through its folder."""

import os
import subprocess
import time
from collections.abc import Callable, Generator

from uavdetect.errors import Refusal
from uavdetect.processes import start_module
from uavdetect.project.folder import Project
from uavdetect.threads import core_count
from uavdetect.training.events import Ended, Event
from uavdetect.training.run import Run
from uavdetect.training.settings import TrainSettings

POLL_SECONDS = 0.2
KILLED = Ended(
    outcome="failed", message="The trainer was stopped from outside, or ran out of memory. The run can be resumed."
)


def watch(run: Run, is_alive: Callable[[], bool], offset: int = 0) -> Generator[list[Event], None, None]:
    """Yield the events from byte `offset` on, and then those that are new at each look. The last is an `Ended`."""
    last = None
    while True:
        alive = is_alive()
        events, offset = run.read_events(offset)
        last = events[-1] if events else last
        yield events
        if not alive:
            break
        time.sleep(POLL_SECONDS)
    if not isinstance(last, Ended):
        yield [KILLED]


def train_in_child(
    project: Project, run: Run, settings: TrainSettings, resume: bool, processes: int = 1
) -> Generator[Event, None, None]:
    """Yield the child's events. However it dies, its log ends with the reason. Closing the generator cancels it."""
    module, arguments = "uavdetect", ["train", str(project.root), f"--out={run.folder}", *settings.arguments()]
    threads = {}
    if processes > 1:
        launcher = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}", "-m", module]
        module, arguments = "torch.distributed.run", [*launcher, *arguments]
        threads = {"OMP_NUM_THREADS": str(max(1, core_count() // processes))}
    run.folder.mkdir(parents=True, exist_ok=True)
    if not resume and not run.is_active:
        run.events_file.unlink(missing_ok=True)
    offset = run.read_events()[1]
    with run.log_file.open("ab") as log:
        options = {"stdout": log, "stderr": log, "start_new_session": True, "env": os.environ | threads}
        child = start_module(module, [*arguments, *["--resume"] * resume], **options)
    try:
        for events in watch(run, lambda: child.poll() is None, offset):
            if events == [KILLED]:
                events = [_why_it_died(run, child) if processes == 1 else KILLED]
                run.log(events[0])
            yield from events
    finally:
        if child.poll() is None:
            run.request_stop("cancel")
            child.wait()


def train_on_several_gpus(
    project: Project, run: Run, settings: TrainSettings, resume: bool, gpus: int
) -> Generator[Event, None, None]:
    for event in train_in_child(project, run, settings, resume, gpus):
        if isinstance(event, Ended) and event.outcome == "failed":
            raise Refusal(event.message)
        yield event


def _why_it_died(run: Run, child: subprocess.Popen) -> Ended:
    if child.returncode != 1:
        return KILLED
    # A refusal: its sentence is the last thing that it printed.
    sentence = run.log_file.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
    return Ended(outcome="failed", message=sentence)
