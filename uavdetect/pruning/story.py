"""What a pruning run has found so far, as its log tells it, and the cut that follows from that."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from uavdetect.training.events import Chosen, Compared, Ended, Event, Measured, Point, Scales, Stage
from uavdetect.training.run import Run

TIMING_NOISE = 1.05  # of cuts that are this close in speed, the smallest wins
DESTROYED_SHARE = 0.5  # of the parent's mAP50; of its mAP50-95, which falls faster, the square


@dataclass
class Story:
    stage: Stage | None = None
    first_scales: Scales | None = None
    scales: Scales | None = None
    parent: Measured | None = None
    points: dict[tuple[float, int], Point] = field(default_factory=dict)  # by ratio and blocks
    chosen: Chosen | None = None
    compared: Compared | None = None
    ended: Ended | None = None

    @classmethod
    def of(cls, run: Run) -> "Story":
        story = cls()
        for event in run.read_events()[0]:
            story.add(event)
        return story

    def add(self, event: Event) -> None:
        self.ended = event if isinstance(event, Ended) else None
        match event:
            case Stage():
                self.stage = event
            case Scales():
                self.first_scales, self.scales = self.first_scales or event, event
            case Point(ratio=None):
                self.parent = event.measured
            case Point(ratio=float(ratio)):
                self.points[ratio, event.blocks] = event
            case Chosen():
                self.chosen, self.compared = event, None
            case Compared():
                self.compared = event

    @property
    def cut(self) -> Point | None:
        """The one that was chosen."""
        return self.points.get((self.chosen.ratio, self.chosen.blocks)) if self.chosen else None

    def by_ratio(self) -> list[Point]:
        return [point for (_, blocks), point in sorted(self.points.items()) if not blocks]

    def by_blocks(self, ratio: float) -> list[Point]:
        return [point for _, point in sorted(self.points.items()) if point.ratio == ratio]

    def fastest(self, points: Iterable[Point], within: float) -> Point:
        """The fastest within so many points of the parent's mAP50, or of the best of these if that is lower."""
        assert self.parent
        points = list(points)
        floor = min(self.parent.map50, max(point.measured.map50 for point in points)) - within / 100
        good = [point for point in points if point.measured.map50 >= floor]
        quickest = min(point.measured.milliseconds for point in good)
        quick = (point for point in good if point.measured.milliseconds <= TIMING_NOISE * quickest)
        return min(quick, key=lambda point: point.measured.megabytes)

    def destroys(self, point: Point) -> bool:
        parent, cut = self.parent or point.measured, point.measured
        return cut.map50 < DESTROYED_SHARE * parent.map50 or cut.map50_95 < DESTROYED_SHARE**2 * parent.map50_95

    def warning(self, point: Point) -> str:
        """Why a cut that destroys is refused, and what to do."""
        assert self.parent
        safe = [each for each in self.points.values() if not self.destroys(each)]
        advice = "Prune anew, with more time for sparse training or a lower ratio."
        if safe:
            best = self.fastest(safe, 1)
            advice = (
                f"A ratio of {best.ratio:g} with {best.blocks} blocks keeps {best.measured.map50:.3f}: go on with "
                "that, or prune anew with more time for sparse training."
            )
        return (
            f"This cut would destroy the model: its mAP50 falls from {self.parent.map50:.3f} to "
            f"{point.measured.map50:.3f} and its mAP50-95 from {self.parent.map50_95:.3f} to "
            f"{point.measured.map50_95:.3f}, because it is not sparse enough to spare that much. {advice}"
        )
