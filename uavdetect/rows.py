"""The boxes of many pictures in one array, for work that is too large for a `Boxes` a picture."""

from collections.abc import Sequence

import numpy as np

from uavdetect.boxes import Boxes, centres, sides

_FIELDS = [("picture", "i4"), ("kind", "i2"), ("difficult", "?"), ("track", "i4"), ("time", "f4")]
ROW = np.dtype([*_FIELDS, ("xyxy", "f8", 4), ("score", "f8")], align=True)  # `kind` is a place in a list of classes
SMALL_ROW = np.dtype([*_FIELDS, ("xyxy", "f4", 4), ("score", "f4")], align=True)
UNKNOWN = -1  # the kind of a class that is not in the list


def rows_of(pictures: Sequence[Boxes], classes: Sequence[str], dtype: np.dtype = ROW) -> np.ndarray:
    """In the order given. Classes match by name, or failing that by name in any case."""
    counts = [len(boxes.xyxy) for boxes in pictures]
    rows = np.zeros(sum(counts), dtype)
    if len(rows):
        rows["picture"] = np.repeat(np.arange(len(counts)), counts)
        for field, column in (("xyxy", "xyxy"), ("score", "scores"), ("track", "tracks"), ("difficult", "difficult")):
            rows[field] = np.concatenate([getattr(boxes, column) for boxes in pictures])
        labels = np.concatenate([boxes.labels for boxes in pictures]).tolist()
        kinds = {label: kind_of(label, classes) for label in set(labels)}
        rows["kind"] = list(map(kinds.__getitem__, labels))
    return rows


def kind_of(label: str, classes: Sequence[str]) -> int:
    if label in classes:
        return classes.index(label)
    return next((kind for kind, name in enumerate(classes) if name.casefold() == label.casefold()), UNKNOWN)


def boxes_of(rows: np.ndarray, classes: Sequence[str]) -> Boxes:
    labels = [classes[kind] for kind in rows["kind"].tolist()]
    return Boxes.of(rows["xyxy"], labels, rows["score"], rows["track"], rows["difficult"])


def pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the places of every two equal keys, one from each."""
    order = np.argsort(second, kind="stable")
    starts, ends = (second[order].searchsorted(first, side) for side in ("left", "right"))
    counts = ends - starts
    own = np.repeat(np.arange(len(first)), counts)
    return own, order[np.arange(len(own)) + np.repeat(ends - counts.cumsum(), counts)]


def best_of_each(keys: np.ndarray, merits: np.ndarray) -> np.ndarray:
    """Return the place of the greatest merit for each key, by rising key. A tie goes to the first."""
    order = np.lexsort((-merits, keys))
    return order[np.diff(keys[order], prepend=keys[order[:1]] - 1) != 0]


def one_a_target(rows: np.ndarray) -> np.ndarray:
    """(N,) bool: false for the same box again under a runner-up class."""
    order = np.lexsort((-rows["score"], *rows["xyxy"].T, rows["picture"]))
    places = np.column_stack([rows["picture"], rows["xyxy"]])[order]
    first = np.ones(len(rows), bool)
    first[order[1:]] = (places[1:] != places[:-1]).any(axis=1)
    return first


def targets_of(boxes: Boxes) -> Boxes:
    """One picture's boxes, without the same box again under a runner-up class."""
    return boxes[one_a_target(rows_of([boxes], []))]


def holds_centre(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """(N, 4), (N, 4) -> (N,) bool."""
    return (np.abs(centres(outer) - centres(inner)) <= sides(outer) / 2).all(axis=-1)
