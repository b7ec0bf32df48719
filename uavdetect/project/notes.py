"""What VOC cannot hold, kept beside it: tracks, who made each box, what was dismissed, and a model's proposals.

The XML is the truth. A note is matched to its box by geometry, so an edit elsewhere or a crash costs no box.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from uavdetect.boxes import NO_TRACK, Boxes, Maker, iou
from uavdetect.records import Record

NOTES_FOLDER, PROPOSALS_FOLDER = "Notes", "Proposals"
SAME_BOX_IOU = 0.3


class BoxNote(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    xyxy: tuple[float, float, float, float]
    label: str
    track: int = Field(NO_TRACK, ge=0, lt=2**53)
    maker: Maker = "person"
    score: float = 1.0


class Notes(Record):
    boxes: list[BoxNote] = Field(default_factory=list)
    dismissed: list[BoxNote] = Field(default_factory=list)  # neither the follower nor a model brings these back


def read_notes(path: Path) -> tuple[Boxes, Boxes]:
    """Return the boxes that are noted, and those that were dismissed."""
    if not path.exists():
        return NOTHING, NOTHING
    notes = Notes.read(path)
    return _boxes(notes.boxes), _boxes(notes.dismissed)


def write_notes(path: Path, boxes: Boxes, dismissed: Boxes, durable: bool = True) -> None:
    """A picture whose XML says everything has no file."""
    if len(dismissed) or (boxes.tracks != NO_TRACK).any() or (boxes.makers != "person").any():
        Notes(boxes=_notes(boxes), dismissed=_notes(dismissed)).write(path, durable)
    elif path.exists():
        path.unlink()


def with_notes(boxes: Boxes, noted: Boxes) -> Boxes:
    """A box that another program has moved keeps its track, and is now a person's."""
    if not len(boxes) or not len(noted):
        return boxes
    if boxes.xyxy.tolist() == noted.xyxy.tolist() and boxes.labels.tolist() == noted.labels.tolist():  # as we saved it
        return replace(boxes, tracks=noted.tracks, makers=noted.makers)
    overlaps = iou(boxes.xyxy, noted.xyxy)
    merits = np.where(overlaps >= SAME_BOX_IOU, overlaps + 0.01 * (boxes.labels[:, None] == noted.labels), 0)
    tracks, makers = boxes.tracks.copy(), boxes.makers.copy()
    while merits.any():
        row, note = divmod(int(merits.argmax()), len(noted))
        tracks[row] = noted.tracks[note]
        if np.abs(boxes.xyxy[row] - noted.xyxy[note]).max() < 1:  # LabelImg rounds what it saves
            makers[row] = noted.makers[note]
        merits[row] = merits[:, note] = 0
    return boxes.changed(slice(None), tracks=tracks, makers=makers)


def _boxes(notes: list[BoxNote]) -> Boxes:
    column = {name: [getattr(note, name) for note in notes] for name in BoxNote.model_fields}
    return Boxes.of(column["xyxy"], column["label"], column["score"], column["track"], makers=column["maker"])


def _notes(boxes: Boxes) -> list[BoxNote]:
    rows = zip(boxes.xyxy.tolist(), boxes.labels, boxes.tracks.tolist(), boxes.makers, boxes.scores, strict=True)
    return [BoxNote(**dict(zip(BoxNote.model_fields, row, strict=True))) for row in rows]


NOTHING = Boxes.of()
