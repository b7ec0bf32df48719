"""Training settings, declared once for the command line, the Train page and the saved run."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from uavdetect.inference.settings import Device

FROM_SCRATCH = "none"


class TrainSettings(BaseModel):
    """What is left at None comes from the model's recipe and the machine."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, validate_by_name=True)

    model: str | None = Field(
        None, description="The architecture, trained from its ImageNet backbone. Without it, the starter is fine-tuned."
    )
    start_from: Path | None = Field(None, alias="from", description="A model file or run to fine-tune.")
    backbone: str | None = Field(
        None, description="A local file of ImageNet backbone weights, or 'none' to train from scratch."
    )
    epochs: int | None = Field(None, ge=1, le=100_000, description="Train for this many passes over the pictures.")
    minutes: float | None = Field(None, gt=0, le=100_000, description="Fit the whole run into this many minutes.")
    batch: int | None = Field(None, ge=2, le=4096, title="Batch size", description="Pictures a step.")
    rate: float | None = Field(None, gt=0, le=1, title="Learning rate", description="Peak rate of the unfrozen phase.")
    frozen_share: float | None = Field(
        None, ge=0, le=1, title="Frozen share", description="The share of the run with the backbone frozen."
    )
    frozen_rate: float | None = Field(
        None, gt=0, le=1, title="Frozen rate", description="Peak learning rate of the frozen phase."
    )
    frozen_batch: int | None = Field(
        None, ge=2, le=4096, title="Frozen batch", description="Pictures a step in the frozen phase."
    )
    input_size: int | None = Field(
        None,
        ge=32,
        le=4096,
        multiple_of=32,
        title="Input size",
        description="A YOLO's input side, or that of Kestrel's crops, in pixels.",
    )
    activation: Literal["mish", "relu6"] = Field(
        "mish", title="Activation", description="In a YOLO's neck and heads. Mish is the paper's; ReLU6 is faster."
    )
    val_pictures: int | None = Field(
        None, ge=1, le=1_000_000, title="Validation pictures", description="Validate on at most this many pictures."
    )
    device: Device = Field("auto", title="Device", description="'auto' takes a GPU if any.")
    seed: int = Field(0, ge=0, le=2**31 - 1, title="Seed", description="Seeds the weights and the augmentation.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.epochs and self.minutes:
            raise ValueError("give either epochs or minutes, not both")
        if self.start_from and self.backbone:
            raise ValueError("give either a model to start from or a backbone, not both")
        return self

    @property
    def is_fine_tuning(self) -> bool:
        return bool(self.start_from) or not (self.model or self.backbone)

    def arguments(self) -> list[str]:
        """The options of `uavdetect train` that give these settings."""
        given = self.model_dump(exclude_defaults=True, by_alias=True)
        return [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
