"""Recognising and reading a file that labels many pictures or frames."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from uavdetect.conventions import Format
from uavdetect.errors import BadFile
from uavdetect.files import require_file
from uavdetect.labels.coco import is_coco, read_coco
from uavdetect.labels.createml import is_createml, read_createml
from uavdetect.labels.cvat import read_cvat
from uavdetect.labels.fields import MAX_COLLECTION_MEGABYTES
from uavdetect.labels.mot import read_mot
from uavdetect.labels.sheet import Annotation, Sheet
from uavdetect.labels.tables import read_table
from uavdetect.labels.xml import read_xml

ENDINGS = (".json", ".csv", ".tsv", ".xml", ".txt")


class OtherKind(BadFile):
    """The file is sound, but it holds no labels in a format that we know."""


class OnePicture(OtherKind):
    """It is VOC."""


@dataclass(frozen=True)
class Collection:
    format: Format
    sheets: list[Sheet]
    classes: list[str] = field(default_factory=list)  # where the file lists them


def read_collection(path: Path) -> Collection:
    ending = path.suffix.lower()
    if ending == ".json":
        require_file(path, MAX_COLLECTION_MEGABYTES)
        try:
            document = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise BadFile(path, f"is not well-formed JSON: {error}") from None
        if is_coco(document):
            return Collection("coco", *read_coco(document, path))
        if is_createml(document):
            return Collection("createml", read_createml(document, path))
        raise OtherKind(path, "is neither COCO nor CreateML JSON")
    if ending == ".xml":
        root = read_xml(path, MAX_COLLECTION_MEGABYTES)[0]
        if root.tag == "annotation":
            raise OnePicture(path, "is VOC XML, which labels one picture")
        if root.tag != "annotations":
            raise OtherKind(path, f"is not CVAT XML: it starts with <{root.tag}>, not <annotations>")
        return Collection("cvat", *read_cvat(root, path))
    return Collection("mot", *read_mot(path)) if ending == ".txt" else Collection("csv", read_table(path))


def video_labels_beside(video: Path) -> Path:
    places = [video.with_suffix(ending) for ending in (".csv", ".xml", ".txt")] + [video.with_suffix("") / "gt/gt.txt"]
    if found := next((place for place in places if place.is_file()), None):
        return found
    raise BadFile(places[0], f"does not exist, nor does CVAT's {places[1].name} or MOT's {places[2].name}")


def read_video_labels(path: Path) -> dict[int, Annotation]:
    """By frame number. A frame that is not listed is empty."""
    sheets = read_table(path, ("frame",)) if path.suffix.lower() == ".csv" else read_collection(path).sheets
    if any(sheet.frame is None for sheet in sheets):
        raise BadFile(path, "labels pictures, not the frames of a video")
    return {sheet.frame: sheet.annotation for sheet in sheets if sheet.frame is not None and sheet.annotation}
