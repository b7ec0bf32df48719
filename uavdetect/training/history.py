"""What past runs did, side by side."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from uavdetect.errors import USER_ERRORS
from uavdetect.training.events import Ended, Event, Started, Step, Validation
from uavdetect.training.queue import Request
from uavdetect.training.run import Run, RunRecord


@dataclass
class Curves:
    steps: list[Step] = field(default_factory=list)
    validations: list[Validation] = field(default_factory=list)
    ended: Ended | None = None

    def add(self, event: Event) -> None:
        self.ended = event if isinstance(event, Ended) else None
        if isinstance(event, Step):
            self.steps.append(event)
        elif isinstance(event, Validation):
            self.validations.append(event)
        elif isinstance(event, Started):  # what came after the checkpoint was lost
            self.steps = [step for step in self.steps if step.step <= event.step]
            self.validations = [each for each in self.validations if each.step <= event.step]

    @property
    def last_epoch(self) -> float:
        return max((each[-1].epoch for each in (self.steps, self.validations) if each), default=0)

    @property
    def best(self) -> float | None:
        return max((each.map50 for each in self.validations), default=None)


@dataclass
class PastRun:
    run: Run
    curves: Curves = field(default_factory=Curves)
    facts: dict[str, Any] = field(default_factory=dict)  # its settings, its labels and the versions
    state: str = ""
    _offset: int = 0

    def refreshed(self) -> "PastRun":
        """A copy that is up to date. Only the new part of the log is read."""
        run, curves = self.run, Curves(list(self.curves.steps), list(self.curves.validations), self.curves.ended)
        events, offset = run.read_events(self._offset)
        for event in events:
            curves.add(event)
        facts = {}
        with suppress(*USER_ERRORS):  # resuming it names the damage
            if run.record_file.exists():
                record = RunRecord.read(run.record_file)
                labels = ", ".join(name.removeprefix("labels-")[:6] for name in record.labels)
                facts = record.settings.model_dump(mode="json", by_alias=True) | {"labels": labels} | record.versions
            else:
                facts = Request.read(run.request_file).settings.model_dump(mode="json", by_alias=True)
        ending = curves.ended.outcome if curves.ended else "stopped"
        state = "training" if run.is_active else "queued" if run.request_file.exists() else ending
        return PastRun(run, curves, facts, state, offset)


def differences(runs: list[PastRun]) -> dict[str, list[Any]]:
    """The facts that are not the same for all, each with a value a run."""
    names = dict.fromkeys(name for each in runs for name in each.facts)
    table = {name: [each.facts.get(name) for each in runs] for name in names}
    return {name: values for name, values in table.items() if len(set(values)) > 1}
