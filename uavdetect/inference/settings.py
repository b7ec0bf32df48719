"""Detection settings."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Device = Literal["auto", "cpu", "cuda", "mps"]
DEFAULT_THRESHOLD = 0.25


class DetectSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    threshold: float | None = Field(
        None, ge=0, le=1, description="Write only boxes with at least this score. By default the model's own, or 0.25."
    )
    track: bool = Field(True, description="Link boxes over frames, settle their class and bridge short gaps.")
    video: bool = Field(False, description="Also write each video with its boxes drawn in.")
    device: Device = Field("auto", description="'auto' takes a CUDA GPU if there is one.")
