"""The one box type, and box geometry.

Corners are float `xyxy` pixel edges from 0, in the upright picture at its own size.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

Size = tuple[int, int]  # width, height
NO_TRACK = 0
Maker = Literal["person", "follower", "model"]  # of a box; a person's box in a track is a keyframe


@dataclass(frozen=True, eq=False)
class Boxes:
    """Parallel arrays, one row a box. Never changed in place, so an undo step can keep a reference."""

    xyxy: np.ndarray  # (N, 4)
    labels: np.ndarray  # class names
    scores: np.ndarray  # 1 for a person's box
    tracks: np.ndarray  # from 1, or NO_TRACK
    difficult: np.ndarray
    markup: np.ndarray  # the XML that a box was read from, or None; saving keeps the tags that we do not know
    makers: np.ndarray

    @classmethod
    def of(
        cls,
        xyxy: ArrayLike = (),
        labels: Any = (),
        scores: ArrayLike = 1.0,
        tracks: ArrayLike = NO_TRACK,
        difficult: ArrayLike = False,
        markup: Any = None,
        makers: Any = "person",
    ) -> Boxes:
        """Make boxes; a single value stands for every row."""
        corners = np.array(xyxy, dtype=np.float64).reshape(-1, 4)

        def column(values: Any, dtype: type) -> np.ndarray:
            filled: np.ndarray = np.empty(len(corners), dtype)
            filled[:] = values
            return filled

        return cls(
            corners,
            column(labels, object),
            column(scores, float),
            column(tracks, int),
            column(difficult, bool),
            column(markup, object),
            column(makers, object),
        )

    @classmethod
    def join(cls, parts: Sequence[Boxes]) -> Boxes:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in (cls.of(), *parts)), strict=True)))

    __hash__ = object.__hash__  # so that one can be a dataclass's default

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: Any) -> Boxes:
        """Select by a mask, a list of rows or a slice."""
        return Boxes(*[column[rows] for column in vars(self).values()])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Boxes) and all(
            np.array_equal(column, getattr(other, name)) for name, column in vars(self).items() if name != "markup"
        )

    def changed(self, row: int | slice | np.ndarray, **values: Any) -> Boxes:
        """Return a copy with new values in one row, as in `boxes.changed(0, labels="bird")`."""
        columns = {name: column.copy() for name, column in vars(self).items()}
        for name, value in values.items():
            columns[name][row] = value
        return Boxes(**columns)

    def without(self, row: int) -> Boxes:
        return self[np.arange(len(self)) != row]

    def scaled(self, x: float, y: float) -> Boxes:
        return self.changed(slice(None), xyxy=self.xyxy * (x, y, x, y))

    def clipped(self, size: Size) -> Boxes:
        """Clip to a picture, and drop what lies outside it."""
        inside = self.changed(slice(None), xyxy=clip(self.xyxy, size))
        return inside[(sides(inside.xyxy) > 0).all(axis=1)]


def sides(xyxy: np.ndarray) -> np.ndarray:
    return xyxy[..., 2:] - xyxy[..., :2]


def centres(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def areas(xyxy: np.ndarray) -> np.ndarray:
    return sides(xyxy).prod(axis=-1)


def xywh(xyxy: np.ndarray) -> np.ndarray:
    return np.concatenate([xyxy[..., :2], sides(xyxy)], axis=-1)


def around(centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.concatenate([centre - size / 2, centre + size / 2], axis=-1)


def ordered(xyxy: np.ndarray) -> np.ndarray:
    """Put swapped corners right."""
    first, second = xyxy[..., :2], xyxy[..., 2:]
    return np.concatenate([np.minimum(first, second), np.maximum(first, second)], axis=-1)


def clip(xyxy: np.ndarray, size: Size) -> np.ndarray:
    return np.clip(xyxy, 0, (*size, *size))


def shifted_within(xyxy: np.ndarray, shift: ArrayLike, size: Size) -> np.ndarray:
    """Move one box as far along `shift` as the picture's edges allow."""
    allowed = np.clip(shift, np.minimum(-xyxy[:2], 0), np.maximum(size - xyxy[2:], 0))
    return xyxy + np.tile(allowed, 2)


def intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N, 4), (M, 4) -> (N, M) shared areas."""
    return _shared(first[:, None], second)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N, 4), (M, 4) -> (N, M) intersection over union."""
    return paired_iou(first[:, None], second)


def paired_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(..., 4), (..., 4) -> (...), by NumPy's broadcasting."""
    shared = _shared(first, second)
    return shared / np.maximum(areas(first) + areas(second) - shared, 1e-9)


def _shared(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    across = np.minimum(first[..., 2], second[..., 2]) - np.maximum(first[..., 0], second[..., 0])
    down = np.minimum(first[..., 3], second[..., 3]) - np.maximum(first[..., 1], second[..., 1])
    return np.maximum(across, 0) * np.maximum(down, 0)


def same_target(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N, 4), (M, 4) -> (N, M) bool. A tight and a loose box round one speck overlap little, but share a middle."""
    offsets = np.abs(centres(first)[:, None] - centres(second))
    return (offsets <= np.minimum(sides(first)[:, None], sides(second)) / 2).all(axis=2) | (iou(first, second) >= 0.3)


def suppress(clashes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the rows that no better, kept row clashes with, best first. `clashes` is (N, N) bool."""
    kept = []
    beaten = np.zeros(len(scores), bool)
    for row in np.argsort(-scores, kind="stable"):
        if not beaten[row]:
            kept.append(row)
            beaten |= clashes[row]
    return np.array(kept, dtype=int)
