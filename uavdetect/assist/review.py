"""Every box of a project as one list, and edits to many of them at once."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from uavdetect.assist.crops import enhanced, look_of, oddness
from uavdetect.boxes import centres
from uavdetect.crops import corner_of, crop_side, square
from uavdetect.errors import USER_ERRORS, describe
from uavdetect.pictures import read_picture, resized
from uavdetect.progress import Problem, Progress
from uavdetect.project.catalogue import Picture, list_pictures
from uavdetect.project.clips import Clips
from uavdetect.project.edits import Edit, Reader, edits_of
from uavdetect.project.folder import Project
from uavdetect.project.labelling import Labelling, read_labelling
from uavdetect.project.sequences import sequences
from uavdetect.threads import core_count, map_ahead

CROP_SIDE = 96  # a larger one is shrunk
REPORT_EVERY, CROPS_AT_ONCE = 200, 30
ODD = 2.2  # times the usual distance between crops


@dataclass(frozen=True)
class Item:
    picture: Picture
    clip: str
    frame: int
    xyxy: tuple[float, ...]
    label: str
    track: int

    @property
    def place(self) -> tuple:
        return self.picture.file, self.xyxy


@dataclass(frozen=True)
class Listed:
    """By picture file."""

    items: dict[str, list[Item]]
    frames: dict[str, tuple[str, int]]  # each picture's clip and frame number


@dataclass(frozen=True)
class Crop:
    item: Item
    pixels: np.ndarray  # RGB
    enhanced: np.ndarray
    xyxy: np.ndarray  # the box, as fractions of the crop
    look: np.ndarray


def all_items(project: Project) -> Generator[Progress | Problem | Listed, None, None]:
    pictures = list_pictures(project)
    found, done = Listed({}, {}), 0
    for sequence in sequences(Clips(project), pictures):
        for frame, picture in sequence.pictures.items():
            if (done := done + 1) % REPORT_EVERY == 0:
                yield Progress("Reading the labels", done, len(pictures))
            found.frames[picture.file], found.items[picture.file] = (sequence.name, frame), []
            try:
                if picture.labelled:
                    found.items[picture.file] = items_in(picture, sequence.name, frame, read_labelling(picture))
            except USER_ERRORS as error:
                yield Problem(describe(error))
    yield found


def items_in(picture: Picture, clip: str, frame: int, labelling: Labelling) -> list[Item]:
    rows = zip(labelling.boxes.xyxy.tolist(), labelling.boxes.labels, labelling.boxes.tracks.tolist(), strict=True)
    return [Item(picture, clip, frame, tuple(xyxy), label, track) for xyxy, label, track in rows]


def crops_of(items: Iterable[Item]) -> Generator[list[Crop] | Problem, None, None]:
    """Neighbouring items of one picture share its decoding."""

    def cut(group: list[Item]) -> list[Crop] | Problem:
        try:
            pixels = read_picture(group[0].picture.path)
        except USER_ERRORS as error:
            return Problem(describe(error))
        return [crop_of(pixels, item) for item in group]

    groups = (list(group) for _, group in groupby(items, lambda item: item.picture.file))
    crops: list[Crop] = []
    with closing(map_ahead(cut, groups, max(1, core_count() - 1), ahead=8)) as results:
        for result in results:
            if isinstance(result, Problem):
                yield result
            elif len(crops := crops + result) >= CROPS_AT_ONCE:
                yield crops
                crops = []
    yield crops


def crop_of(pixels: np.ndarray, item: Item) -> Crop:
    xyxy = np.array(item.xyxy)
    side = crop_side(xyxy)
    crop = resized(square(pixels, centres(xyxy), side), (min(side, CROP_SIDE),) * 2)
    return Crop(
        item, crop, enhanced(crop[None])[0], (xyxy - np.tile(corner_of(centres(xyxy), side), 2)) / side, look_of(crop)
    )


def oddness_of(crops: list[Crop]) -> np.ndarray:
    return oddness(np.array([crop.look for crop in crops]))


def rename_class(pictures: Iterable[Picture], old: str, new: str, read: Reader) -> Iterator[Edit]:
    def change(_: Picture, now: Labelling) -> Labelling:
        rows = now.boxes.labels == old
        return now.with_boxes(now.boxes.changed(rows, labels=new)) if rows.any() else now

    return edits_of(pictures, read, change)


def relabel(items: Iterable[Item], label: str, read: Reader) -> Iterator[Edit]:
    return _edits(items, read, lambda now, rows: now.with_boxes(now.boxes.changed(rows, labels=label)))


def remove(items: Iterable[Item], read: Reader) -> Iterator[Edit]:
    return _edits(items, read, lambda now, rows: now.keeping(~rows).dismissing(now.boxes[rows]))


def _edits(items: Iterable[Item], read: Reader, change: Callable[[Labelling, np.ndarray], Labelling]) -> Iterator[Edit]:
    """A box that has been moved or renamed since it was listed is not the one that was meant, and is left alone."""
    chosen: dict[Picture, set[tuple]] = defaultdict(set)
    for item in items:
        chosen[item.picture].add((item.xyxy, item.label))

    def in_picture(picture: Picture, now: Labelling) -> Labelling:
        pairs = zip(map(tuple, now.boxes.xyxy.tolist()), now.boxes.labels, strict=True)
        rows = np.array([pair in chosen[picture] for pair in pairs], bool)
        return change(now, rows) if rows.any() else now

    return edits_of(chosen, read, in_picture)
