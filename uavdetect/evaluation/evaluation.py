"""Several models' scores on the same footage."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from uavdetect.dataset.samples import Sample
from uavdetect.evaluation.alarms import VideoScores
from uavdetect.evaluation.pictures import PictureScores
from uavdetect.evaluation.resampling import Difference, drawn_map50, draws
from uavdetect.inference.model import Model
from uavdetect.project.split_lists import Split


@dataclass
class Scored:
    name: str  # unlike the others'
    model: Model
    digest: str  # of the weights that were scored
    parameters: int
    megabytes: float
    fps: float
    pictures: PictureScores
    video: VideoScores | None = None


@dataclass
class Evaluation:
    split: Split
    samples: list[Sample]
    models: list[Scored]
    target: str
    budget: float  # false alarms an hour
    notes: list[str] = field(default_factory=list)  # what was left out, and why

    @cached_property
    def clip_of(self) -> np.ndarray:
        return np.unique([sample.clip for sample in self.samples], return_inverse=True)[1]

    @property
    def clips(self) -> int:
        return int(self.clip_of.max()) + 1

    @cached_property
    def map_differences(self) -> list[Difference]:
        """Of each later model's mAP50 from the first's."""
        if len(self.models) < 2:
            return []
        weights, first = draws(self.clips), self.models[0].pictures.coco.map50
        drawn = [drawn_map50(each.pictures, self.clip_of, weights) for each in self.models]
        return [
            Difference.of(each.pictures.coco.map50 - first, own - drawn[0], self.clips)
            for each, own in zip(self.models[1:], drawn[1:], strict=True)
        ]

    def pass_differences(self) -> list[Difference]:
        """The same for the share of passes caught. In each draw, each model's threshold is set anew from the budget."""
        videos = [each.video for each in self.models if each.video and len(each.video.pass_scores)]
        if len(videos) < 2:
            return []
        clips = len(videos[0].clips)
        weights = np.vstack([np.ones(clips), draws(clips)])
        first, *others = (np.array([video.share_caught(self.budget, row) for row in weights]) for video in videos)
        with_passes = len(set(videos[0].pass_clips))
        return [Difference.of(float(own[0] - first[0]), (own - first)[1:], with_passes) for own in others]
