"""The lines of a training or pruning run's log."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter
from pydantic.dataclasses import dataclass

Outcome = Literal["finished", "cancelled", "failed", "waiting"]
SCALE_BINS, SCALE_LIMIT = 50, 2.5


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


@dataclass(slots=True, kw_only=True)
class Step:
    """Means since the one before. A long run has 100,000, and a `BaseModel` takes three times the memory."""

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


class Stage(BaseModel):
    """Pruning: the events that follow belong to this stage."""

    kind: Literal["stage"] = "stage"
    name: Literal["sparsify", "sweep", "trial", "fine-tune", "compare"]
    message: str

    def __str__(self) -> str:
        return self.message


class Scales(BaseModel):
    """Pruning: a histogram of the prunable BN scales, in even bins up to SCALE_LIMIT. The last also holds all above."""

    kind: Literal["scales"] = "scales"
    progress: float
    zeros: int  # these are in no bin
    counts: list[int]

    @property
    def zero_share(self) -> float:
        return self.zeros / (self.zeros + sum(self.counts))


class Measured(BaseModel):
    map50: float
    map50_95: float
    megabytes: float  # of the file
    milliseconds: float  # the median, from a picture's pixels to its boxes
    widths: dict[str, int]  # output channels of each convolution, but for those with a bias

    def __str__(self) -> str:
        return f"mAP50 {self.map50:.3f}, {self.megabytes:.2f} MB, {self.milliseconds:.1f} ms"


class Point(BaseModel):
    """Pruning: a cut before its fine-tuning."""

    kind: Literal["point"] = "point"
    ratio: float | None  # None for the parent
    blocks: int
    measured: Measured

    @property
    def title(self) -> str:
        if self.ratio is None:
            return "The parent"
        return f"Ratio {self.ratio:g}, {self.blocks} block{'' if self.blocks == 1 else 's'} removed"

    def __str__(self) -> str:
        return f"{self.title}: {self.measured}."


class Chosen(BaseModel):
    kind: Literal["chosen"] = "chosen"
    ratio: float
    blocks: int

    def __str__(self) -> str:
        return f"The cut: a ratio of {self.ratio:g}, with {self.blocks} of the residual blocks removed."


class Compared(BaseModel):
    """Pruning: the parent and the finished model, on the same pictures and in turn."""

    kind: Literal["compared"] = "compared"
    parent: Measured
    child: Measured
    pictures: int
    runtime: str

    def __str__(self) -> str:
        return f"On {self.pictures} validation pictures in {self.runtime}: from {self.parent} to {self.child}."


CANCELLED = Ended(outcome="cancelled", message="Cancelled. The run can be resumed.")
Event = Note | Started | Step | Validation | Ended | Stage | Scales | Point | Chosen | Compared
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])
