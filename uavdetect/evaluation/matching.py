"""Which detection finds which true box, by VOC's rule: it tries only the box that it fits best.

The better score takes a box first, so one matching holds for every threshold.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from uavdetect.boxes import paired_iou
from uavdetect.rows import best_of_each, holds_centre, pairs

Rule = Literal["iou", "centre"]
RULES: dict[Rule, str] = {"iou": "IoU of at least 0.5", "centre": "its centre inside the true box"}
MIN_IOU = 0.5
NONE = -1


@dataclass(frozen=True)
class Matching:
    target: np.ndarray  # (detections,) the true row that each has found, or NONE
    finder: np.ndarray  # (true rows,) the detection that found each, or NONE
    ignored: np.ndarray  # (detections,) bool: on a difficult box, so neither right nor wrong

    @property
    def hits(self) -> np.ndarray:
        return self.target != NONE

    @property
    def false(self) -> np.ndarray:
        return ~self.hits & ~self.ignored


def match(truth: np.ndarray, found: np.ndarray, rule: Rule = "iou", any_class: bool = False) -> Matching:
    keys = (rows["picture"].astype(np.int64) << 17 | (0 if any_class else rows["kind"] + 1) for rows in (found, truth))
    ours, theirs = pairs(*keys)
    own, true = found["xyxy"][ours].astype(float), truth["xyxy"][theirs]
    overlaps = paired_iou(own, true)
    fits = np.flatnonzero(overlaps >= MIN_IOU if rule == "iou" else holds_centre(true, own))
    tries = fits[best_of_each(ours[fits], overlaps[fits])]
    ours, theirs = ours[tries], theirs[tries]
    matching = Matching(np.full(len(found), NONE), np.full(len(truth), NONE), np.zeros(len(found), bool))
    matching.ignored[ours] = truth["difficult"][theirs]
    won = best_of_each(theirs, found["score"][ours])
    won = won[~truth["difficult"][theirs[won]]]
    matching.target[ours[won]], matching.finder[theirs[won]] = theirs[won], ours[won]
    return matching


def curve(scores: np.ndarray, hits: np.ndarray, true_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the recall at each hit, from the best score down, and the best precision at that recall or beyond."""
    ranks = np.flatnonzero(hits[np.argsort(-scores, kind="stable")]) + 1
    so_far = np.arange(1, len(ranks) + 1)
    return so_far / max(true_count, 1), np.maximum.accumulate((so_far / ranks)[::-1])[::-1]
