"""Starting or resuming a run."""

import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from uavdetect.dataset.samples import Sample, read_samples
from uavdetect.dataset.splits import split_samples
from uavdetect.errors import BadFile, NoBackbone, describe
from uavdetect.files import content_digest
from uavdetect.models.table import Recipe, model_spec
from uavdetect.project.folder import Project
from uavdetect.project.split_lists import read_splits
from uavdetect.training.events import CANCELLED, Ended, Event, Note, Started
from uavdetect.training.run import Run, RunRecord
from uavdetect.training.schedule import Phase, Schedule
from uavdetect.training.settings import FROM_SCRATCH, TrainSettings

MIN_VAL_PICTURES, MAX_VAL_PICTURES, GPU_VAL_FACTOR = 16, 2000, 10
FINE_TUNING_RATE_SHARE = 0.25


def train(
    project: Project, out: Path, settings: TrainSettings | None = None, resume: bool = False
) -> Generator[Event, None, None]:
    """Train into the run folder `out`, yielding each event as it is logged. Closing the generator cancels.

    With `resume`, the run goes on with its own settings; `settings` may give it more epochs or minutes.
    """
    began = time.monotonic()
    run, settings = Run(out), settings or TrainSettings()
    if settings.model:
        model_spec(settings.model)
    if resume:
        settings = _resumed_settings(run, settings)
    elif any(path.exists() for path in (run.checkpoint_file, run.best_file, run.last_file)):
        raise BadFile(out, "already holds a run; resume it (--resume) or choose another folder")
    with run.claimed():
        if not resume:
            run.events_file.unlink(missing_ok=True)
        event = None
        try:
            with closing(_train(project, run, settings, began)) as events:
                for event in events:
                    run.log(event)
                    yield event
        except (GeneratorExit, KeyboardInterrupt):
            if not isinstance(event, Ended):
                run.log(CANCELLED)
            raise
        except Exception as error:
            run.log(Ended(outcome="failed", message=describe(error), needs_backbone=isinstance(error, NoBackbone)))
            raise


def _resumed_settings(run: Run, given: TrainSettings) -> TrainSettings:
    if not run.record_file.exists():
        raise BadFile(run.folder, "holds no run to resume")
    saved = RunRecord.read(run.record_file).settings
    budget = {"epochs": given.epochs, "minutes": given.minutes} if given.epochs or given.minutes else {}
    changes = given.model_dump(exclude_defaults=True) | budget
    if run.checkpoint_file.exists():  # the network is settled
        for name in ("model", "input_size", "activation"):
            if name in changes and changes[name] != getattr(saved, name):
                raise BadFile(run.folder, f"cannot change its {name.replace('_', ' ')} when resumed")
    elif given.backbone or given.start_from:  # the first start failed
        changes |= {"backbone": given.backbone, "start_from": given.start_from}
    return saved.model_copy(update=changes)


