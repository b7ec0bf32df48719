"""A model's boxes as proposals. They lie apart from the labels, so they replace none and are not trained on."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from uavdetect.assist.frames import source_video
from uavdetect.boxes import Boxes, centres, sides
from uavdetect.errors import USER_ERRORS, Refusal, describe
from uavdetect.inference.detector import Detector
from uavdetect.pictures import picture_size
from uavdetect.progress import Problem, Progress
from uavdetect.project.catalogue import Picture
from uavdetect.project.extract import Chooser
from uavdetect.project.folder import Project
from uavdetect.project.notes import NOTHING, write_notes
from uavdetect.project.sequences import Sequence
from uavdetect.rows import targets_of
from uavdetect.video.reader import Video

FAINT, SURE = 0.1, 0.6  # between these scores a model is unsure
LINK_REACH = 3  # box sides that a target may move between two pictures
MAX_GAP = 30  # frames between two wanted ones, beyond which the frames between are not looked at


@dataclass(frozen=True)
class Proposed:
    pictures: list[Picture]  # whose proposals were written
    boxes: int


def propose(
    project: Project, sequences: Iterable[Sequence], model: Path, threshold: float | None = None
) -> Generator[Progress | Problem | Proposed, None, None]:
    """Replace the sequences' proposals. A clip is tracked through its video, which settles each target's class."""
    sequences, detector = list(sequences), Detector(model, threshold)
    for position, sequence in enumerate(sequences):
        try:
            with closing(_in_sequence(detector, sequence)) as work:
                while True:
                    yield Progress(f"Proposing for {sequence.name}", position + next(work), len(sequences))
        except StopIteration as end:
            found, problem = end.value
        except USER_ERRORS as error:
            found, problem = {}, describe(error)
        for number, boxes in found.items():
            boxes = boxes.changed(slice(None), labels=project.spelt(boxes.labels))
            write_notes(sequence.pictures[number].proposals_path, boxes, NOTHING, durable=False)
        yield Proposed([sequence.pictures[number] for number in found], sum(map(len, found.values())))
        yield from [Problem(problem)] if problem else ()


def chooser(model: Path, where: Literal["seen", "unsure"]) -> Chooser:
    """For `extract`: keep the frames where the model sees anything at all, or only those where it is unsure."""
    detectors: list[Detector] = []  # made on the thread that extracts

    def choose(video: Video, numbers: list[int]) -> Generator[float, None, dict[int, Boxes]]:
        detectors[:] = detectors or [Detector(model, FAINT)]
        found = yield from _in_video(detectors[0], video, numbers)
        return {n: boxes for n, boxes in found.items() if (boxes.scores < (SURE if where == "unsure" else 2)).any()}

    return choose


def _in_sequence(detector: Detector, sequence: Sequence) -> Generator[float, None, tuple[dict[int, Boxes], str | None]]:
    found: dict[int, Boxes] = {}
    if path := source_video(sequence):
        with Video(path) as video:
            found = yield from _in_video(detector, video, [n for n in sequence.pictures if n < len(video)])
        for number, boxes in found.items():
            width, height = size = picture_size(sequence.pictures[number].path)
            found[number] = _whole(boxes.scaled(width / video.size[0], height / video.size[1])).clipped(size)
        return found, None
    numbers, previous, tracks = list(sequence.pictures), NOTHING, iter(range(1, 2**53))
    try:
        for frame in detector.detect_pictures(picture.path for picture in sequence.pictures.values()):
            boxes = _whole(targets_of(frame.boxes))
            previous = found[numbers[frame.number]] = _linked(boxes, previous, partial(next, tracks))
            yield frame.number / len(numbers)
    except Refusal as error:
        return found, str(error)
    return found, None


def _in_video(detector: Detector, video: Video, numbers: list[int]) -> Generator[float, None, dict[int, Boxes]]:
    found, wanted, first_track = {}, set(numbers), 0
    labels: dict[int, str] = {}  # a track's last class has the most evidence
    for stretch in np.split(numbers, np.flatnonzero(np.diff(numbers) > MAX_GAP) + 1) if numbers else ():
        try:
            for frame in detector.detect_video(video, len(stretch) > 1, range(stretch[0], stretch[-1] + 1)):
                boxes = targets_of(frame.boxes)
                own = boxes.tracks if len(stretch) > 1 else np.arange(1, len(boxes) + 1)
                boxes = boxes.changed(slice(None), tracks=own + first_track)
                labels.update(zip(boxes.tracks.tolist(), boxes.labels, strict=True))
                if frame.number in wanted:
                    found[frame.number] = _whole(boxes)
                    yield len(found) / len(numbers)
        except Refusal:
            if not video.cut_short:  # which extraction has reported
                raise
        first_track = max(labels, default=0)
    return {n: b.changed(slice(None), labels=[labels[t] for t in b.tracks.tolist()]) for n, b in found.items()}


def _whole(boxes: Boxes) -> Boxes:
    boxes = boxes.changed(slice(None), xyxy=boxes.xyxy.round(), scores=boxes.scores.round(3), makers="model")
    return boxes[(sides(boxes.xyxy) >= 1).all(axis=1)]


def _linked(boxes: Boxes, previous: Boxes, new_track: partial[int]) -> Boxes:
    """Give each box the track of the nearest in the picture before. They may be unrelated, so nothing is smoothed."""
    distances = np.linalg.norm(centres(boxes.xyxy)[:, None] - centres(previous.xyxy), axis=2)
    tracks = []
    for row, reach in zip(distances, LINK_REACH * sides(boxes.xyxy).max(axis=1, initial=0), strict=True):
        if len(row) and row.min() <= reach:
            tracks.append(previous.tracks[nearest := row.argmin()])
            distances[:, nearest] = np.inf
        else:
            tracks.append(new_track())
    return boxes.changed(slice(None), tracks=tracks)
