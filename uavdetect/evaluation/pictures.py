"""One model's scores picture by picture, and the boxes behind each of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uavdetect.boxes import Boxes, sides
from uavdetect.evaluation.coco import coco_scores, true_classes
from uavdetect.evaluation.matching import NONE, RULES, Rule, curve, match
from uavdetect.rows import UNKNOWN, kind_of, one_a_target, rows_of

SIZE_EDGES = (8, 16, 32)  # pixels, of the longer side
SIZE_NAMES = ("under 8", "8–16", "16–32", "over 32")
BACKGROUND = "background"


@dataclass(frozen=True)
class Cases:
    """Parallel arrays: each case is a true row, a detection, or both. The other is NONE."""

    truth: np.ndarray
    found: np.ndarray

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Cases":
        return Cases(self.truth[chosen], self.found[chosen])


class PictureScores:
    def __init__(self, truths: Sequence[Boxes], detections: Sequence[Boxes], threshold: float) -> None:
        self.threshold, self.classes = threshold, true_classes(truths)
        # Then those that have no true box. They are left out of every mean, but the confusion matrix shows them.
        others = {label for boxes in (*truths, *detections) for label in boxes.labels.tolist()}
        self.names = self.classes + sorted(name for name in others if kind_of(name, self.classes) == UNKNOWN)
        self.truth, self.found = rows_of(truths, self.names), rows_of(detections, self.names)
        self.coco = coco_scores(truths, detections)
        self.matchings = {rule: match(self.truth, self.found, rule) for rule in RULES}
        self._counted = ~self.truth["difficult"]
        self.true_counts = np.bincount(self.truth["kind"][self._counted], minlength=len(self.classes))

    def curve(self, kind: int, rule: Rule = "iou") -> tuple[np.ndarray, np.ndarray]:
        matching = self.matchings[rule]
        own = (self.found["kind"] == kind) & ~matching.ignored
        return curve(self.found["score"][own], matching.hits[own], self.true_counts[kind])

    def voc_map(self, rule: Rule = "iou") -> float:
        """All-point."""
        areas = [self.curve(kind, rule)[1].sum() / count for kind, count in enumerate(self.true_counts)]
        return float(np.mean(areas or [0]))

    def precision_and_recall(self) -> tuple[float, float]:
        """At the threshold, over all the boxes of the classes that are scored."""
        shown = (self.found["score"] >= self.threshold) & (self.found["kind"] < len(self.classes))
        matching = self.matchings["iou"]
        hits, false = (int(np.count_nonzero(shown & each)) for each in (matching.hits, matching.false))
        return hits / max(hits + false, 1), hits / max(int(self.true_counts.sum()), 1)

    def recall_by_size(self, rule: Rule) -> list[float | None]:
        """None where no box has that size."""
        caught = self._caught(rule)
        masks = (self._of_size(size) for size in range(len(SIZE_NAMES)))
        return [float(caught[mask].mean()) if mask.any() else None for mask in masks]

    def size_counts(self) -> list[int]:
        return [int(self._of_size(size).sum()) for size in range(len(SIZE_NAMES))]

    def missed_of_size(self, size: int, rule: Rule) -> Cases:
        rows = np.flatnonzero(self._of_size(size) & ~self._caught(rule))
        return Cases(rows, np.full(len(rows), NONE))

    def errors_of_class(self, kind: int) -> Cases:
        """By IoU at the threshold: its false alarms, the surest first, and then its misses."""
        wrong = (self.found["kind"] == kind) & (self.found["score"] >= self.threshold) & self.matchings["iou"].false
        false = np.flatnonzero(wrong)[np.argsort(-self.found["score"][wrong])]
        missed = np.flatnonzero((self.truth["kind"] == kind) & self._counted & ~self._caught("iou"))
        return Cases(np.r_[np.full(len(false), NONE), missed], np.r_[false, np.full(len(missed), NONE)])

    @property
    def confusion(self) -> np.ndarray:
        """(true, found), by `names` and last the background. Boxes are paired by their centres, in any class."""
        size = len(self.names) + 1
        return np.bincount(self._confusions[1], minlength=size**2).reshape(size, size)

    def confused(self, true_kind: int, found_kind: int) -> Cases:
        """The surest first."""
        cases, cells = self._confusions
        return cases[cells == true_kind * (len(self.names) + 1) + found_kind]

    @cached_property
    def _confusions(self) -> tuple[Cases, np.ndarray]:
        shown = np.flatnonzero(self.found["score"] >= self.threshold)
        shown = shown[one_a_target(self.found[shown])]
        shown = shown[np.argsort(-self.found["score"][shown], kind="stable")]
        matching = match(self.truth, self.found[shown], "centre", any_class=True)
        missed = np.flatnonzero((matching.finder == NONE) & self._counted)
        judged = ~matching.ignored
        cases = Cases(np.r_[matching.target[judged], missed], np.r_[shown[judged], np.full(len(missed), NONE)])
        true_kinds, found_kinds = (
            np.r_[rows["kind"].astype(int), len(self.names)] for rows in (self.truth, self.found)
        )
        return cases, true_kinds[cases.truth] * (len(self.names) + 1) + found_kinds[cases.found]  # NONE takes the last

    def _caught(self, rule: Rule) -> np.ndarray:
        return np.r_[self.found["score"], -1][self.matchings[rule].finder] >= self.threshold

    def _of_size(self, size: int) -> np.ndarray:
        longer = sides(self.truth["xyxy"]).max(axis=1)
        sizes = np.digitize(longer, SIZE_EDGES) - (longer == SIZE_EDGES[-1])
        return (sizes == size) & self._counted
