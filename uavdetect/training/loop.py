"""The one training loop."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from itertools import islice

import torch
from torch import Tensor

from uavdetect.dataset.samples import Sample
from uavdetect.errors import Refusal
from uavdetect.models.table import model_spec
from uavdetect.models.weights import save_model
from uavdetect.training.events import CANCELLED, Ended, Event, Note, Step, Validation
from uavdetect.training.fitting import MIN_PART, Fitted
from uavdetect.training.learner import Learner, RunState
from uavdetect.training.machine import load_batches
from uavdetect.training.run import Run
from uavdetect.training.schedule import Phase, Schedule
from uavdetect.training.validation import validate

VALIDATIONS = 10  # a run, at most
MAX_VALIDATION_SHARE = 0.1  # of a run that is bounded by time
REPORT_SECONDS, CHECKPOINT_SECONDS = 1.0, 60.0
MAX_SAVING_SHARE = 0.03  # a large model on a slow disk is saved less often
CLOSING_SECONDS = 2.0  # to exit
MAX_BAD_STEPS = 25  # in a row


class Loop:
    """Trains until the epochs or the minutes are used up, or until asked to stop."""

    def __init__(
        self,
        run: Run,
        learner: Learner,
        state: RunState,
        fitted: Fitted,
        samples: tuple[list[Sample], list[Sample]],
        clock: Callable[[], float],  # seconds that the run has taken, in all its sittings
    ) -> None:
        self.run, self.learner, self.state, self.settings = run, learner, state, fitted.settings
        self.schedule, self.clock, self.fabric = Schedule.of(self.settings), clock, learner.fabric
        self.train, self.val = samples
        spec = model_spec(state.info.architecture)
        self._maker = spec.batches(state.info, self.train, self.settings.crop, bool(self.settings.mosaic))
        self._layout = 0, 0  # of a process's share of a step: parts, and pictures a part
        self._batches: Iterator[tuple[dict[str, Tensor], list[str]]] = iter(())
        self._origin = clock(), state.progress  # where this sitting began
        self._step_seconds = 0.0
        self._validation_seconds = fitted.validation_seconds
        self._validated_at = clock()
        self._validated_step = -1
        self._saved_at, self._saving_seconds = clock(), 0.0
        self._said: set[str] = set()

    def __iter__(self) -> Generator[Event, None, None]:
        state, leads = self.state, self.fabric.is_global_zero
        reported_at, bad_steps = self.clock(), 0
        sums: Counter[str] = Counter()
        summed = 0
        stop = self.fabric.broadcast(self.run.stop_requested())
        yield from () if state.step else self.learner.coach.report()
        while state.progress < 1 and not stop:
            began, before = self.clock(), state.progress
            phase = self.schedule.at(before)
            parts, problems = self._next_parts(phase)
            yield from self._left_out(problems)
            # Seeded by the step, so that a resumed run draws what it would have drawn.
            torch.manual_seed(hash((self.settings.seed, state.step, self.fabric.global_rank)))
            losses = self.learner.step(parts, phase, state.step)
            bad_steps = 0 if losses else bad_steps + 1
            if bad_steps >= MAX_BAD_STEPS:
                raise Refusal("The loss is no longer finite; try a lower learning rate. The saved models are kept.")
            state.step += 1
            state.epoch += math.prod(self._layout) * self.fabric.world_size / len(self.train)
            self._step_seconds = self.clock() - began
            # The first process's clock and folder count for all.
            state.progress = self.fabric.broadcast(self._progress())
            if losses:
                self.learner.coach.after_step(before, state.progress, phase.rate, sum(losses.values()))
                sums.update(losses)
                summed += 1
            if summed and (self.clock() - reported_at >= REPORT_SECONDS or state.progress == 1):
                yield self._report(phase, {name: total / summed for name, total in sums.items()})
                yield from self.learner.coach.report()
                reported_at, sums, summed = self.clock(), Counter(), 0
            if leads and state.progress < 1 and self._validation_due(before):
                yield from self._validate()
            if self.clock() - self._saved_at >= max(CHECKPOINT_SECONDS, self._saving_seconds / MAX_SAVING_SHARE):
                self.save()
            stop = self.fabric.broadcast(self.run.stop_requested())
        if not leads:
            return
        if stop == "cancel":
            self.save()
            yield CANCELLED
            return
        if self._validated_step != state.step:
            yield from self._validate()
        state.finished = True
        self.save()
        how = "Finished" if state.progress == 1 else "Finished early"
        yield Ended(outcome="finished", message=f"{how}. Best validation mAP50: {state.best:.3f}.")

    def save(self) -> None:
        if not self.fabric.is_global_zero:
            return
        self.state.seconds = self.clock()
        self.learner.save(self.run.checkpoint_file, self.state)
        save_model(self.learner.average, self.run.last_file)
        if self.state.best < 0:  # not validated yet
            save_model(self.learner.average, self.run.best_file)
        self._saved_at = self.clock()
        self._saving_seconds = self._saved_at - self.state.seconds

    def _next_parts(self, phase: Phase) -> tuple[list[dict[str, Tensor]], list[str]]:
        assert self.settings.micro_batch
        share = max(math.ceil(phase.batch / self.fabric.world_size), MIN_PART)
        count = min(math.ceil(share / self.settings.micro_batch), share // MIN_PART)
        if (layout := (count, math.ceil(share / count))) != self._layout:
            self._layout = layout
            first = self.state.step * count
            self._batches = load_batches(self._maker, layout[1], self.settings.seed, first, self.fabric)
        parts, problems = zip(*islice(self._batches, count), strict=True)
        return list(parts), problems[-1]

    def _progress(self) -> float:
        if self.settings.epochs:
            return min(1.0, round(self.state.epoch / self.settings.epochs, 9))
        assert self.settings.minutes
        began, progress = self._origin
        closing = 1.3 * self._validation_seconds + self._saving_seconds + self._step_seconds + CLOSING_SECONDS
        deadline = 60 * self.settings.minutes - closing
        if self.clock() >= deadline:
            return 1.0
        return max(self.state.progress, progress + (1 - progress) * (self.clock() - began) / (deadline - began))

    def _validation_due(self, before: float) -> bool:
        count = min(self.settings.epochs or VALIDATIONS, VALIDATIONS)
        if int(self.state.progress * count + 1e-6) == int(before * count + 1e-6):
            return False
        spent = self._validation_seconds
        return bool(self.settings.epochs) or spent <= MAX_VALIDATION_SHARE * (self.clock() - self._validated_at)

    def _validate(self) -> Iterator[Event]:
        began, state = self.clock(), self.state
        problems: list[str] = []
        scores, previews = validate(self.learner.average, self.val, problems.append)
        yield from self._left_out(problems)
        best = scores.map50 >= state.best
        if best:
            state.best = scores.map50
            save_model(self.learner.average, self.run.best_file)
        self.save()  # the checkpoint must know of a new best, or a resumed run could replace it with a worse one
        self._validated_at, self._validated_step = self.clock(), state.step
        self._validation_seconds = self._validated_at - began
        yield Validation(step=state.step, epoch=state.epoch, best=best, previews=previews, **vars(scores))

    def _report(self, phase: Phase, losses: dict[str, float]) -> Step:
        state, (began, progress) = self.state, self._origin
        if self.settings.minutes:
            left = max(0.0, 60 * self.settings.minutes - self.clock())
        else:
            left = (self.clock() - began) * (1 - state.progress) / max(state.progress - progress, 1e-9)
        return Step(
            step=state.step,
            epoch=round(state.epoch, 5),
            progress=round(state.progress, 5),
            seconds_left=round(left, 1),
            frozen=phase.frozen,
            rate=phase.rate,
            losses={name: round(value, 5) for name, value in losses.items()},
        )

    def _left_out(self, problems: list[str]) -> Iterator[Note]:
        for problem in problems:
            if problem not in self._said:
                self._said.add(problem)
                yield Note(message=f"{problem} It is left out.")
