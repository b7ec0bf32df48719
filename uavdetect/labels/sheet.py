"""What every label format is read into and written from: a sheet of boxes for one picture or video frame."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from uavdetect.boxes import Boxes, Size, clip, ordered, sides
from uavdetect.conventions import SHIFTS, Corners

ROUNDING = 0.011  # pixels; a box that overshoots by less is clipped without a word
SAME_SHAPE = 0.02  # between two pictures' aspect ratios


@dataclass(frozen=True)
class Annotation:
    """One picture's labels. With no boxes it means "checked, empty"."""

    boxes: Boxes = field(default_factory=Boxes.of)
    verified: bool = False
    markup: bytes | None = field(default=None, compare=False)  # the XML as read, for the tags that we do not know
    stated_size: Size | None = field(default=None, compare=False)  # of the picture, as the label file has it
    repairs: tuple[str, ...] = field(default=(), compare=False)  # each completes "<label file>: …"

    def shifted(self, corners: Corners, direction: int) -> Annotation:
        """From another convention to ours with -1, and back with 1."""
        if not any(SHIFTS[corners]):
            return self
        xyxy = self.boxes.xyxy + direction * np.array(SHIFTS[corners])
        return replace(self, boxes=self.boxes.changed(slice(None), xyxy=xyxy))

    def mended(self, size: Size | None, orientation: int = 1) -> Annotation:
        """Fit the boxes to the upright picture, and note each change. `orientation` is the picture's EXIF tag."""
        # Nearly every file is in order, and NumPy is slow to see that in a row or two.
        if size and self.stated_size == size:
            width, height = size
            if all(0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height for x0, y0, x1, y1 in self.boxes.xyxy.tolist()):
                return self
        xyxy, repairs = ordered(self.boxes.xyxy), list(self.repairs)
        if (xyxy != self.boxes.xyxy).any():
            repairs.append("swapped corners were put right")
        if size and self.stated_size not in (None, size) and len(xyxy):
            assert self.stated_size
            xyxy, repair = _for_size(xyxy, self.stated_size, size, orientation)
            repairs.append(f"it is for a picture of {_text(self.stated_size)}, not {_text(size)}, so {repair}")
        inside = clip(xyxy, size) if size else xyxy
        kept = (sides(inside) > 0).all(axis=1)
        if (np.abs(inside - xyxy)[kept] > ROUNDING).any():
            repairs.append("a box that ran past the edge was clipped")
        if not kept.all():
            repairs.append("a box with no area in the picture was left out")
        boxes = self.boxes.changed(slice(None), xyxy=inside)[kept]
        return replace(self, boxes=boxes, stated_size=size or self.stated_size, repairs=tuple(repairs))


@dataclass(frozen=True)
class Sheet:
    name: str  # the picture's path, with forward slashes; empty for a video frame that has no picture
    annotation: Annotation | None  # None: not looked at
    origin: Path  # the file that it was read from
    picture: Path | None = None  # where one was found
    clip: str | None = None
    frame: int | None = None  # from 0
    video_size: Size | None = None  # where the picture is a resized frame

    @property
    def size(self) -> Size | None:
        return self.annotation.stated_size if self.annotation else None

    @property
    def boxes(self) -> Boxes:
        return self.annotation.boxes if self.annotation else Boxes.of()


def stated_size(width: object, height: object) -> Size | None:
    """Many programs write 0, or nothing, for a size that they do not know."""
    try:
        size = round(float(str(width))), round(float(str(height)))
    except (ValueError, OverflowError):
        return None
    return size if min(size) > 0 else None


def _for_size(xyxy: np.ndarray, stated: Size, size: Size, orientation: int) -> tuple[np.ndarray, str]:
    fits_stated = (xyxy[:, 2:] <= np.add(stated, 1)).all()
    if stated == size[::-1] and orientation in (5, 6, 7, 8) and fits_stated:  # labelled as stored, on its side
        mirrored = np.tile([orientation in (6, 7), orientation in (7, 8)], 2)
        turned = xyxy[:, [1, 0, 3, 2]]
        return ordered(np.where(mirrored, np.tile(size, 2) - turned, turned)), "its boxes were turned upright"
    scale = np.divide(size, stated)
    if fits_stated and abs(scale[0] / scale[1] - 1) < SAME_SHAPE:
        return (xyxy * np.tile(scale, 2)).round(2), "its boxes were scaled"
    return xyxy, "check its boxes, which were taken as they are"


def _text(size: Size) -> str:
    return f"{size[0]}×{size[1]}"
