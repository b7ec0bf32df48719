"""A project's labelled pictures, each with the clip that it belongs to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from uavdetect.boxes import Boxes, Size, sides
from uavdetect.errors import USER_ERRORS, describe
from uavdetect.labels.sheet import Annotation
from uavdetect.project.catalogue import Picture, list_pictures
from uavdetect.project.clips import Clips
from uavdetect.project.folder import Project
from uavdetect.project.labelling import read_annotation
from uavdetect.project.sequences import clip_name


@dataclass(frozen=True, slots=True)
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
        try:
            if picture.labelled and (annotation := read_annotation(picture)):
                samples.append(sample_of(clips, picture, annotation))
        except USER_ERRORS as error:
            report(describe(error))
    return samples


def sample_of(clips: Clips, picture: Picture, annotation: Annotation) -> Sample:
    assert annotation.stated_size
    origin, boxes = clips.origin(picture), annotation.boxes.changed(slice(None), markup=None)
    return Sample(picture, annotation.stated_size, boxes, clip_name(clips, picture), origin and origin[0].digest)


def boxes_by_frame(clips: Clips, samples: Iterable[Sample]) -> dict[int, Boxes]:
    """Of one clip's pictures, at the size of its video."""
    origins = ((sample, origin) for sample in samples if (origin := clips.origin(sample.picture)))
    return {number: each.boxes.scaled(*np.divide(clip.size, each.size)) for each, (clip, number) in origins}


def box_sizes(samples: Iterable[Sample], scale_for: Callable[[Size], float]) -> np.ndarray:
    """(N, 2) widths and heights, as a network sees them that scales each picture so."""
    return np.concatenate([np.empty((0, 2)), *(sides(each.boxes.xyxy) * scale_for(each.size) for each in samples)])


def spread(samples: list[Sample], count: int) -> list[Sample]:
    """Take at most `count`, evenly spaced, so that every clip has its share."""
    count = min(count, len(samples))
    return [samples[int(index)] for index in (np.arange(count) + 0.5) * len(samples) / max(count, 1)]
