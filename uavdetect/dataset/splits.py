"""Dividing samples into train, val and test without putting near-copies on both sides."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping

from uavdetect.dataset.samples import Sample
from uavdetect.project.split_lists import SPLITS, Split

VALIDATION_SHARE = 0.1  # the first paper's 9:1
STRETCH_SHARE, GAP_SHARE = 0.2, 0.05  # of a clip that has to serve both sides


def split_samples(
    samples: list[Sample], listed: Mapping[str, Split], val_share: float | None = None
) -> dict[Split, list[Sample]]:
    """Follow the project's lists. An unlisted picture goes where its clip is, or else to train.

    Where that leaves nothing to validate on, whole clips are taken out of train.
    """

    def listed_in(sample: Sample) -> Split | None:
        key, name = sample.picture.key, sample.picture.name
        return listed.get(key) or listed.get(name) or listed.get(key.rpartition("/")[2])

    clip_splits: dict[str, Counter[Split]] = defaultdict(Counter)
    for sample in samples:
        if split := listed_in(sample):
            clip_splits[sample.clip][split] += 1
    splits: dict[Split, list[Sample]] = {split: [] for split in SPLITS}
    for sample in samples:
        votes = clip_splits[sample.clip]
        splits[listed_in(sample) or (votes.most_common(1)[0][0] if votes else "train")].append(sample)
    if not splits["val"]:
        splits["train"], splits["val"] = _hold_out(splits["train"], val_share or VALIDATION_SHARE)
    return splits


def _hold_out(samples: list[Sample], share: float) -> tuple[list[Sample], list[Sample]]:
    clips: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        clips[sample.clip].append(sample)
    by_class: dict[str | None, list[str]] = defaultdict(list)
    # The order of a hash changes little when clips are added.
    for name in sorted(clips, key=lambda name: hashlib.sha256(name.encode(errors="replace")).digest()):
        labels = Counter(label for sample in clips[name] for label in sample.boxes.labels)
        by_class[labels.most_common(1)[0][0] if labels else None].append(name)

    held = set()
    for names in by_class.values():
        if len(names) > 1:  # a class's only clip stays in train
            total = sum(len(clips[name]) for name in names)
            spare = [name for name in names if len(clips[name]) <= total / 2]
            held.update(spare[: max(1, round(len(names) * share))])
    val = [sample for sample in samples if sample.clip in held]
    if any(len(sample.boxes) for sample in val):
        return [sample for sample in samples if sample.clip not in held], val

    train, val = [], []
    for frames in clips.values():
        start = len(frames) - max(len(frames) > 1, round(len(frames) * STRETCH_SHARE))
        train += frames[: start - round(len(frames) * GAP_SHARE)]
        val += frames[start:]
    return train, val