def _train(project: Project, run: Run, settings: TrainSettings, began: float) -> Generator[Event, None, None]:
    RunRecord(settings=settings).write(run.record_file)
    yield Note(message="Reading the labels.")
    problems: list[str] = []
    splits = split_samples(read_samples(project, problems.append), read_splits(project))
    yield from (Note(message=f"{problem} It is left out.") for problem in problems)
    samples = splits["train"]
    classes = _classes(project, samples, splits["val"])

    # These take seconds to import, so a project that cannot be trained is refused first.
    import torch

    from uavdetect.training.learner import Learner, RunState
    from uavdetect.training.loop import Loop
    from uavdetect.training.machine import make_fabric
    from uavdetect.training.start import starting_model
    from uavdetect.training.validation import spread

    fabric = make_fabric(settings.device)
    torch.manual_seed(settings.seed)
    resuming = run.checkpoint_file.exists()
    if resuming:
        state = RunState.of_checkpoint(run.checkpoint_file)
        if new := set(classes) - set(state.info.classes):
            raise BadFile(run.folder, f"began before the class {min(new)!r} was used; fine-tune from it (--from)")
        model = model_spec(state.info.architecture).build(state.info)
    else:
        model = yield from starting_model(settings, classes, samples)
        state = RunState(info=model.info)
    if seen := {sample.digest for sample in splits["val"]}.intersection(model.info.footage):
        yield Note(
            message=f"The model has trained on {len(seen)} of the validation clips, so its scores will flatter it."
        )
    digests = {sample.digest or content_digest(sample.picture.path) for sample in samples}
    model.info.footage = sorted(digests.union(model.info.footage))
    state.info = model.info

    recipe = model_spec(model.info.architecture).family.recipe
    if settings.is_fine_tuning:
        settings = settings.model_copy(update={"rate": settings.rate or recipe.rate * FINE_TUNING_RATE_SHARE})
    settings = settings.model_copy(update={"model": model.info.architecture, "input_size": model.info.input_size})
    if not settings.epochs and not settings.minutes:
        settings.minutes = recipe.minutes
    learner = Learner(model, fabric, recipe.weight_decay)
    if resuming:
        learner.restore(run.checkpoint_file)
        if (settings.epochs, settings.minutes) != state.budget:
            used = state.epoch / settings.epochs if settings.epochs else state.seconds / 60 / (settings.minutes or 1)
            state.progress = min(1.0, round(used, 9))
        if state.progress == 1 and state.finished:
            yield Ended(outcome="finished", message="This run is complete. Give more epochs or minutes to extend it.")
            return
        state.finished = False
    state.budget = settings.epochs, settings.minutes
    if not resuming:  # from here on the run can be resumed as this very model, whatever it was started from
        learner.save(run.checkpoint_file, state)
    RunRecord(settings=settings).write(run.record_file)

    on_gpu = fabric.device.type == "cuda"
    val = spread(splits["val"], settings.val_pictures or _val_pictures(settings, recipe, on_gpu))
    yield Started(
        step=state.step,
        model=model.info.architecture,
        device=torch.cuda.get_device_name(fabric.device) if on_gpu else "CPU",
        precision=fabric.strategy.precision.precision,
        train_pictures=len(samples),
        val_pictures=len(val),
    )
    earlier = state.seconds
    schedule = _schedule(settings, recipe, on_gpu)
    loop = Loop(run, learner, state, settings, schedule, (samples, val), lambda: earlier + time.monotonic() - began)
    try:
        yield from loop
    except GeneratorExit:
        loop.save()
        raise


def _classes(project: Project, samples: list[Sample], val: list[Sample]) -> list[str]:
    """The classes that have a box to learn from, in the project's order."""
    used = {label for sample in samples for label in sample.boxes.labels}
    if not used:
        raise BadFile(project.root, "has no box to train on; label some pictures first")
    if not val:
        raise BadFile(project.root, "has too few labelled pictures to keep any for validation; label some more")
    return [name for name in project.classes if name in used] + sorted(used.difference(project.classes))


def _val_pictures(settings: TrainSettings, recipe: Recipe, on_gpu: bool) -> int:
    """As many as keep validation a small share of the run."""
    share_of_default = settings.minutes / recipe.minutes if settings.minutes else 1
    count = recipe.cpu_val_pictures * share_of_default * (GPU_VAL_FACTOR if on_gpu else 1)
    return round(min(max(count, MIN_VAL_PICTURES), MAX_VAL_PICTURES))


def _schedule(settings: TrainSettings, recipe: Recipe, on_gpu: bool) -> Schedule:
    batch = settings.batch or (recipe.gpu_batch if on_gpu else recipe.cpu_batch)
    share = settings.frozen_share
    if share is None:  # freezing random weights would only waste time
        share = 0 if settings.backbone == FROM_SCRATCH else recipe.frozen_share
    return Schedule(
        share,
        frozen=Phase(True, settings.frozen_rate or recipe.frozen_rate, settings.frozen_batch or batch),
        unfrozen=Phase(False, settings.rate or recipe.rate, batch),
    )
