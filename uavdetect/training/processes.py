"""Running `uavdetect train` or `prune` as a child process, and following a run through its folder."""

import os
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


class Child:
    """A process that works on a run. It outlives whoever started it."""

    def __init__(
        self, run: Run, arguments: list[str], resume: bool, module: str = "uavdetect", **variables: str
    ) -> None:
        self._run, self._is_ours = run, module == "uavdetect"
        run.folder.mkdir(parents=True, exist_ok=True)
        if not resume and not run.is_active:
            run.events_file.unlink(missing_ok=True)
        self._earlier, self._offset = run.read_events()
        with run.log_file.open("ab") as log:
            options = {"stdout": log, "stderr": log, "start_new_session": True, "env": os.environ | variables}
            self._process = start_module(module, [*arguments, f"--out={run.folder}", *["--resume"] * resume], **options)

    def watch(self, earlier: bool = False) -> Generator[list[Event], None, None]:
        """As `watch`, from its start, or with the `earlier` sittings. However it dies, the log ends with the reason."""
        if earlier:
            yield self._earlier
        for events in watch(self._run, lambda: self._process.poll() is None, self._offset):
            if events == [KILLED]:
                events = [self._why_it_died()]
                self._run.log(events[0])
            yield events

    def events(self) -> Generator[Event, None, None]:
        """The same one by one. Closing this generator cancels the run."""
        try:
            for events in self.watch():
                yield from events
        finally:
            if self._process.poll() is None:
                self._run.request_stop("cancel")
                self._process.wait()

    def _why_it_died(self) -> Ended:
        if self._process.returncode != 1 or not self._is_ours:
            return KILLED
        # A refusal: its sentence is the last thing that it printed.
        sentence = self._run.log_file.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
        return Ended(outcome="failed", message=sentence)


def train_in_child(
    project: Project, run: Run, settings: TrainSettings, resume: bool, processes: int = 1
) -> Generator[Event, None, None]:
    arguments = ["train", str(project.root), *settings.arguments()]
    if processes == 1:
        return Child(run, arguments, resume).events()
    launcher = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}", "-m", "uavdetect"]
    threads = str(max(1, core_count() // processes))
    return Child(run, [*launcher, *arguments], resume, "torch.distributed.run", OMP_NUM_THREADS=threads).events()


def train_on_several_gpus(
    project: Project, run: Run, settings: TrainSettings, resume: bool, gpus: int
) -> Generator[Event, None, None]:
    for event in train_in_child(project, run, settings, resume, gpus):
        if isinstance(event, Ended) and event.outcome == "failed":
            raise Refusal(event.message)
        yield event
