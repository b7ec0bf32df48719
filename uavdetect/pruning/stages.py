"""The stages of a pruning run, in order. Each finds what an earlier sitting left, and goes on from there."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from uavdetect.dataset.samples import Sample, spread
from uavdetect.errors import Refusal
from uavdetect.files import write_atomically
from uavdetect.inference.runtimes import open_runtime
from uavdetect.inference.torch_runtime import TorchRuntime, torch_device
from uavdetect.models.info import read_info
from uavdetect.models.table import model_spec
from uavdetect.models.trainable import Trainable
from uavdetect.models.weights import load_model, save_model
from uavdetect.project.folder import Project
from uavdetect.pruning.cut import Cutter
from uavdetect.pruning.distil import Distiller
from uavdetect.pruning.graph import ChannelGraph
from uavdetect.pruning.measure import in_torch, measure
from uavdetect.pruning.ranking import weakest_blocks
from uavdetect.pruning.run import PruneRecord, PruneRun
from uavdetect.pruning.sparsity import EvenPenalty, FocusedPenalty
from uavdetect.pruning.story import Story
from uavdetect.pruning.sweep import sweep
from uavdetect.training.coach import Coach
from uavdetect.training.events import CANCELLED, Chosen, Compared, Ended, Event, Measured, Note, Point, Stage
from uavdetect.training.fitting import CPU_VAL_PICTURES, MAX_VAL_PICTURES, MIN_VAL_PICTURES, SGD_RATE_FACTOR
from uavdetect.training.learner import RunState
from uavdetect.training.run import Run
from uavdetect.training.settings import TrainSettings
from uavdetect.training.train import train

SPARSE_SHARE, SWEEP_SHARE, COMPARE_SHARE = 0.55, 0.12, 0.03  # of the minutes; fine-tuning gets what is left
MIN_TUNE_SHARE = 0.1
SWEEP_PASSES = 12  # the sweeps take about as long as so many passes of the parent over the pictures
TRIAL_SHARE = 0.15  # of fine-tuning, with the parent and again without
MIN_TRIAL_MINUTES = 0.75  # a shorter one is mostly start-up
CONVERSION_SECONDS, CLOSING_SECONDS = 50.0, 5.0
MIN_CONVERTING_MINUTES = 8  # a shorter run compares in PyTorch, as converting would take much of it


class Cancelled(Exception):
    pass


class Stages:
    def __init__(self, project: Project, run: PruneRun, record: PruneRecord, val: list[Sample], began: float) -> None:
        self.project, self.run, self.record, self.settings = project, run, record, record.settings
        self._val, self._origin = val, began - record.seconds
        self._device = torch_device(self.settings.device)
        self._converts = not self.settings.minutes or self.settings.minutes >= MIN_CONVERTING_MINUTES
        self.story = Story.of(run)

    def __iter__(self) -> Generator[Event, None, None]:
        try:
            with closing(self._all()) as events:
                for event in events:
                    self.story.add(event)
                    if isinstance(event, Stage):
                        self._save()
                    yield event
        except Cancelled:
            yield CANCELLED
        finally:
            self._save()

    def _all(self) -> Generator[Event, None, None]:
        yield from self._check_parent()
        point = yield from self._sweep((yield from self._sparsify()))
        assert point.ratio is not None
        yield Chosen(ratio=point.ratio, blocks=point.blocks)
        if self.settings.wait:
            yield Ended(outcome="waiting", message="The sweeps are done. Pick a cut to fine-tune.")
            return
        if self.story.destroys(point) and not self.settings.force:
            raise Refusal(f"{self.story.warning(point)} To fine-tune it all the same, force it (--force).")
        yield from self._fine_tune(point, self.run.cut_folder(point.ratio, point.blocks))
        yield from self._compare()

    def _check_parent(self) -> Iterator[Event]:
        settings, parent = self.settings, load_model(self.run.parent_file)
        if (settings.blocks or 0) > (count := len(weakest_blocks(parent))):
            raise Refusal(f"The model has {count} residual blocks, so {settings.blocks} cannot be removed.")
        if self.story.parent is None:
            yield Note(message=f"Measuring {self.record.model}.")
            subject = [(parent, in_torch(parent, self._device))]
            if not settings.val_pictures:
                count = CPU_VAL_PICTURES if self._device == "cpu" else MAX_VAL_PICTURES
                if settings.minutes:
                    each = measure(subject, spread(self._val, 3))[0].milliseconds / 1000
                    count = round(60 * settings.minutes * SWEEP_SHARE / SWEEP_PASSES / each)
                settings.val_pictures = min(max(count, MIN_VAL_PICTURES), MAX_VAL_PICTURES)
                self._save()
            yield Point(ratio=None, blocks=0, measured=measure(subject, self._pictures, self._check)[0])
        if self.story.parent and not self.story.parent.map50 and settings.ratio is None and not settings.force:
            raise Refusal(
                f"{self.record.model} finds nothing in the validation pictures, so no cut can be judged. "
                "Train it on this project first, or give a ratio."
            )

    def _sparsify(self) -> Generator[Event, None, Path]:
        settings, stage = self.settings, self.run.sparse
        if settings.sparse_epochs == 0:
            return self.run.parent_file
        if not _is_finished(stage):
            yield Stage(name="sparsify", message="Sparse training.")
            graph = ChannelGraph.of(load_model(self.run.parent_file))
            penalty = (
                EvenPenalty(graph, settings.strength)
                if settings.penalty == "even"
                else FocusedPenalty(graph, settings.ratio, settings.blocks or 0)
            )
            options = self._training(self.run.parent_file, settings.sparse_rate, settings.sparse_batch)
            options.epochs, options.minutes = (
                settings.sparse_epochs,
                settings.minutes and settings.minutes * SPARSE_SHARE,
            )
            options.crop = settings.sparse_crop
            options.val_pictures = max(len(self._pictures) // 4, MIN_VAL_PICTURES)  # it is only watched
            yield from self._train(stage, options, penalty)
        return stage.last_file  # its best may be from before it was sparse

    def _sweep(self, sparse: Path) -> Generator[Event, None, Point]:
        """Measure cuts, and write the chosen one to its folder."""
        settings, story, cutter = self.settings, self.story, Cutter(load_model(sparse))
        yield Stage(name="sweep", message=f"Measuring cuts on {len(self._pictures)} validation pictures.")
        first_sitting = story.chosen is None

        def measured(model: Trainable) -> Measured:
            return measure([(model, in_torch(model, self._device))], self._pictures, self._check)[0]

        seconds = 60 * SWEEP_SHARE * (settings.minutes or float("inf"))
        point = yield from sweep(cutter, story, settings, measured, seconds)
        ratio = point.ratio or 0
        cut_file = self.run.cut_folder(ratio, point.blocks) / "cut.safetensors"
        if not (cut_file.exists() or settings.wait or (story.destroys(point) and not settings.force)):
            save_model(cutter.cut(ratio, point.blocks), cut_file)
            if settings.minutes:  # each further cut gets as long as the first
                spent = min(self._seconds, 60 * settings.minutes * (SPARSE_SHARE + SWEEP_SHARE))
                self._origin = self._origin if first_sitting else time.monotonic() - spent
        return point

    def _fine_tune(self, point: Point, folder: Path) -> Iterator[Event]:
        settings, stage, start = self.settings, Run(folder / "tuned"), folder / "cut.safetensors"
        assert self.story.parent
        distil = bool(settings.distil)
        if not _is_finished(stage):
            trials = {False: Run(folder / "trial-alone"), True: Run(folder / "trial-taught")}
            budget = self._tuning(start)
            trial = budget.model_copy(
                update={"minutes": budget.minutes and budget.minutes * TRIAL_SHARE}
                | {"epochs": budget.epochs and int(budget.epochs * TRIAL_SHARE)}
            )
            # A parent that is no better than the cut has nothing to teach.
            worth_trying = settings.distil is None and self.story.parent.map50 > point.measured.map50
            worth_trying &= bool(trial.epochs) or (trial.minutes or 0) >= MIN_TRIAL_MINUTES
            if trials[False].record_file.exists() or (worth_trying and not stage.record_file.exists()):
                for taught, each in trials.items():
                    if not _is_finished(each):
                        yield Stage(
                            name="trial", message=f"A short trial {'with' if taught else 'without'} distillation."
                        )
                        yield from self._train(each, trial, self._teacher(taught))
                distil = _best(trials[True]) > _best(trials[False])
                start = trials[distil].best_file
            yield Stage(name="fine-tune", message=f"Fine-tuning{', with distillation from the parent' * distil}.")
            yield from self._train(stage, self._tuning(start), self._teacher(distil))
        best = stage.best_file
        if _best(stage) < point.measured.map50:
            yield Note(message="Fine-tuning did not improve on the cut, so the cut itself is the best model.")
            best = folder / "cut.safetensors"
        write_atomically(self.run.last_file, stage.last_file.read_bytes())
        write_atomically(self.run.best_file, best.read_bytes())

    def _compare(self) -> Iterator[Event]:
        yield Stage(name="compare", message="Comparing the result with its parent.")
        assert self.story.parent
        count, minutes = max(len(self._pictures), CPU_VAL_PICTURES), self.settings.minutes
        if minutes:
            count = max(round(60_000 * minutes * COMPARE_SHARE / 2 / self.story.parent.milliseconds), MIN_VAL_PICTURES)
        subjects = []
        for path in (self.run.parent_file, self.run.best_file):
            self._check()
            model = load_model(path)
            runtime = open_runtime(path, self.settings.device) if self._converts else in_torch(model, self._device)
            subjects.append((model, runtime))
        pictures = spread(self._val, count)
        parent, child = measure(subjects, pictures, self._check)
        name = "PyTorch" if isinstance(runtime, TorchRuntime) else "OpenVINO"
        yield Compared(parent=parent, child=child, pictures=len(pictures), runtime=name)
        loss = 100 * (parent.map50 - child.map50)
        message = (
            f"Finished: {parent.megabytes / child.megabytes:.1f}× smaller and "
            f"{parent.milliseconds / child.milliseconds:.1f}× as fast, "
            f"with {abs(loss):.1f} points {'less' if loss > 0 else 'more'} mAP50."
        )
        if loss > self.settings.within and self.settings.ratio is None:
            message += " That is a greater loss than was asked for; prune anew with more time or a lower ratio."
        yield Ended(outcome="finished", message=message)

    def _train(self, stage: Run, options: TrainSettings, coach: Coach) -> Iterator[Event]:
        resume = stage.checkpoint_file.exists()
        with closing(train(self.project, stage.folder, None if resume else options, resume, coach)) as events:
            for event in events:
                if how := self.run.stop_requested():
                    stage.request_stop(how)
                if event == CANCELLED:
                    raise Cancelled
                if not isinstance(event, Ended | Note) or (isinstance(event, Note) and "left out" in event.message):
                    yield event
        if self.run.stop_requested() == "finish":  # which ends one stage only
            self.run.forget_stop()

    def _training(self, start: Path, rate: float | None, batch: int | None) -> TrainSettings:
        """At the rate of a first training, since the network has to rearrange itself."""
        settings = self.settings
        usual = model_spec(read_info(start).architecture).family.defaults.rate
        return TrainSettings(
            start_from=start,
            rate=rate or usual * (SGD_RATE_FACTOR if settings.optimiser == "sgd" else 1),
            batch=batch,
            frozen_share=0,
            mosaic=settings.recipe == "auto",
            **settings.model_dump(include={"optimiser", "val_pictures", "device", "seed"}),
        )

    def _tuning(self, start: Path) -> TrainSettings:
        settings = self.settings
        options = self._training(start, settings.tune_rate, settings.tune_batch)
        options.epochs, options.crop, options.seed = settings.tune_epochs, settings.tune_crop, settings.seed + 1
        if settings.minutes:
            spent = self._seconds + CLOSING_SECONDS + CONVERSION_SECONDS * self._converts
            options.minutes = max(
                settings.minutes * (1 - COMPARE_SHARE) - spent / 60, settings.minutes * MIN_TUNE_SHARE
            )
        return options

    def _teacher(self, wanted: bool) -> Coach:
        return Distiller(load_model(self.run.parent_file)) if wanted else Coach()

    @property
    def _pictures(self) -> list[Sample]:
        assert self.settings.val_pictures
        return spread(self._val, self.settings.val_pictures)

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._origin

    def _check(self) -> None:
        if self.run.stop_requested() == "cancel":
            raise Cancelled

    def _save(self) -> None:
        self.record.seconds = self._seconds
        self.record.write(self.run.record_file)


def _is_finished(stage: Run) -> bool:
    return stage.checkpoint_file.exists() and RunState.of_checkpoint(stage.checkpoint_file).finished


def _best(stage: Run) -> float:
    return RunState.of_checkpoint(stage.checkpoint_file).best
