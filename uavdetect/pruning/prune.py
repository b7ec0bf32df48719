"""Starting or resuming a pruning run."""

import time
from collections.abc import Generator
from pathlib import Path

from uavdetect.errors import BadFile
from uavdetect.files import write_atomically
from uavdetect.models.info import find_model_file, read_info
from uavdetect.models.table import model_spec
from uavdetect.project.folder import Project
from uavdetect.pruning.run import PruneRecord, PruneRun
from uavdetect.pruning.settings import PruneSettings
from uavdetect.pruning.story import Story
from uavdetect.training.events import Event
from uavdetect.training.processes import Child
from uavdetect.training.train import labelled_splits

# What a resumed run may change. The first four it must be told anew each time that it is given another cut.
CUT = ("ratio", "blocks", "wait", "force")
CHANGEABLE = (*CUT, "within", "minutes", "tune_epochs", "distil", "tune_rate", "tune_batch", "tune_crop", "device")


def prune(
    project: Project, model: Path, out: Path, settings: PruneSettings | None = None, resume: bool = False
) -> Generator[Event, None, None]:
    """Prune `model` into the run folder `out`, yielding each event as it is logged. Closing the generator cancels.

    With `resume`, the run goes on from its own copy of the model; `settings` may pick another cut.
    """
    began = time.monotonic()
    run, given = PruneRun(out), settings or PruneSettings()
    if resume:
        record = _resumed(run, given)
    else:
        model = prunable_file(model)
        if run.checkpoint_file.exists() or run.best_file.exists() or Story.of(run).stage:
            raise BadFile(out, "already holds a run; resume it (--resume) or choose another folder")
        record = PruneRecord(model=model.resolve(), settings=given.completed())
    with run.claimed():
        if not resume:
            run.events_file.unlink(missing_ok=True)
            if not (run.parent_file.exists() and run.parent_file.samefile(model)):
                run.parent_file.unlink(missing_ok=True)  # of a start that was refused
        record.write(run.record_file)
        yield from run.logged(_prune(project, run, record, began))


def prunable_file(model: Path) -> Path:
    path = find_model_file(model)
    spec = model_spec(read_info(path).architecture)
    if not spec.family.prunes:
        raise BadFile(path, f"is a {spec.name}; only Kestrel and the YOLOs can be pruned")
    return path


def prune_in_child(project: Project, model: Path, run: PruneRun, settings: PruneSettings, resume: bool) -> Child:
    return Child(run, ["prune", str(project.root.resolve()), str(model.resolve()), *settings.arguments()], resume)


def _resumed(run: PruneRun, given: PruneSettings) -> PruneRecord:
    if not run.record_file.exists():
        raise BadFile(run.folder, "holds no pruning run to resume")
    record = PruneRecord.read(run.record_file)
    saved, changes = record.settings, given.model_dump(exclude_unset=True, exclude_none=True)
    for name, value in changes.items():
        if name not in CHANGEABLE and value != getattr(saved, name):
            raise BadFile(run.folder, f"cannot change its {name.replace('_', ' ')} when resumed")
    if "minutes" in changes and saved.tune_epochs:
        raise BadFile(run.folder, "is counted in epochs, so it cannot be given minutes")
    if changes.keys() & {"ratio", "blocks"}:
        changes = {name: PruneSettings.model_fields[name].default for name in CUT} | changes
    return record.model_copy(update={"settings": saved.model_copy(update=changes)})


def _prune(project: Project, run: PruneRun, record: PruneRecord, began: float) -> Generator[Event, None, None]:
    splits = yield from labelled_splits(project, None)
    if not run.parent_file.exists():  # its own run may go on training
        write_atomically(run.parent_file, record.model.read_bytes())

    from uavdetect.pruning.stages import Stages  # torch takes seconds to import, so refusals come first

    yield from Stages(project, run, record, splits["val"], began)
