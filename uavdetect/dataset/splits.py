"""Dividing pictures into train, val and test without putting near-copies on both sides."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from uavdetect.dataset.samples import Sample, all_labels
from uavdetect.project.catalogue import Picture
from uavdetect.project.sequences import without_number
from uavdetect.project.split_lists import SPLITS, Split

VALIDATION_SHARE = 0.1  # the first paper's 9:1
STRETCH_SHARE, GAP_SHARE = 0.2, 0.05  # of a clip that has to serve both sides
HELD_OUT: tuple[Split, ...] = ("test", "val")


def listed_in(listed: Mapping[str, Split], picture: Picture) -> Split | None:
    key = picture.key
    return listed.get(key) or listed.get(picture.name) or listed.get(key.rpartition("/")[2])


def by_clip(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    clips: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        clips[sample.clip].append(sample)
    return dict(clips)


def split_samples(
    samples: list[Sample], listed: Mapping[str, Split], val_share: float | None = None
) -> dict[Split, list[Sample]]:
    """Follow the project's lists. An unlisted picture goes where its clip is, or else to train.

    Where that leaves nothing to validate on, whole clips are taken out of train.
    """
    votes: dict[str, Counter[Split]] = defaultdict(Counter)  # also of frames that have no labels
    for key, split in listed.items():
        votes[without_number(key)][split] += 1
    where: dict[str, Split | None] = {}
    for frames in by_clip(samples).values():
        own = [listed_in(listed, sample.picture) for sample in frames]
        counts = Counter(filter(None, own)) or votes[without_number(frames[0].picture.key)]
        filled = _between_stretches(own) or [each or next(iter(dict(counts.most_common())), "train") for each in own]
        where.update(zip((sample.picture.name for sample in frames), filled, strict=True))
    splits = {split: [sample for sample in samples if where[sample.picture.name] == split] for split in SPLITS}
    if not splits["val"]:
        splits["train"], splits["val"] = _hold_out(splits["train"], val_share or VALIDATION_SHARE)
    return splits


def balanced(
    clips: Mapping[str, list[Sample]], settled: Mapping[str, Split], shares: Mapping[Split, float]
) -> dict[str, Split]:
    """Place the clips that are not `settled`, so that each split gets about its share of each class's pictures."""
    placed: dict[str, Split] = {}
    for names in _by_class(clips).values():
        total = sum(len(clips[name]) for name in names)
        free = [name for name in names if name not in settled]
        in_train = any(settled.get(name) == "train" for name in names)
        for split in reversed(HELD_OUT):
            held = sum(len(clips[name]) for name in names if settled.get(name) == split)
            wanted = shares[split] * total
            while wanted and len(free) > (not in_train):  # a class's last clip stays in train
                # The first that brings the split nearer to its share, or the smallest if it has none yet.
                name = next((name for name in free if len(clips[name]) <= 2 * (wanted - held)), None)
                if name is None and held:
                    break
                name = name or min(free, key=lambda name: len(clips[name]))
                placed[name], held = split, held + len(clips[name])
                free.remove(name)
        placed |= dict.fromkeys(free, "train")
    return placed


def stretches(count: int, shares: Mapping[Split, float]) -> list[Split | None]:
    """Divide one clip's frames in time. None is a gap, which keeps the splits apart."""
    tail: list[Split | None] = []
    for split in reversed(HELD_OUT):
        if length := shares.get(split) and max(1, round(count * shares[split])):
            part: list[Split | None] = [*[None] * round(count * GAP_SHARE), *[split] * int(length)]
            tail += part if len(tail) + len(part) < count else []
    return [*["train"] * (count - len(tail)), *tail]  # type: ignore[list-item]


def is_in_stretches(own: Iterable[Split | None]) -> bool:
    runs = [split for split, _ in groupby(filter(None, own))]
    return len(runs) == len(set(runs))


def _between_stretches(own: Sequence[Split | None]) -> list[Split | None] | None:
    """In a clip that is divided in time, an unlisted picture joins the stretch round it, and one in a gap stays out."""
    if len(set(own) - {None}) < 2 or not is_in_stretches(own):
        return None
    places = {split: [n for n, each in enumerate(own) if each == split] for split in set(own) - {None}}
    filled = list(own)
    first, last = min(min(each) for each in places.values()), max(max(each) for each in places.values())
    for split, found in places.items():
        start, end = 0 if found[0] == first else found[0], len(own) if found[-1] == last else found[-1] + 1
        filled[start:end] = [split] * (end - start)
    return filled


def _by_class(clips: Mapping[str, list[Sample]]) -> dict[str | None, list[str]]:
    """Clips by their commonest class, in the order of a hash, which changes little when clips are added."""
    groups: dict[str | None, list[str]] = defaultdict(list)
    for name in sorted(clips, key=lambda name: hashlib.sha256(name.encode(errors="replace")).digest()):
        labels = Counter(all_labels(clips[name]))
        groups[labels.most_common(1)[0][0] if labels else None].append(name)
    return groups


def _hold_out(samples: list[Sample], share: float) -> tuple[list[Sample], list[Sample]]:
    clips = by_clip(samples)
    placed = balanced(clips, {}, {"val": share, "test": 0})
    val = [sample for sample in samples if placed[sample.clip] == "val"]
    if any(len(sample.boxes) for sample in val):
        return [sample for sample in samples if placed[sample.clip] == "train"], val
    pairs = [
        pair
        for frames in clips.values()
        for pair in zip(frames, stretches(len(frames), {"val": max(share, STRETCH_SHARE)}), strict=True)
    ]
    return [sample for sample, split in pairs if split == "train"], [
        sample for sample, split in pairs if split == "val"
    ]
