"""The lines of a run's `events.jsonl`."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

Outcome = Literal["finished", "cancelled", "failed"]


class Note(BaseModel):
    kind: Literal["note"] = "note"
    message: str

    def __str__(self) -> str:
        return self.message


class Started(BaseModel):
    """Also on resuming. Events past `step` from before it belong to work that was lost."""

    kind: Literal["started"] = "started"
    step: int
    model: str
    device: str
    precision: str
    train_pictures: int
    val_pictures: int

    def __str__(self) -> str:
        return (
            f"{'Resuming' if self.step else 'Training'} {self.model} on {self.device} ({self.precision}), "
            f"with {self.train_pictures:,} pictures and {self.val_pictures:,} for validation."
        )


class Step(BaseModel):
    """Means since the one before."""

    kind: Literal["step"] = "step"
    step: int
    epoch: float
    progress: float  # 0 to 1
    seconds_left: float
    frozen: bool
    rate: float
    losses: dict[str, float]

    def __str__(self) -> str:
        return (
            f"Epoch {self.epoch:.2f}{', backbone frozen' if self.frozen else ''}, loss {sum(self.losses.values()):.3f}"
        )


class Preview(BaseModel):
    picture: str  # relative to the project's picture folder
    truth: list[dict]  # boxes as in `detect`'s JSON lines
    found: list[dict]


class Validation(BaseModel):
    kind: Literal["validation"] = "validation"
    step: int
    epoch: float
    map50: float
    map50_95: float
    ap50: dict[str, float]
    best: bool
    previews: list[Preview]

    def __str__(self) -> str:
        scores = f"mAP50 {self.map50:.3f}, mAP50-95 {self.map50_95:.3f}"
        return f"Epoch {self.epoch:.2f}: {scores}{', the best so far' if self.best else ''}."


class Ended(BaseModel):
    kind: Literal["ended"] = "ended"
    outcome: Outcome
    message: str
    needs_backbone: bool = False  # it failed because the ImageNet weights could not be had

    def __str__(self) -> str:
        return self.message


CANCELLED = Ended(outcome="cancelled", message="Cancelled. The run can be resumed.")
Event = Note | Started | Step | Validation | Ended
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])
