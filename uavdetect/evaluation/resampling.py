"""Whether a difference is real. Whole clips are drawn again, since the frames of one clip are near-copies."""

from dataclasses import dataclass

import numpy as np

from uavdetect.evaluation.pictures import PictureScores

DRAWS = 1000
MIN_CLIPS = 5  # fewer give an interval that is far too narrow
MAX_STEPS = 500  # of a precision-recall curve


@dataclass(frozen=True)
class Difference:
    value: float
    interval: tuple[float, float] | None  # 95%

    @classmethod
    def of(cls, value: float, drawn: np.ndarray, clips: int) -> "Difference":
        if clips < MIN_CLIPS or np.isnan(drawn).all():
            return cls(value, None)
        low, high = np.nanquantile(drawn, (0.025, 0.975)).tolist()
        return cls(value, (low, high))

    @property
    def is_real(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


def draws(clips: int) -> np.ndarray:
    """(DRAWS, clips): how often each clip was drawn. Always the same, so every model meets the same draws."""
    return np.random.default_rng(0).multinomial(clips, np.full(clips, 1 / clips), DRAWS).astype(np.float32)


def drawn_map50(scores: PictureScores, clip_of: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(draws,) with COCO's 101 points. `clip_of` gives each picture's clip."""
    matching, clips, by_class = scores.matchings["iou"], weights.shape[1], []
    for kind in range(len(scores.classes)):
        true = scores.truth[(scores.truth["kind"] == kind) & ~scores.truth["difficult"]]
        total = weights @ np.bincount(clip_of[true["picture"]], minlength=clips)
        own = np.flatnonzero((scores.found["kind"] == kind) & ~matching.ignored)
        own = own[np.argsort(-scores.found["score"][own], kind="stable")]
        hits = matching.hits[own]
        # Precision matters only at hits, so what lies between two of them is counted together.
        ends = np.flatnonzero(hits)[:: -1 - hits.sum() // MAX_STEPS][::-1]
        cells = clip_of[scores.found["picture"][own]] * (len(ends) + 1) + ends.searchsorted(np.arange(len(own)))
        right, shown = (
            (weights @ np.bincount(cells, each, clips * (len(ends) + 1)).reshape(clips, -1)[:, :-1]).cumsum(axis=1)
            for each in (hits, None)
        )
        precision = np.maximum.accumulate((right / np.maximum(shown, 1))[:, ::-1], axis=1)[:, ::-1]
        reached = np.floor(100 * right / np.maximum(total, 1)[:, None] + 1e-9) + 1
        by_class.append(np.where(total > 0, (precision * np.diff(reached, prepend=0)).sum(axis=1) / 101, np.nan))
    counted = np.maximum((~np.isnan(by_class)).sum(axis=0), 1)
    return np.nansum(by_class, axis=0) / counted
