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
from uavdetect.errors import USER_ERRORS, Refusal, describe
from uavdetect.inference.model import open_model
from uavdetect.inference.settings import Device
from uavdetect.inference.tracking import Tracker
from uavdetect.models.finder import Sightings
from uavdetect.models.info import STARTER
from uavdetect.names import is_picture
from uavdetect.pictures import pictures_in, read_picture
from uavdetect.threads import core_count, map_ahead
from uavdetect.video.address import Address

if TYPE_CHECKING:
    from uavdetect.video.frame import Frame
    from uavdetect.video.live import NoSignal
    from uavdetect.video.reader import Video

MAX_WORKERS = 8
MAX_LIVE_GAP = 2.0  # seconds; no track lasts through a longer loss of signal


@dataclass(frozen=True)
class DetectedFrame:
    number: int
    time: float  # seconds; 0 for a picture
    boxes: Boxes
    pixels: Callable[[], np.ndarray] = field(repr=False)  # gives the upright RGB picture
    name: str | None = None  # of a picture's file


class Detector:
    """`model` is a model file, a run folder or an export, by default the starter.

    `threshold` only filters what is given out. By default it is the one stored with the model, or else 0.25.
    """

    def __init__(
        self, model: str | PathLike[str] = STARTER, threshold: float | None = None, device: Device = "auto"
    ) -> None:
        self.model = open_model(Path(model))
        self.path, self.info = self.model.path, self.model.info
        self.threshold = self.model.threshold if threshold is None else threshold
        self._finder = self.model.finder(device)
        self._workers = min(core_count(), MAX_WORKERS)

    def detect(self, source: str | PathLike[str], track: bool = True) -> Generator[DetectedFrame, None, None]:
        """Yield every frame of a video, a picture, or a folder of pictures. Pictures are not tracked.

        Damage raises `Refusal`, after whatever could be read. A stream or `camera:0` gives its newest frames for ever.
        """
        path = Path(source)
        if address := Address.parse(source):
            with closing(self.detect_live(address, track)) as news:
                yield from (each for each in news if isinstance(each, DetectedFrame))
        elif path.is_dir() or is_picture(path):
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
        interval = self._finder.scan_interval if track else 1
        tracker = Tracker(video.size, len(self.info.classes)) if track else None
        scans = map_ahead(
            lambda frame: (frame, self._scan(frame, frame.number, track)),
            video.frames(numbers),
            self._workers,
            self._workers * interval + 2,
        )
        with closing(scans):
            for frame, (pixels, scanned) in scans:
                yield self._settle(frame, frame.number, pixels, scanned, tracker)

    def detect_live(self, address: Address, track: bool = True) -> Generator[DetectedFrame | NoSignal, None, None]:
        """Nothing is read ahead, since that would be lag."""
        from uavdetect.video.live import NoSignal, live_frames

        tracker, turn, last = Tracker((0, 0), len(self.info.classes)), 0, 0.0
        with closing(live_frames(address)) as frames:
            for frame in frames:
                if isinstance(frame, NoSignal):
                    yield frame
                    continue
                if frame.stored_size != tracker.size or frame.time - last > MAX_LIVE_GAP:
                    tracker.start_again(frame.stored_size)
                yield self._settle(frame, turn, *self._scan(frame, turn, track), tracker if track else None)
                turn, last = turn + 1, frame.time

    def _scan(self, frame: Frame, turn: int, track: bool) -> tuple[np.ndarray, Sightings | None]:
        finder = self._finder
        pixels = frame.pixels(finder.pixel_format)
        if not track:
            return pixels, finder.sight(pixels)
        return pixels, None if turn % finder.scan_interval else finder.scan(pixels, turn)

    def _settle(
        self, frame: Frame, turn: int, pixels: np.ndarray, scanned: Sightings | None, tracker: Tracker | None
    ) -> DetectedFrame:
        if tracker:
            seen = self._finder.follow(pixels, scanned, tracker.expected(), turn)
            settled, tracks = tracker.update(seen, scanned=scanned is not None)
            boxes = settled.boxes(self.info.classes, tracks)
        else:
            assert scanned is not None
            boxes = scanned.boxes(self.info.classes)
        return DetectedFrame(frame.number, frame.time, self._filtered(boxes), frame.pixels)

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
