"""The Python API's front door: a model, ready to run on videos and pictures."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from uavdetect.boxes import Boxes
from uavdetect.errors import USER_ERRORS, BadFile, Refusal, describe
from uavdetect.inference.runtimes import open_runtime
from uavdetect.inference.settings import DEFAULT_THRESHOLD, Device
from uavdetect.inference.tracking import Tracker
from uavdetect.models.finder import Sightings
from uavdetect.models.info import STARTER, find_model_file, read_info
from uavdetect.models.table import MODELS
from uavdetect.pictures import is_picture, pictures_in, read_picture
from uavdetect.threads import core_count, map_ahead

if TYPE_CHECKING:
    from uavdetect.video.frame import Frame
    from uavdetect.video.reader import Video

MAX_WORKERS = 8


@dataclass(frozen=True)
class DetectedFrame:
    number: int
    time: float  # seconds; 0 for a picture
    boxes: Boxes
    pixels: Callable[[], np.ndarray] = field(repr=False)  # gives the upright RGB picture
    name: str | None = None  # of a picture's file


class Detector:
    """`model` is a model file or a run folder, by default the starter. `threshold` only filters what is given out."""

    def __init__(
        self, model: str | PathLike[str] = STARTER, threshold: float = DEFAULT_THRESHOLD, device: Device = "auto"
    ) -> None:
        self.path = find_model_file(Path(model))
        self.info, self.threshold = read_info(self.path), threshold
        if self.info.architecture not in MODELS:
            raise BadFile(self.path, f"is a {self.info.architecture!r}, which this release does not know")
        spec = MODELS[self.info.architecture]
        self._finder = spec.finder(self.info, open_runtime(self.path, device, spec.family.exports))
        self._workers = min(core_count(), MAX_WORKERS)

    def detect(self, source: str | PathLike[str], track: bool = True) -> Generator[DetectedFrame, None, None]:
        """Yield every frame of a video, a picture, or a folder of pictures. Only video is tracked.

        Damage raises `Refusal`, after whatever could be read.
        """
        path = Path(source)
        if path.is_dir() or is_picture(path):
            yield from self.detect_pictures(pictures_in(path))
        else:
            from uavdetect.video.reader import Video  # pictures need no video library

            with Video(path) as video:
                yield from self.detect_video(video, track)

    def find(self, rgb: np.ndarray) -> Boxes:
        """Detect in one (H, W, 3) uint8 picture."""
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
            raise Refusal(f"A picture must be (height, width, 3) uint8, not {rgb.shape} {rgb.dtype}.")
        pixels = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) if self._finder.pixel_format == "gray" else rgb
        return self._filtered(self._finder.find(pixels))

    def detect_video(
        self, video: Video, track: bool = True, numbers: range | None = None
    ) -> Generator[DetectedFrame, None, None]:
        """Decoding, the scans of several frames, and tracking all overlap. `numbers` is a stretch of the clip."""
        finder, classes = self._finder, self.info.classes
        interval = finder.scan_interval if track else 1

        def scan(frame: Frame) -> tuple[Frame, np.ndarray, Sightings | None]:
            pixels = frame.pixels(finder.pixel_format)
            if not track:
                return frame, pixels, finder.sight(pixels)
            return frame, pixels, None if frame.number % interval else finder.scan(pixels, frame.number)

        tracker = Tracker(video.size, len(classes))
        with closing(map_ahead(scan, video.frames(numbers), self._workers, self._workers * interval + 2)) as scans:
            for frame, pixels, scanned in scans:
                if track or scanned is None:
                    seen = finder.follow(pixels, scanned, tracker.expected(), frame.number)
                    settled, tracks = tracker.update(seen, scanned=scanned is not None)
                    boxes = settled.boxes(classes, tracks)
                else:
                    boxes = scanned.boxes(classes)
                yield DetectedFrame(frame.number, frame.time, self._filtered(boxes), frame.pixels)

    def detect_pictures(self, paths: Iterable[Path]) -> Generator[DetectedFrame, None, None]:
        def look(numbered: tuple[int, Path]) -> DetectedFrame | str:
            number, path = numbered
            try:
                boxes = self._finder.find(read_picture(path, self._finder.pixel_format))
            except USER_ERRORS as error:
                return describe(error)
            return DetectedFrame(number, 0.0, self._filtered(boxes), partial(read_picture, path), path.name)

        problems = []
        with closing(map_ahead(look, enumerate(paths), self._workers, self._workers + 2)) as results:
            for result in results:
                if isinstance(result, str):
                    problems.append(result)
                else:
                    yield result
        if problems:
            raise Refusal("\n".join(problems))

    def _filtered(self, boxes: Boxes) -> Boxes:
        return boxes[boxes.scores >= self.threshold]
