"""A project's labelled pictures, each with the clip that it belongs to."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from uavdetect.boxes import Boxes, Size, sides
from uavdetect.errors import USER_ERRORS, describe
from uavdetect.labels.sheet import Annotation
from uavdetect.project.catalogue import Picture, list_pictures
from uavdetect.project.clips import Clips
from uavdetect.project.folder import Project
from uavdetect.project.index import Index
from uavdetect.project.sequences import clip_name
from uavdetect.threads import in_parts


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
    with Index(project.root, pictures := list_pictures(project)) as index:
        for picture in pictures:
            try:
                if picture.labelled and (annotation := index.annotation(picture)):
                    samples.append(sample_of(clips, picture, annotation))
            except USER_ERRORS as error:
                report(describe(error))
    return samples


def sample_of(clips: Clips, picture: Picture, annotation: Annotation) -> Sample:
    assert annotation.stated_size
    origin = clips.origin(picture)
    return Sample(
        picture, annotation.stated_size, annotation.boxes, clip_name(picture, origin), origin and origin[0].digest
    )


def footage_digests(project: Project, samples: Iterable[Sample]) -> list[str]:
    """Each one's clip's, or else its own. It is empty for a picture that has gone."""

    def digest(picture: Picture) -> str:
        try:
            return index.digest(picture)
        except OSError:  # whatever decodes it names it
            return ""

    with Index(project.root) as index:
        return [sample.digest or digest(sample.picture) for sample in samples]


def boxes_by_frame(clips: Clips, samples: Iterable[Sample]) -> dict[int, Boxes]:
    """Of one clip's pictures, at the size of its video."""
    origins = ((sample, origin) for sample in samples if (origin := clips.origin(sample.picture)))
    return {number: each.boxes.scaled(*np.divide(clip.size, each.size)) for each, (clip, number) in origins}


def all_corners(samples: Sequence[Sample]) -> tuple[np.ndarray, np.ndarray]:
    """(N, 4) corners of every box, and (N,) the place of each one's sample."""
    corners = [each.boxes.xyxy for each in samples]
    parts = [np.concatenate(part) for part in in_parts(corners)]
    return np.concatenate([np.empty((0, 4)), *parts]), np.repeat(
        np.arange(len(corners)), np.array([*map(len, corners)], int)
    )


def all_labels(samples: Iterable[Sample]) -> list[str]:
    return [label for sample in samples for label in sample.boxes.labels.tolist()]


def box_sizes(samples: Sequence[Sample], scale_for: Callable[[Size], float]) -> np.ndarray:
    """(N, 2) widths and heights, as a network sees them that scales each picture so."""
    xyxy, owners = all_corners(samples)
    return sides(xyxy) * np.array([scale_for(each.size) for each in samples])[owners, None]


def spread(samples: list[Sample], count: int) -> list[Sample]:
    """Take at most `count`, evenly spaced, so that every clip has its share."""
    count = min(count, len(samples))
    return [samples[int(index)] for index in (np.arange(count) + 0.5) * len(samples) / max(count, 1)]
