"""The crops behind a score."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from uavdetect.boxes import Boxes, centres
from uavdetect.crops import close_look, crop_side, within_square
from uavdetect.errors import USER_ERRORS
from uavdetect.evaluation.evaluation import Evaluation
from uavdetect.evaluation.matching import NONE
from uavdetect.evaluation.pictures import Cases, PictureScores
from uavdetect.pictures import read_picture
from uavdetect.project.catalogue import Picture
from uavdetect.rows import boxes_of

MAX_SIDE = 128  # pixels; a larger crop is shrunk


@dataclass(frozen=True)
class Example:
    picture: Picture
    xyxy: np.ndarray  # in the picture
    pixels: np.ndarray
    truth: Boxes  # none or one, in fractions of the crop
    found: Boxes

    @property
    def caption(self) -> str:
        return (
            f"{self.found.labels[0]} {self.found.scores[0]:.2f}"
            if len(self.found)
            else f"missed {self.truth.labels[0]}"
        )


def examples(evaluation: Evaluation, scores: PictureScores, cases: Cases, count: int) -> Iterator[Example]:
    """The clips take turns, or one long pass would fill the page."""
    pictures = np.where(
        cases.truth == NONE,
        *(np.r_[rows["picture"], 0][own] for rows, own in ((scores.found, cases.found), (scores.truth, cases.truth))),
    )
    clips = evaluation.clip_of[pictures]
    order = np.argsort(clips, kind="stable")
    turns = np.empty(len(cases), int)
    turns[order] = np.arange(len(cases)) - clips[order].searchsorted(clips[order])
    for case in np.argsort(turns, kind="stable")[:count]:
        pair = [
            boxes_of(rows[own[case] : own[case] + (own[case] != NONE)], scores.names)
            for rows, own in ((scores.truth, cases.truth), (scores.found, cases.found))
        ]
        corners, picture = Boxes.join(pair).xyxy, evaluation.samples[pictures[case]].picture
        xyxy = np.r_[corners.min(axis=0)[:2], corners.max(axis=0)[2:]]
        truth, found = (
            each.changed(slice(None), xyxy=within_square(each.xyxy, centres(xyxy), crop_side(xyxy))) for each in pair
        )
        with suppress(*USER_ERRORS):  # it has gone since it was scored
            yield Example(picture, xyxy, close_look(read_picture(picture.path), xyxy, MAX_SIDE), truth, found)
