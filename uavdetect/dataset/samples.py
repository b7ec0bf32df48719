"""A project's labelled pictures, each with the clip that it belongs to."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from uavdetect.boxes import Boxes, Size
from uavdetect.errors import USER_ERRORS, describe
from uavdetect.labels.voc import read_voc
from uavdetect.pictures import picture_size
from uavdetect.project.catalogue import Picture, list_pictures
from uavdetect.project.clips import Clips
from uavdetect.project.folder import Project

# A running number, as in `pass_0012`, `pass (12)` and Roboflow's `pass_12_jpg.rf.<hash>`.
NUMBERING = re.compile(r"[\s_.(-]*\d+\)?(_[a-zA-Z]+\.rf\.\w+)?$")


@dataclass(frozen=True)
class Sample:
    picture: Picture
    size: Size
    boxes: Boxes  # none for "checked, empty"
    clip: str
    digest: str | None  # of the clip, where the picture was extracted here


def read_samples(project: Project, report: Callable[[str], None]) -> list[Sample]:
    """Return the pictures that have a label file, in order. Those that cannot be read are reported and left out."""
    clips = Clips(project)
    samples = []
    for picture in list_pictures(project):
        if not picture.labelled:
            continue
        try:
            size = picture_size(picture.path)
            boxes = read_voc(picture.label_path).boxes.clipped(size).changed(slice(None), markup=None)
        except USER_ERRORS as error:
            report(describe(error))
            continue
        if origin := clips.origin(picture):
            samples.append(Sample(picture, size, boxes, origin[0].name, origin[0].digest))
        else:  # pictures that differ only by a running number are taken for frames of one clip
            samples.append(Sample(picture, size, boxes, NUMBERING.sub("", picture.key), None))
    return samples
