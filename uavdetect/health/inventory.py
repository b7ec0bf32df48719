"""One reading of all of a project's labels, which the counts, the splits and the checks then share."""

from collections import Counter
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from uavdetect.dataset.samples import Sample, all_labels, sample_of
from uavdetect.dataset.splits import balanced, by_clip, listed_in, split_samples, stretches
from uavdetect.errors import USER_ERRORS, describe
from uavdetect.progress import Progress
from uavdetect.project.catalogue import Picture, list_pictures
from uavdetect.project.clips import Clips
from uavdetect.project.folder import Project
from uavdetect.project.index import Index
from uavdetect.project.sequences import clip_name
from uavdetect.project.split_lists import SPLITS, Split, assign_splits, read_splits

Kind = Literal["unreadable", "repaired", "duplicate", "near-copy", "mixed-clip", "class-name", "class-split", "stray"]
DEFAULT_VAL, DEFAULT_TEST = 0.15, 0.15
MIN_CLIPS = 3  # with fewer, each is divided in time
REPORT_EVERY = 200


@dataclass(frozen=True)
class Finding:
    kind: Kind
    message: str
    picture: Picture | None = None  # where to look


@dataclass(frozen=True)
class ClipCounts:
    name: str
    pictures: int
    labelled: int
    boxes: dict[str, int]
    splits: list[Split]  # as training will use it
    listed: bool  # otherwise training chooses


@dataclass
class Inventory:
    project: Project
    clips: dict[str, list[Picture]] = field(default_factory=dict)  # with the unlabelled pictures
    samples: list[Sample] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # those that reading the labels brought up
    listed: dict[str, Split] = field(default_factory=dict)
    splits: dict[Split, list[Sample]] = field(default_factory=dict)
    _counts: dict[Split, Counter[str]] = field(default_factory=dict)

    @cached_property
    def classes(self) -> list[str]:
        used = dict.fromkeys(all_labels(self.samples))
        return list(dict.fromkeys([*(name for name in self.project.classes if name in used), *used]))

    def class_counts(self) -> dict[str, dict[Split, int]]:
        return {name: {split: self._counts[split][name] for split in SPLITS} for name in self.classes}

    def clip_counts(self) -> list[ClipCounts]:
        labelled, held = by_clip(self.samples), {split: set(by_clip(self.splits[split])) for split in SPLITS}
        rows = []
        for name, pictures in self.clips.items():
            own, listed = labelled.get(name, []), self._listed_splits(name)
            splits = [split for split in SPLITS if name in held[split] or (not own and split in listed)]
            rows.append(ClipCounts(name, len(pictures), len(own), dict(Counter(all_labels(own))), splits, bool(listed)))
        return rows

    def read_splits(self) -> None:
        self.listed = read_splits(self.project)
        self.splits = split_samples(self.samples, self.listed)
        self._counts = {split: Counter(all_labels(own)) for split, own in self.splits.items()}

    def move(self, clips: Iterable[str], split: Split) -> None:
        self._assign({picture: split for name in clips for picture in self.clips[name]})

    def divide(self, val: float = DEFAULT_VAL, test: float = DEFAULT_TEST, again: bool = False) -> None:
        """List the labelled clips that are on no list. `again` also redoes train and val, but a test clip stays one."""
        labelled = by_clip(self.samples)
        listed = {name: self._listed_splits(name) for name in labelled}
        kept = {name: own for name, own in listed.items() if "test" in own or (own and not again)}
        shares: dict[Split, float] = {"val": val, "test": test}
        placed: dict[Picture, Split | None] = {}
        if len(labelled) >= MIN_CLIPS:
            settled = {name: next(split for split in SPLITS if split in own) for name, own in kept.items()}
            placed = {
                each: split for name, split in balanced(labelled, settled, shares).items() for each in self.clips[name]
            }
        for name in labelled.keys() - kept.keys() if len(labelled) < MIN_CLIPS else ():
            pictures = [sample.picture for sample in labelled[name]]
            placed |= dict.fromkeys(self.clips[name]) | dict(
                zip(pictures, stretches(len(pictures), shares), strict=True)
            )
        self._assign(placed)

    def _listed_splits(self, clip: str) -> set[Split]:
        return {split for picture in self.clips[clip] if (split := listed_in(self.listed, picture))}

    def _assign(self, placed: dict[Picture, Split | None]) -> None:
        # Other programs list a picture with its ending, or without its folder.
        spellings = {name: None for each in placed for name in (each.name, each.key.rpartition("/")[2])}
        own_keys = {picture.key for pictures in self.clips.values() for picture in pictures}
        stale = {name: None for name in spellings if name in self.listed and name not in own_keys}
        assign_splits(self.project, stale | {picture.key: split for picture, split in placed.items()})
        self.read_splits()


def take_inventory(project: Project) -> Generator[Progress | Inventory, None, None]:
    found, clips, pictures = Inventory(project), Clips(project), list_pictures(project)
    with Index(project.root, pictures) as index:
        for position, picture in enumerate(pictures):
            if position % REPORT_EVERY == 0:
                yield Progress("Reading the labels", position, len(pictures))
            found.clips.setdefault(clip_name(picture, clips.origin(picture)), []).append(picture)
            try:
                if picture.labelled and (annotation := index.annotation(picture)):
                    found.samples.append(sample_of(clips, picture, annotation))
                    for repair in annotation.repairs:
                        found.findings.append(Finding("repaired", f"{picture.name}: {repair}.", picture))
            except USER_ERRORS as error:
                found.findings.append(Finding("unreadable", describe(error), picture))
    found.read_splits()
    yield found
