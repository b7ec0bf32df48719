"""Starting or resuming a run."""

import os
import time
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

from uavdetect.dataset.samples import Sample, all_labels, footage_digests, read_samples, spread
from uavdetect.dataset.splits import split_samples
from uavdetect.errors import BadFile
from uavdetect.models.table import model_spec
from uavdetect.project.folder import Project
from uavdetect.project.split_lists import Split, read_splits
from uavdetect.training.events import Ended, Event, Note, Started
from uavdetect.training.processes import train_on_several_gpus
from uavdetect.training.provenance import save_labels, versions
from uavdetect.training.recipes import with_recipe
from uavdetect.training.run import Run, RunRecord
from uavdetect.training.settings import TrainSettings

if TYPE_CHECKING:
    from uavdetect.training.coach import Coach

SETTLED = ("model", "input_size", "full_resolution", "activation", "optimiser", "recipe")  # by the first checkpoint


def train(
    project: Project,
    out: Path,
    settings: TrainSettings | None = None,
    resume: bool = False,
    coach: "Coach | None" = None,
) -> Generator[Event, None, None]:
    """Train into the run folder `out`, yielding each event as it is logged. Closing the generator cancels.

    With `resume`, the run goes on with its own settings; `settings` may give it more epochs or minutes.
    Under torchrun every process calls this, and only the first writes files and yields events.
    """
    began = time.monotonic()
    run, given = Run(out), settings or TrainSettings()
    if given.model:
        model_spec(given.model)
    under_torchrun = "TORCHELASTIC_RUN_ID" in os.environ
    record = _resumed(run, given) if resume else RunRecord(settings=with_recipe(given))
    if under_torchrun and os.environ["RANK"] != "0":
        for _ in _train(project, run, record, began, coach, leads=False):
            pass
        return
    if not resume and any(path.exists() for path in (run.checkpoint_file, run.best_file, run.last_file)):
        raise BadFile(out, "already holds a run; resume it (--resume) or choose another folder")
    if (gpus := record.settings.gpus or 1) > 1 and not under_torchrun:
        yield from train_on_several_gpus(project, run, given, resume, gpus)
        return
    with run.claimed():
        if not resume:
            run.events_file.unlink(missing_ok=True)
        record.write(run.record_file)
        yield from run.logged(_train(project, run, record, began, coach, leads=True))


def _resumed(run: Run, given: TrainSettings) -> RunRecord:
    if not run.record_file.exists():
        raise BadFile(run.folder, "holds no run to resume")
    record = RunRecord.read(run.record_file)
    saved = record.settings
    budget = {"epochs": given.epochs, "minutes": given.minutes} if given.epochs or given.minutes else {}
    changes = given.model_dump(exclude_defaults=True) | budget
    if run.checkpoint_file.exists():
        for name in SETTLED:
            if name in changes and changes[name] != getattr(saved, name):
                raise BadFile(run.folder, f"cannot change its {name.replace('_', ' ')} when resumed")
    elif given.backbone or given.start_from:  # the first start failed
        changes |= {"backbone": given.backbone, "start_from": given.start_from}
    if changes.keys() & {"batch", "frozen_batch", "crop", "device", "gpus"}:
        changes = {"micro_batch": None} | changes
    return record.model_copy(update={"settings": saved.model_copy(update=changes)})


def _train(
    project: Project, run: Run, record: RunRecord, began: float, coach: "Coach | None", leads: bool
) -> Generator[Event, None, None]:
    settings, resuming = record.settings, run.checkpoint_file.exists()
    splits = yield from labelled_splits(project, settings.val_share)
    samples = splits["train"]
    classes = _classes(project, samples)

    # These take seconds to import, so a project that cannot be trained is refused first.
    import torch

    from uavdetect.training.fitting import fit
    from uavdetect.training.learner import Learner, RunState
    from uavdetect.training.loop import Loop
    from uavdetect.training.machine import device_name, make_fabric
    from uavdetect.training.start import starting_model

    fabric = make_fabric("cuda" if (settings.gpus or 1) > 1 and settings.device == "auto" else settings.device)
    torch.manual_seed(settings.seed)
    if resuming:
        state = RunState.of_checkpoint(run.checkpoint_file)
        if new := set(classes) - set(state.info.classes):
            raise BadFile(run.folder, f"began before the class {min(new)!r} was used; fine-tune from it (--from)")
        model = model_spec(state.info.architecture).build(state.info)
    else:
        model = yield from starting_model(settings, classes, samples)
        state = RunState(info=model.info)
    if fabric.broadcast(state.step) != state.step:
        raise BadFile(run.folder, "differs between the machines; to resume, they must all see the same run folder")
    if seen := {sample.digest for sample in splits["val"]}.intersection(model.info.footage):
        yield Note(
            message=f"The model has trained on {len(seen)} of the validation clips, so its scores will flatter it."
        )
    model.info.footage = sorted({*footage_digests(project, samples), *model.info.footage} - {""})
    state.info = model.info

    learner = Learner(model, fabric, settings.optimiser or "adamw", coach)
    if resuming:
        learner.restore(run.checkpoint_file)
    fitted = fabric.broadcast(fit(settings, learner, samples, splits["val"]))
    settings = record.settings = fitted.settings
    if resuming:
        if (settings.epochs, settings.minutes) != state.budget:
            used = state.epoch / settings.epochs if settings.epochs else state.seconds / 60 / (settings.minutes or 1)
            state.progress = min(1.0, round(used, 9))
        if state.progress == 1 and state.finished:
            yield Ended(outcome="finished", message="This run is complete. Give more epochs or minutes to extend it.")
            return
        state.finished = False
    state.budget = settings.epochs, settings.minutes
    if leads:
        if not resuming:  # from here on the run can be resumed as this very model, whatever it was started from
            learner.save(run.checkpoint_file, state)
        record.versions = versions()
        record.labels = list(dict.fromkeys([*record.labels, save_labels(run.folder, splits)]))
        record.write(run.record_file)
    if settings.compile:
        learner.compile()

    assert settings.val_pictures
    val = spread(splits["val"], settings.val_pictures)
    yield Started(
        step=state.step,
        model=model.info.architecture,
        device=device_name(fabric),
        precision=fabric.strategy.precision.precision,
        train_pictures=len(samples),
        val_pictures=len(val),
    )
    if settings.crop:
        scale = "at full resolution" if settings.full_resolution else f"of pictures resized to {settings.input_size} px"
        yield Note(message=f"Batches of {settings.batch} crops of {settings.crop} px, {scale}.")
    earlier = state.seconds
    loop = Loop(run, learner, state, fitted, (samples, val), lambda: earlier + time.monotonic() - began)
    try:
        yield from loop
    except GeneratorExit:
        loop.save()
        raise


def labelled_splits(project: Project, val_share: float | None) -> Generator[Note, None, dict[Split, list[Sample]]]:
    """Refuses a project that cannot be trained."""
    yield Note(message="Reading the labels.")
    problems: list[str] = []
    splits = split_samples(read_samples(project, problems.append), read_splits(project), val_share)
    yield from (Note(message=f"{problem} It is left out.") for problem in problems)
    if not any(len(sample.boxes) for sample in splits["train"]):
        raise BadFile(project.root, "has no box to train on; label some pictures first")
    if not splits["val"]:
        raise BadFile(project.root, "has too few labelled pictures to keep any for validation; label some more")
    return splits


def _classes(project: Project, samples: list[Sample]) -> list[str]:
    """The classes that have a box to learn from, in the project's order."""
    used = set(all_labels(samples))
    return [name for name in project.classes if name in used] + sorted(used.difference(project.classes))
