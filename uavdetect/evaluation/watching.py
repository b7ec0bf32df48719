"""For watching models side by side: a source's labels, what each model gets right, and where they disagree."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import permutations

import numpy as np

from uavdetect.boxes import Boxes
from uavdetect.dataset.samples import boxes_by_frame, sample_of
from uavdetect.errors import BadFile
from uavdetect.evaluation.matching import NONE, match
from uavdetect.files import content_digest
from uavdetect.labels.collection import read_video_labels, video_labels_beside
from uavdetect.project.catalogue import list_pictures
from uavdetect.project.clips import Clips
from uavdetect.project.folder import Project
from uavdetect.project.labelling import read_annotation
from uavdetect.project.notes import NOTHING
from uavdetect.rows import holds_centre, kind_of, pairs, rows_of
from uavdetect.video.reel import Reel, Slides

MIN_SECONDS = 0.2  # a briefer disagreement on video is flicker, and a briefer agreement does not end one


def labels_of(reel: Reel, project: Project | None) -> dict[int, Boxes]:
    """By frame number. The project's pictures overrule a file beside the video. An absent frame is unlabelled."""
    if isinstance(reel, Slides):
        own = project if project and reel.path.is_relative_to(project.picture_folder) else Project.holding(reel.path)
        pictures = {picture.path: picture for picture in list_pictures(own) if picture.labelled}
        read = ((number, read_annotation(pictures[path])) for number, path in enumerate(reel.paths) if path in pictures)
        return {number: annotation.boxes for number, annotation in read if annotation}
    labels: dict[int, Boxes] = {}
    with suppress(BadFile):  # there is none, or it is something else under the same name
        listed = read_video_labels(video_labels_beside(reel.path))
        if listed and max(listed) < len(reel):
            labels = dict.fromkeys(range(len(reel)), NOTHING) | {
                n: a.mended(reel.size).boxes for n, a in listed.items()
            }
    if project:
        clips, digest = Clips(project), content_digest(reel.path)
        for clip in (clip for clip in clips.by_name.values() if clip.digest == digest):
            annotated = ((each, read_annotation(each)) for each in clips.pictures_named(clip.name).values())
            labels |= boxes_by_frame(clips, (sample_of(clips, each, own) for each, own in annotated if own))
    return labels


def judged(truth: Boxes, found: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """Return which detections are false alarms, and which true boxes are missed. A hit is centred in its true box."""
    classes = list(dict.fromkeys(truth.labels))
    matching = match(rows_of([truth], classes), rows_of([found], classes), "centre")
    return matching.false, (matching.finder == NONE) & ~truth.difficult


def disagreements(shown: Sequence[tuple[np.ndarray, Sequence[str]]], times: np.ndarray, is_video: bool) -> np.ndarray:
    """(N, 2) first and last frames of the stretches in which a model shows a box that another lacks.

    `shown` holds each model's rows and classes, and `times` the frames that all have reached.
    """
    differs = np.zeros(len(times), bool)
    for (ours, our_classes), (theirs, their_classes) in permutations(shown, 2):
        ours = ours[ours["picture"] < len(times)]
        kinds = np.array([kind_of(name, their_classes) for name in our_classes], int)
        own, other = pairs(ours["picture"], theirs["picture"])
        first, second = ours["xyxy"][own], theirs["xyxy"][other]
        same = (holds_centre(first, second) | holds_centre(second, first)) & (
            kinds[ours["kind"][own]] == theirs["kind"][other]
        )
        differs[np.delete(ours["picture"], own[same])] = True
    if not is_video:
        return np.repeat(np.flatnonzero(differs), 2).reshape(-1, 2)
    starts, ends = np.flatnonzero(np.diff(differs, prepend=False, append=False)).reshape(-1, 2).T
    apart = times[starts[1:]] - times[ends[:-1]] >= MIN_SECONDS
    spans = np.column_stack([np.r_[starts[:1], starts[1:][apart]], np.r_[ends[:-1][apart], ends[-1:]] - 1])
    return spans[times[spans[:, 1]] - times[spans[:, 0]] >= MIN_SECONDS]
