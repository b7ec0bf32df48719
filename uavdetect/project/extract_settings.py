"""Which frames to extract, and how."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from uavdetect.conventions import Corners
from uavdetect.project.split_lists import Split

DEFAULT_EVERY = 5
MAX_SIDE = 12000


class ExtractSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    every: int | None = Field(None, ge=1, le=1_000_000, description=f"Take every Nth frame (default {DEFAULT_EVERY}).")
    fps: float | None = Field(None, gt=0, le=1000, description="Take this many frames a second instead.")
    size: str | None = Field(None, description="Resize to WxH, such as 1280x720.")
    start: int = Field(0, ge=0, description="The first frame to consider, from 0.")
    end: int | None = Field(None, ge=0, description="The last frame to consider.")
    labels: bool = Field(False, description="Import per-frame boxes from the CSV, CVAT or MOT file beside each video.")
    labels_file: Path | None = Field(None, description="Import them from this file instead.")
    corners: Corners = Field("labelimg", description="How that file counts pixels.")
    split: Split | None = Field(None, description="List the clips' frames in this split.")

    @property
    def picture_size(self) -> tuple[int, int] | None:
        if self.size is None:
            return None
        width, _, height = (part.strip() for part in self.size.lower().replace("×", "x").partition("x"))
        if not all(side.isdecimal() and 1 <= int(side) <= MAX_SIDE for side in (width, height)):
            raise ValueError(f"the size must be WxH with sides from 1 to {MAX_SIDE}, not {self.size!r}")
        return int(width), int(height)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.every and self.fps:
            raise ValueError("give either every or fps, not both")
        if self.end is not None and self.end < self.start:
            raise ValueError("the end lies before the start")
        _ = self.picture_size
        return self
