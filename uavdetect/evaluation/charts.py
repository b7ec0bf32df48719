"""What the plots of an evaluation show, for the window and the report to draw."""

from dataclasses import dataclass

import numpy as np

from uavdetect.evaluation.evaluation import Evaluation
from uavdetect.evaluation.matching import Rule
from uavdetect.evaluation.pictures import SIZE_NAMES

MAX_POINTS = 300  # of a line
GROUP_WIDTH = 0.8


@dataclass(frozen=True)
class Chart:
    """One series a model. Up is always a share, from 0 to 1."""

    title: str
    across: str
    up: str
    series: list[tuple[np.ndarray, np.ndarray]]
    bars: tuple[str, ...] = ()  # the names of the groups, if it is a bar chart
    widest: float = 1.0

    @property
    def bar_width(self) -> float:
        return GROUP_WIDTH / len(self.series)

    @property
    def extent(self) -> tuple[float, float]:
        """Across. Group N of a bar chart is centred on N."""
        return (-0.5, len(self.bars) - 0.5) if self.bars else (0, self.widest)


def precision_recall(evaluation: Evaluation, kind: int) -> Chart:
    series = []
    for each in evaluation.models:
        recall, precision = each.pictures.curve(kind)
        kept = np.unique(np.linspace(0, len(recall) - 1, min(len(recall), MAX_POINTS)).astype(int))
        recall, precision = recall[kept], precision[kept]
        series.append((np.r_[0, recall, recall[-1:]], np.r_[precision[:1], precision, 0]))
    return Chart(f"{evaluation.models[0].pictures.classes[kind]}, at IoU 0.5", "recall", "precision", series)


def against_speed(evaluation: Evaluation) -> Chart:
    series = [(np.array([each.fps]), np.array([each.pictures.coco.map50])) for each in evaluation.models]
    widest = 1.15 * max(each.fps for each in evaluation.models)
    return Chart("Accuracy against speed", "pictures a second", "mAP50", series, widest=widest)


def by_class(evaluation: Evaluation) -> Chart:
    heights = [list(each.pictures.coco.ap50.values()) for each in evaluation.models]
    return _bars("AP50 by class", "", "AP50", heights, tuple(evaluation.models[0].pictures.classes))


def by_size(evaluation: Evaluation, rule: Rule) -> Chart:
    heights = [[share or 0 for share in each.pictures.recall_by_size(rule)] for each in evaluation.models]
    return _bars(f"Recall, by {'IoU' if rule == 'iou' else rule}", "longer side, px", "recall", heights, SIZE_NAMES)


def against_alarms(evaluation: Evaluation) -> Chart | None:
    """Steps, as the threshold falls."""
    videos = [each.video for each in evaluation.models if each.video and len(each.video.pass_scores)]
    if not videos:
        return None
    widest, series = max(5 * evaluation.budget, 10 / videos[0].hours), []
    for video in videos:
        counts = np.unique(np.linspace(0, widest * video.hours, MAX_POINTS).astype(int))
        shares = [(video.pass_scores >= video.threshold_for(count / video.hours)).mean() for count in counts]
        series.append((np.repeat(np.r_[counts / video.hours, widest], 2)[1:-1], np.repeat(shares, 2)))
    return Chart("Passes against false alarms", "false alarms an hour", "passes caught", series, widest=widest)


def _bars(title: str, across: str, up: str, heights: list[list[float]], names: tuple[str, ...]) -> Chart:
    width = GROUP_WIDTH / len(heights)
    series = [
        (np.arange(len(names)) - GROUP_WIDTH / 2 + (place + 0.5) * width, np.array(own))
        for place, own in enumerate(heights)
    ]
    return Chart(title, across, up, series, names)
