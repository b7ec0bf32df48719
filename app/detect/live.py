"""A live source on its way to the screen. One frame waits at most, however slow the window is."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QImage

from app.canvas.view import Prepared, prepare
from app.detect.event_list import MAX_CROPS, thumbnail
from uavdetect.boxes import Boxes
from uavdetect.inference.analysis import Analyst
from uavdetect.inference.detector import DetectedFrame
from uavdetect.inference.results import Results
from uavdetect.video.address import Address

MAX_ROWS = 200_000
MAX_NEW_CROPS = 8  # a frame


@dataclass(frozen=True)
class LiveFrame:
    number: int
    time: float
    picture: Prepared
    boxes: Boxes


class Live:
    def __init__(self, model: Path, address: Address, track: bool, room: QSize) -> None:
        self._model, self.source, self._track, self.room = model, address, track, room
        self.analyst: Analyst | None = None
        self.results, self.began = Results([]), datetime.now()
        self.newest: LiveFrame | None = None
        self.announced = False  # the window clears it as it takes the newest frame
        self._bests: dict[int, float] = {}  # by track

    def run(self) -> Generator[str | tuple[int, int, QImage] | None, None, None]:
        """Yield None for a frame, text for the lack of one, and a track's number, frame and crop when it looks best."""
        self.analyst = Analyst(self._model)
        detector = self.analyst.prepared()
        self.results, self.began = Results(detector.info.classes, MAX_ROWS), datetime.now()
        with closing(detector.detect_live(self.source, self._track)) as frames:
            for frame in frames:
                if not isinstance(frame, DetectedFrame):
                    yield frame.reason
                    continue
                rgb, boxes = frame.pixels(), frame.boxes
                self.results.add(frame.number, frame.time, boxes)
                self.newest = LiveFrame(frame.number, frame.time, prepare(rgb[..., ::-1], self.room), boxes)
                for track, score, xyxy in list(zip(boxes.tracks.tolist(), boxes.scores, boxes.xyxy, strict=True))[
                    :MAX_NEW_CROPS
                ]:
                    if track and score > self._bests.get(track, 0):
                        self._bests[track] = score
                        yield track, frame.number, thumbnail(rgb, xyxy)
                if len(self._bests) > MAX_CROPS:
                    self._bests = {track: self._bests.get(track, 0) for track in boxes.tracks.tolist()}
                if not self.announced:
                    self.announced = True
                    yield None
