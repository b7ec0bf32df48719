"""How far the labelling of each picture has come."""

from __future__ import annotations

import time
from collections.abc import Generator, Sequence
from enum import Enum
from typing import NamedTuple

from uavdetect.boxes import NO_TRACK, Boxes
from uavdetect.errors import USER_ERRORS
from uavdetect.files import walk_files
from uavdetect.project.catalogue import Picture
from uavdetect.project.labelling import Labelling, read_labelling, read_proposals
from uavdetect.project.notes import NOTHING, PROPOSALS_FOLDER

CHUNK = 200


class Status(Enum):
    UNLABELLED = "Not labelled"
    PROPOSED = "Has proposals"
    LABELLED = "Labelled"
    EMPTY = "Checked, empty"
    VERIFIED = "Verified"
    DAMAGED = "Damaged label file"


class Mark(NamedTuple):
    status: Status
    tracks: tuple[int, ...] = ()
    keyframes: tuple[int, ...] = ()  # the tracks that a person's box fixes here

    @classmethod
    def of(cls, labelling: Labelling, proposals: Boxes) -> Mark:
        annotation, boxes = labelling.annotation, labelling.boxes
        if len(labelling.open_among(proposals)):
            status = Status.PROPOSED
        elif annotation is None:
            status = Status.UNLABELLED
        else:
            status = Status.VERIFIED if annotation.verified else Status.LABELLED if len(boxes) else Status.EMPTY
        tracked = boxes.tracks != NO_TRACK
        keyframes = tracked & (boxes.makers == "person")
        return cls(status, tuple(boxes.tracks[tracked].tolist()), tuple(boxes.tracks[keyframes].tolist()))


def survey(pictures: Sequence[Picture]) -> Generator[tuple[dict[str, Mark], list[str]], None, None]:
    """Read every label file. Yield, a chunk at a time, the marks by picture name and the class names met."""
    proposed = set(walk_files(f"{pictures[0].root}/{PROPOSALS_FOLDER}")) if pictures else set()
    touched = [picture for picture in pictures if picture.labelled or f"{picture.name}.json" in proposed]
    for start in range(0, len(touched), CHUNK):
        marks, classes = {}, []
        for picture in touched[start : start + CHUNK]:
            time.sleep(0)  # lets a window's own thread go first
            try:
                labelling = read_labelling(picture)
                proposals = read_proposals(picture) if f"{picture.name}.json" in proposed else NOTHING
            except USER_ERRORS:
                marks[picture.name] = Mark(Status.DAMAGED)
            else:
                marks[picture.name] = Mark.of(labelling, proposals)
                classes += list(labelling.boxes.labels)
        yield marks, list(dict.fromkeys(classes))
