"""Scores on video, as an operator meets them: false alarms an hour, passes caught, and how soon."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uavdetect.evaluation.passes import Passes
from uavdetect.models.finder import MIN_SCORE
from uavdetect.rows import best_of_each, holds_centre, pairs

DECIMALS = 3  # of a chosen threshold
ON_TARGET_SHARE = 0.5  # a track that is on a true target for less of its time is a false alarm


@dataclass(frozen=True)
class ClipAlarms:
    """It holds for every threshold."""

    seconds: float
    false: np.ndarray  # the best row of each false track
    passes: list[tuple[np.ndarray, np.ndarray]]  # for each: seconds since it began, and its best score until then

    @classmethod
    def of(cls, truth: Passes, found: np.ndarray, times: np.ndarray, duration: float) -> "ClipAlarms":
        """`found` are tracked rows of the one class."""
        found = found[truth.covered[found["picture"]]]
        ours, theirs = pairs(found["picture"], truth.rows["picture"])
        own, true = found["xyxy"][ours], truth.rows["xyxy"][theirs]
        on = holds_centre(true, own)
        ours, hit = ours[on], truth.rows[theirs[on]]

        is_on = np.isin(np.arange(len(found)), ours)
        _, tracks = np.unique(found["track"], return_inverse=True)
        share = np.bincount(tracks, is_on * found["score"]) / np.bincount(tracks, found["score"])
        astray = found[~is_on & (share[tracks] < ON_TARGET_SHARE)]

        passes = []
        for number, start in enumerate(truth.starts):
            rows = found[ours[(hit["track"] == number) & ~hit["difficult"]]]
            passes.append((times[rows["picture"]] - start, np.maximum.accumulate(rows["score"])))
        seconds = np.diff(times, append=duration)[truth.covered].sum()
        return cls(float(seconds), astray[best_of_each(astray["track"], astray["score"])], passes)


@dataclass(frozen=True)
class Operating:
    """What one threshold gives."""

    threshold: float
    false_alarms: int
    per_hour: float
    caught: int
    passes: int
    delay: float | None  # the median, in seconds, of the passes that were caught


class VideoScores:
    def __init__(self, clips: Sequence[ClipAlarms]) -> None:
        self.clips, self.hours = clips, sum(clip.seconds for clip in clips) / 3600
        self.false_scores, self.false_clips = _joined([clip.false["score"] for clip in clips])
        bests = [np.array([best[-1] if len(best) else 0 for _, best in clip.passes]) for clip in clips]
        self.pass_scores, self.pass_clips = _joined(bests)

    def at(self, threshold: float) -> Operating:
        passes = [each for clip in self.clips for each in clip.passes]
        delays = [since[best >= threshold][0] for since, best in passes if (best >= threshold).any()]
        false = int(np.count_nonzero(self.false_scores >= threshold))
        delay = float(np.median(delays)) if delays else None
        return Operating(threshold, false, false / self.hours, len(delays), len(passes), delay)

    def threshold_for(self, per_hour: float, weights: np.ndarray | None = None) -> float:
        """The lowest that keeps within the budget. `weights` counts each clip so many times."""
        weights = np.ones(len(self.clips)) if weights is None else weights
        allowed = per_hour * np.dot(weights, [clip.seconds for clip in self.clips]) / 3600
        too_many = self.false_scores[weights[self.false_clips].cumsum() > allowed + 1e-9]
        if not len(too_many):
            return MIN_SCORE
        return min(1.0, (math.floor(too_many[0] * 10**DECIMALS + 0.01) + 1) / 10**DECIMALS)

    def share_caught(self, per_hour: float, weights: np.ndarray) -> float:
        """NaN where no pass is left."""
        counts = weights[self.pass_clips]
        caught = counts[self.pass_scores >= self.threshold_for(per_hour, weights)].sum()
        return caught / counts.sum() if counts.any() else math.nan


def _joined(scores: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """All scores, from the highest, and the clip of each."""
    joined, clips = np.concatenate(scores).astype(float), np.repeat(np.arange(len(scores)), list(map(len, scores)))
    order = np.argsort(-joined, kind="stable")
    return joined[order], clips[order]
