"""Every box of a project as one list, and edits to many of them at once."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from uavdetect.assist.crops import enhanced, look_of, oddness
from uavdetect.boxes import Boxes, centres
from uavdetect.crops import close_look, crop_side, within_square
from uavdetect.errors import USER_ERRORS, describe
from uavdetect.pictures import read_picture
from uavdetect.progress import Problem, Progress
from uavdetect.project.catalogue import Picture, list_pictures
from uavdetect.project.clips import Clips
from uavdetect.project.edits import Edit, Reader, edits_of
from uavdetect.project.folder import Project
from uavdetect.project.index import Index
from uavdetect.project.labelling import Labelling
from uavdetect.project.sequences import sequences
from uavdetect.threads import core_count, map_ahead

CROP_SIDE = 96  # a larger one is shrunk
REPORT_EVERY, CROPS_AT_ONCE = 200, 30
ORDER = attrgetter("order")
ODD = 2.2  # times the usual distance between crops


Group = tuple  # a class; or a class, a clip and a track


class Item(NamedTuple):
    order: int  # of its picture
    picture: Picture
    clip: str
    xyxy: tuple[float, ...]
    label: str
    track: int

    @property
    def place(self) -> tuple:
        return self.picture.file, self.xyxy

    @property
    def groups(self) -> tuple[Group, Group]:
        return (self.label,), (self.label, self.clip, self.track)


class Listed:
    """The groups, each in the pictures' order. An edit costs the same in a project of any size."""

    def __init__(self) -> None:
        self.groups: dict[Group, list[Item]] = {}
        self._pictures: dict[str, tuple[int, str, list[Item]]] = {}  # by file: its order, its clip and its items

    def __contains__(self, picture: Picture) -> bool:
        return picture.file in self._pictures

    def add(self, picture: Picture, clip: str) -> None:
        self._pictures[picture.file] = len(self._pictures), clip, []

    def put(self, picture: Picture, boxes: Boxes) -> None:
        order, clip, items = self._pictures[picture.file]
        before = {group for item in items for group in item.groups}
        rows = zip(boxes.xyxy.tolist(), boxes.labels.tolist(), boxes.tracks.tolist(), strict=True)
        items[:] = [Item(order, picture, clip, tuple(xyxy), label, track) for xyxy, label, track in rows]
        now: dict[Group, list[Item]] = {group: [] for group in before}
        for item in items:
            for group in item.groups:
                now.setdefault(group, []).append(item)
        for group, own in now.items():
            members = self.groups.setdefault(group, [])
            if members and members[-1].order >= order:
                members[bisect_left(members, order, key=ORDER) : bisect_right(members, order, key=ORDER)] = own
            else:
                members += own
            if not members:
                del self.groups[group]


@dataclass(frozen=True)
class Crop:
    item: Item
    pixels: np.ndarray  # RGB
    enhanced: np.ndarray
    xyxy: np.ndarray  # the box, as fractions of the crop
    look: np.ndarray


def all_items(project: Project) -> Generator[Progress | Problem | Listed, None, None]:
    pictures = list_pictures(project)
    found, done = Listed(), 0
    with Index(project.root, pictures) as index:
        for sequence in sequences(Clips(project), pictures):
            for picture in sequence.pictures.values():
                if (done := done + 1) % REPORT_EVERY == 0:
                    yield Progress("Reading the labels", done, len(pictures))
                found.add(picture, sequence.name)
                try:
                    if picture.labelled:
                        found.put(picture, index.labelling(picture).boxes)
                except USER_ERRORS as error:
                    yield Problem(describe(error))
    yield found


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
    crop = close_look(pixels, xyxy, CROP_SIDE)
    return Crop(item, crop, enhanced(crop[None])[0], within_square(xyxy, centres(xyxy), crop_side(xyxy)), look_of(crop))


def oddness_of(crops: list[Crop]) -> np.ndarray:
    return oddness(np.array([crop.look for crop in crops]))


def rename_class(items: Iterable[Item], old: str, new: str, read: Reader) -> Iterator[Edit]:
    def change(_: Picture, now: Labelling) -> Labelling:
        rows = now.boxes.labels == old
        return now.with_boxes(now.boxes.changed(rows, labels=new)) if rows.any() else now

    return edits_of(dict.fromkeys(item.picture for item in items), read, change)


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
