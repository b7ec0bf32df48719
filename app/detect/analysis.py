"""One model's results on one video, as they come in."""

import time
from collections.abc import Generator
from pathlib import Path

import numpy as np

from uavdetect.boxes import Boxes
from uavdetect.errors import BadFile
from uavdetect.inference.detector import Detector
from uavdetect.progress import Progress
from uavdetect.video.reader import Video

REPORT_SECONDS = 0.1
NEAR_FRAMES = 60  # playing waits for results that are this close, instead of computing them twice


class Analysis:
    """Every box is kept, however faint, so that the confidence slider runs nothing again."""

    def __init__(self, model: Path, source: Path, track: bool) -> None:
        self.model, self.source, self.track = model, source, track
        self.results: dict[int, Boxes] = {}
        self.detector: Detector | None = None
        self.running = True
        self.complete = False  # every frame that decodes has its result
        self._reached = -1

    def run(self) -> Generator[Progress, None, None]:
        try:
            with Video(self.source) as video:
                self.detector = Detector(self.model, threshold=0)
                began, reported = time.monotonic(), 0.0
                for frame in self.detector.detect_video(video, self.track):
                    self.results[frame.number], self._reached = frame.boxes, frame.number
                    now = time.monotonic()
                    if now - reported >= REPORT_SECONDS:
                        reported, rate = now, len(self.results) / max(now - began, 1e-6)
                        yield Progress(f"Detecting at {rate:.0f} frames a second", frame.number + 1, len(video))
            self.complete = True
        except BadFile:
            self.complete = bool(self.results)
            raise
        finally:
            self.running = False

    def is_near(self, number: int) -> bool:
        return self.running and self._reached < number and (number <= self._reached + NEAR_FRAMES or not self.detector)

    def boxes_for(self, number: int, pixels: np.ndarray) -> Boxes | None:
        """A frame that the pass has not reached is looked at alone, without tracking."""
        if number in self.results:
            return self.results[number]
        return self.detector.find(pixels) if self.detector else None
