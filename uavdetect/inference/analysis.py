"""One model's pass over one video or folder. A finished pass is cached, so it is never made twice."""

import os
import time
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from uavdetect.boxes import Boxes
from uavdetect.cache import cache_folder, cache_key, keep_newest
from uavdetect.errors import Refusal
from uavdetect.files import content_digest, replacing
from uavdetect.inference.detector import Detector
from uavdetect.inference.model import open_model
from uavdetect.inference.results import Results
from uavdetect.inference.settings import Device
from uavdetect.progress import Progress
from uavdetect.rows import SMALL_ROW
from uavdetect.video.reader import Video
from uavdetect.video.reel import Reel, open_reel

REPORT_SECONDS = 0.1
NEAR_FRAMES = 60  # playing waits for results that are this close, instead of computing them twice
CACHED_PASSES = 2000


class Analyst:
    """A model that is prepared only once something is not in the cache."""

    def __init__(self, model: Path, device: Device = "auto") -> None:
        self.model, self._device = open_model(model), device
        self.digest = self.model.digest()
        self.detector: Detector | None = None

    def prepared(self) -> Detector:
        if not self.detector:
            self.detector = Detector(self.model.path, 0, self._device)
            self.model = self.detector.model
            self.digest = self.model.digest()  # a run may have replaced the file meanwhile
        return self.detector


class Analysis:
    """Other threads may read it while `run` goes on."""

    def __init__(self, model: Path | Analyst, source: Path, track: bool = True) -> None:
        self.model, self.source, self.track = model, source, track
        self.analyst: Analyst | None = None
        self.results = Results([])
        self.running, self.is_trained_on = True, False
        self.complete = False  # every frame that decodes has its result

    def run(self, numbers: range | None = None) -> Generator[Progress, None, None]:
        """`numbers` is a stretch of a video."""
        try:
            self.analyst = analyst = self.model if isinstance(self.model, Analyst) else Analyst(self.model)
            self.results = Results(analyst.model.info.classes)
            with closing(open_reel(self.source)) as reel:
                numbers = range(len(reel))[numbers.start : numbers.stop] if numbers else range(len(reel))
                key = self._source_digest(reel), self.track, numbers
                self.is_trained_on = key[0] in analyst.model.info.footage
                if not self._load(cache_key(analyst.digest, *key), numbers):
                    yield from self._detect(analyst.prepared(), reel, numbers)
                    self._store(cache_key(analyst.digest, *key))
            self.complete = True
        except Refusal:
            self.complete = self.results.reached >= 0
            raise
        finally:
            self.running = False

    def is_near(self, number: int) -> bool:
        ahead = number - self.results.reached
        return self.running and ahead > 0 and (ahead <= NEAR_FRAMES or self.results.reached < 0)

    def boxes_for(self, number: int, pixels: np.ndarray) -> Boxes | None:
        """A frame that the pass has not reached is looked at alone, without tracking."""
        if number in self.results:
            return self.results[number]
        return (
            self.analyst.detector.find(np.ascontiguousarray(pixels)) if self.analyst and self.analyst.detector else None
        )

    def _detect(self, detector: Detector, reel: Reel, numbers: range) -> Generator[Progress, None, None]:
        self.results = Results(detector.info.classes)
        is_video = isinstance(reel, Video)
        frames = detector.detect_video(reel, self.track, numbers) if is_video else detector.detect_pictures(reel.paths)  # type: ignore[arg-type, union-attr]
        began, reported = time.monotonic(), 0.0
        with closing(frames):
            for done, frame in enumerate(frames, 1):
                self.results.add(frame.number, reel.times[frame.number], frame.boxes)
                if (now := time.monotonic()) - reported >= REPORT_SECONDS:
                    reported, rate = now, done / max(now - began, 1e-6)
                    yield Progress(f"Detecting at {rate:.0f} frames a second", done, len(numbers))

    @staticmethod
    def _source_digest(reel: Reel) -> str:
        if isinstance(reel, Video):
            return content_digest(reel.path)
        return cache_key([(path.name, (stat := path.stat()).st_size, stat.st_mtime_ns) for path in reel.paths])

    def _load(self, key: str, numbers: range) -> bool:
        with suppress(OSError, ValueError, EOFError):
            rows = np.load(path := cache_folder("results") / f"{key}.npy")
            if rows.dtype == SMALL_ROW:
                self.results.rows, self.results.reached = rows, numbers.stop - 1
                os.utime(path)
                return True
        return False

    def _store(self, key: str) -> None:
        with suppress(OSError):  # on a full disk the results still stand
            folder = cache_folder("results")
            with replacing(folder / f"{key}.npy", durable=False) as scratch, scratch.open("wb") as file:
                np.save(file, self.results.rows)
            keep_newest(folder, CACHED_PASSES)
