"""Training settings, declared once for the command line, the Train page and the saved run."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from uavdetect.inference.settings import Device
from uavdetect.models.info import Activation

FROM_SCRATCH = "none"


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, validate_by_name=True)

    def arguments(self) -> list[str]:
        """The command's options that give these settings."""
        given = self.model_dump(exclude_defaults=True, by_alias=True)
        return [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]


class TrainSettings(Options):
    """What is left at None comes from the recipe, the model, the data and the machine."""

    recipe: Literal["auto", "lightweight-yolov4", "pruned-yolov3-spp3"] = Field(
        "auto", description="'auto' fits the data, the machine and the time. The others are the papers' own."
    )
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
    micro_batch: int | None = Field(
        None,
        ge=2,
        le=4096,
        title="Pictures at once",
        description="A larger batch is accumulated from parts of this size. By default, what the memory holds.",
    )
    optimiser: Literal["adamw", "sgd"] | None = Field(None, title="Optimiser", description="By default AdamW.")
    mosaic: bool | None = Field(None, title="Mosaic", description="Join four pictures in a training input (default).")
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
        title="Input size",
        description="The long side that pictures are resized to, or the side of Kestrel's crops, in pixels.",
    )
    full_resolution: bool | None = Field(
        None,
        title="Full resolution",
        description="Train on crops and detect without resizing. By default, where resizing would lose the targets.",
    )
    crop: int | None = Field(
        None,
        ge=64,
        le=4096,
        title="Training crop",
        description="The side of a training input. By default as large as leaves enough steps in the time given.",
    )
    activation: Activation | None = Field(
        None,
        title="Activation",
        description="In a YOLO's neck and heads. By default the paper's; ReLU6 is faster than Mish.",
    )
    val_pictures: int | None = Field(
        None, ge=1, le=1_000_000, title="Validation pictures", description="Validate on at most this many pictures."
    )
    val_share: float | None = Field(
        None, ge=0.01, le=0.5, title="Validation share", description="Of the clips, where the project lists no val."
    )
    device: Device = Field("auto", title="Device", description="'auto' takes a GPU if any.")
    gpus: int | None = Field(None, ge=1, le=64, title="GPUs", description="Train on this many of this machine's GPUs.")
    compile: bool = Field(False, title="Compile", description="Use torch.compile, which takes minutes to start.")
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
