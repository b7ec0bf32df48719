"""How far the labelling of each picture has come."""

from collections.abc import Generator, Sequence
from enum import Enum

from uavdetect.errors import USER_ERRORS
from uavdetect.labels.voc import Annotation
from uavdetect.project.catalogue import Picture
from uavdetect.project.edits import read_labels

CHUNK = 200


class Status(Enum):
    UNLABELLED = "Not labelled"
    LABELLED = "Labelled"
    EMPTY = "Checked, empty"
    VERIFIED = "Verified"
    DAMAGED = "Damaged label file"

    @classmethod
    def of(cls, annotation: Annotation | None) -> "Status":
        if annotation is None:
            return cls.UNLABELLED
        return cls.VERIFIED if annotation.verified else cls.LABELLED if len(annotation.boxes) else cls.EMPTY


def survey(pictures: Sequence[Picture]) -> Generator[tuple[dict[str, Status], list[str]], None, None]:
    """Read every label file. Yield, a chunk at a time, the status by picture name and the class names met."""
    labelled = [picture for picture in pictures if picture.labelled]
    for start in range(0, len(labelled), CHUNK):
        statuses, classes = {}, []
        for picture in labelled[start : start + CHUNK]:
            try:
                annotation = read_labels(picture)
            except USER_ERRORS:
                statuses[picture.name] = Status.DAMAGED
            else:
                statuses[picture.name] = Status.of(annotation)
                classes += list(annotation.boxes.labels) if annotation else []
        yield statuses, list(dict.fromkeys(classes))
