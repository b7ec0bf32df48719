"""How far the labelling of each picture has come."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from uavdetect.boxes import NO_TRACK, Boxes
from uavdetect.errors import USER_ERRORS
from uavdetect.names import walk_files
from uavdetect.project.catalogue import Picture
from uavdetect.project.index import Index
from uavdetect.project.labelling import Labelling
from uavdetect.project.notes import NOTHING, PROPOSALS_FOLDER
from uavdetect.threads import in_parts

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
        tracked = [
            pair for pair in zip(boxes.tracks.tolist(), boxes.makers.tolist(), strict=True) if pair[0] != NO_TRACK
        ]
        keyframes = (track for track, maker in tracked if maker == "person")
        return cls(status, tuple(track for track, _ in tracked), tuple(keyframes))


def survey(pictures: Sequence[Picture]) -> Generator[tuple[dict[str, Mark], list[str]], None, None]:
    """Read every label file. Yield, a chunk at a time, the marks by picture name and the class names met."""
    if not pictures:
        return
    root = Path(pictures[0].root)
    proposed = set(walk_files(f"{root}/{PROPOSALS_FOLDER}"))
    touched = [picture for picture in pictures if picture.labelled or f"{picture.name}.json" in proposed]
    with Index(root, touched) as index:
        for part in in_parts(touched, CHUNK):
            marks, classes = {}, []
            for picture in part:
                try:
                    labelling = index.labelling(picture)
                    proposals = index.proposals(picture) if f"{picture.name}.json" in proposed else NOTHING
                except USER_ERRORS:
                    marks[picture.name] = Mark(Status.DAMAGED)
                else:
                    marks[picture.name] = Mark.of(labelling, proposals)
                    classes += labelling.boxes.labels.tolist()
            yield marks, list(dict.fromkeys(classes))
