"""Pruning settings, declared once for the command line, the Prune page and the saved run."""

from typing import Literal, Self

from pydantic import Field, model_validator

from uavdetect.inference.settings import Device
from uavdetect.training.settings import Options

DEFAULT_MINUTES = 30.0
PAPER = {"penalty": "even", "optimiser": "sgd", "sparse_rate": 1e-3, "tune_rate": 1e-3, "distil": False}
PAPER_EPOCHS = {"sparse_epochs": 300, "tune_epochs": 50}
PAPER_BATCHES = {"sparse_batch": 20, "tune_batch": 32}


class PruneSettings(Options):
    """What is left at None is chosen from measurements."""

    ratio: float | None = Field(
        None, ge=0, le=0.99, title="Channel ratio", description="The share of the channels to cut."
    )
    blocks: int | None = Field(None, ge=0, le=100, title="Blocks", description="Residual blocks to remove.")
    within: float = Field(
        1.0, ge=0, le=100, title="Points to lose", description="Choose the fastest cut within so many points of mAP50."
    )
    wait: bool = Field(False, title="Wait", description="Stop after the sweeps, so that a cut can be picked by hand.")
    force: bool = Field(False, title="Force", description="Go ahead with a cut that would be refused as destructive.")
    minutes: float | None = Field(
        None, gt=0, le=100_000, description="Fit the whole run into this many minutes; by default 30."
    )
    recipe: Literal["auto", "pruned-yolov3-spp3"] = Field(
        "auto", title="Recipe", description="'auto' fits the machine and the time. The other is the paper's own."
    )
    sparse_epochs: int | None = Field(
        None, ge=0, le=100_000, title="Sparse epochs", description="In place of minutes. 0 skips sparse training."
    )
    tune_epochs: int | None = Field(
        None, ge=1, le=100_000, title="Fine-tuning epochs", description="Given together with the sparse epochs."
    )
    penalty: Literal["focused", "even"] | None = Field(
        None,
        title="Penalty",
        description="L1 on the channels that do least for their cost (default), or on all alike, as in the paper.",
    )
    strength: float = Field(
        1.0, gt=0, le=100, title="Strength", description="How far the even penalty moves a scale over the whole run."
    )
    distil: bool | None = Field(
        None, title="Distil", description="Fine-tune with the parent as teacher. By default, if a short trial gains."
    )
    optimiser: Literal["adamw", "sgd"] | None = Field(None, title="Optimiser", description="By default AdamW.")
    sparse_rate: float | None = Field(None, gt=0, le=1, title="Sparse rate", description="Its peak learning rate.")
    sparse_batch: int | None = Field(None, ge=2, le=4096, title="Sparse batch", description="Pictures a step.")
    sparse_crop: int | None = Field(
        None, ge=64, le=4096, title="Sparse crop", description="The side of an input in sparse training."
    )
    tune_rate: float | None = Field(None, gt=0, le=1, title="Fine-tuning rate", description="Its peak learning rate.")
    tune_crop: int | None = Field(
        None, ge=64, le=4096, title="Fine-tuning crop", description="The side of an input in fine-tuning."
    )
    tune_batch: int | None = Field(None, ge=2, le=4096, title="Fine-tuning batch", description="Pictures a step.")
    val_pictures: int | None = Field(
        None, ge=1, le=1_000_000, title="Validation pictures", description="Score each cut on at most this many."
    )
    device: Device = Field("auto", title="Device", description="'auto' takes a GPU if any.")
    seed: int = Field(0, ge=0, le=2**31 - 1, title="Seed", description="Seeds the augmentation.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.sparse_epochs is None) != (self.tune_epochs is None):
            raise ValueError("give both the sparse epochs and the fine-tuning epochs, or neither")
        if self.minutes and self.tune_epochs:
            raise ValueError("give either epochs or minutes, not both")
        return self

    def completed(self) -> Self:
        """With the recipe's values, and a budget."""
        values: dict = {"minutes": None if self.tune_epochs else DEFAULT_MINUTES}
        if self.recipe != "auto":
            values = PAPER | PAPER_BATCHES | ({} if self.minutes else PAPER_EPOCHS)
        return self.model_copy(update={name: v for name, v in values.items() if getattr(self, name) is None})
