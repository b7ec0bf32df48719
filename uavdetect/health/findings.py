"""Finding what would spoil training or flatter a score."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import lru_cache
from itertools import chain, combinations, product

import cv2
import numpy as np

from uavdetect.boxes import iou
from uavdetect.dataset.samples import Sample
from uavdetect.dataset.splits import is_in_stretches, listed_in
from uavdetect.errors import USER_ERRORS, describe
from uavdetect.files import content_digest, stamp_of
from uavdetect.health.inventory import Finding, Inventory
from uavdetect.names import walk_files
from uavdetect.pictures import read_picture, read_thumbnail, resized
from uavdetect.progress import Progress
from uavdetect.project.catalogue import Picture
from uavdetect.project.split_lists import SPLITS, Split
from uavdetect.threads import core_count, in_parts, map_ahead

THUMBNAIL_SIDE = 24
AT_ONCE = 32  # pictures that a thread is given
SAME_SCENE = 1.5  # mean grey levels between two thumbnails
SAME_PLACE_IOU, SAME_LOOK = 0.6, 0.85
GRID = 64  # cells across a picture, by which near-copies are looked up
MAX_RIVALS = 64  # of one cell's pictures; a hovering drone fills a cell with copies of itself


Looks = dict[str, tuple[int, str, np.ndarray]]  # by picture file: its stamp, digest and thumbnail


def find_problems(inventory: Inventory, looks: Looks | None = None) -> Generator[Progress | Finding, None, None]:
    """The quick checks come first. The rest decode every picture that `looks` lacks, and add it there."""
    yield from inventory.findings
    counts = inventory.class_counts()
    yield from _class_names(inventory, counts)
    yield from _splits(inventory, counts)
    yield from _strays(inventory)
    known = {} if looks is None else looks

    def look(picture: Picture) -> tuple[str, np.ndarray] | str:
        stamp, seen = stamp_of(picture.file), known.get(picture.file)
        if not seen or seen[0] != stamp.value:
            try:
                seen = stamp.value, content_digest(path := picture.path), read_thumbnail(path, THUMBNAIL_SIDE)
            except USER_ERRORS as error:
                return describe(error)
            if stamp.is_settled:
                known[picture.file] = seen
        return seen[1:]

    pictures = [picture for clip in inventory.clips.values() for picture in clip]
    said = {finding.message for finding in inventory.findings}
    originals: dict[str, Picture] = {}
    thumbnails: dict[str, np.ndarray] = {}
    parts = in_parts(pictures, AT_ONCE)
    with closing(map_ahead(lambda part: list(map(look, part)), parts, core_count(), core_count() + 1)) as results:
        for position, (picture, result) in enumerate(zip(pictures, chain.from_iterable(results), strict=True)):
            if position % AT_ONCE == 0:
                yield Progress("Comparing the pictures", position, len(pictures))
            if isinstance(result, str):
                yield from [] if result in said else [Finding("unreadable", result, picture)]
                continue
            digest, thumbnails[picture.name] = result
            if (first := originals.setdefault(digest, picture)) is not picture:
                yield Finding("duplicate", f"{picture.name} is a copy of {first.name}.", picture)
    yield from _near_copies(inventory, thumbnails)


def _class_names(inventory: Inventory, counts: dict[str, dict[Split, int]]) -> Iterator[Finding]:
    spellings = defaultdict(list)
    for name in sorted(counts, key=lambda name: -sum(counts[name].values())):
        spellings["".join(filter(str.isalnum, name.casefold())).removesuffix("s") or name].append(name)
    for usual, *others in spellings.values():
        for name in others:
            message = f"The class {name!r} looks like {usual!r}. Merge them on the Review page."
            yield Finding("class-name", message, _first_with(inventory.samples, name))


def _splits(inventory: Inventory, by_class: dict[str, dict[Split, int]]) -> Iterator[Finding]:
    for name, counts in by_class.items():
        if not counts["train"] or not counts["val"]:
            loss = "validated on" if counts["train"] else "trained on"
            yield Finding("class-split", f"No box of {name!r} is {loss}.", _first_with(inventory.samples, name))
    for name, pictures in inventory.clips.items():
        if not is_in_stretches(listed_in(inventory.listed, picture) for picture in pictures):
            message = (
                f"The frames of {name or 'the numbered pictures'} are mixed over several splits, so scores flatter."
            )
            yield Finding("mixed-clip", message, pictures[0])


def _strays(inventory: Inventory) -> Iterator[Finding]:
    project = inventory.project
    owned = {picture.label_file for clip in inventory.clips.values() for picture in clip}
    folder = (project.label_folder or project.picture_folder).as_posix()
    for name in walk_files(folder):
        if name.lower().endswith(".xml") and f"{folder}/{name}" not in owned:
            yield Finding("stray", f"{name} belongs to no picture.")


def _near_copies(inventory: Inventory, thumbnails: dict[str, np.ndarray]) -> Iterator[Finding]:
    """All blue skies look alike, so two pictures must also show the same target in the same place."""

    def fractions(sample: Sample) -> np.ndarray:
        return sample.boxes.xyxy / np.tile(sample.size, 2)

    def cell(sample: Sample) -> tuple[str, int, int]:
        if not (corners := sample.boxes.xyxy.tolist()):
            return "", int(thumbnails[sample.picture.name].mean()), 0
        x0, y0, x1, y1 = leftmost = min(corners)
        across, down = (x0 + x1) / sample.size[0], (y0 + y1) / sample.size[1]
        return sample.boxes.labels[corners.index(leftmost)], int(across * GRID / 2), int(down * GRID / 2)

    def is_copy(sample: Sample, other: Sample) -> bool:
        ours, theirs = (thumbnails[each.picture.name] for each in (sample, other))
        if cv2.norm(ours, theirs, cv2.NORM_L1) > SAME_SCENE * ours.size:
            return False
        if not len(sample.boxes):
            return bool(ours.std() > 4 * SAME_SCENE)  # bare sky is no copy of anything
        overlaps = iou(fractions(sample), fractions(other))
        row, twin = divmod(int(overlaps.argmax()), len(other.boxes))
        if overlaps[row, twin] < SAME_PLACE_IOU:
            return False
        ours, theirs = (look(each.picture, tuple(each.boxes.xyxy[n])) for each, n in ((sample, row), (other, twin)))
        return bool(ours @ theirs >= SAME_LOOK)

    @lru_cache(4096)
    def look(picture: Picture, xyxy: tuple[float, ...]) -> np.ndarray:
        """What is in a box, so that the product of two is their correlation."""
        x0, y0, x1, y1 = map(int, xyxy)
        grey = resized(read_picture(picture.path, "gray")[y0 : y1 + 1, x0 : x1 + 1], (16, 16)).ravel()
        return (grey - grey.mean()) / (16 * grey.std() + 1e-6)

    readable = {split: [s for s in inventory.splits[split] if s.picture.name in thumbnails] for split in SPLITS}
    for seen, held_out in combinations(filter(readable.get, SPLITS), 2):
        cells = defaultdict(list)
        for sample in readable[seen]:
            cells[cell(sample)].append(sample)
        pairs: dict[tuple[str, str], tuple[Sample, Sample]] = {}
        counts: Counter[tuple[str, str]] = Counter()
        for sample in readable[held_out]:
            label, x, y = cell(sample)
            near = [each for dx, dy in product((0, -1, 1), repeat=2) for each in cells.get((label, x + dx, y + dy), ())]
            if twin := next((each for each in near[:: 1 + len(near) // MAX_RIVALS] if is_copy(sample, each)), None):
                pairs.setdefault((sample.clip, twin.clip), (sample, twin))
                counts[sample.clip, twin.clip] += 1
        for clips, (sample, twin) in pairs.items():
            more = f", and {counts[clips] - 1} more of those clips are alike" if counts[clips] > 1 else ""
            message = f"{sample.picture.name} in {held_out} is a near-copy of {twin.picture.name} in {seen}{more}."
            yield Finding("near-copy", message, sample.picture)


def _first_with(samples: list[Sample], label: str) -> Picture:
    return next(sample.picture for sample in samples if label in sample.boxes.labels)
