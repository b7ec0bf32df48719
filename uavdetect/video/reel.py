"""Footage that can be sought in: a video, or pictures shown one after another."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uavdetect.names import is_picture
from uavdetect.pictures import PixelFormat, pictures_in, read_picture
from uavdetect.video.reader import Video

PICTURES_A_SECOND = 5.0


@dataclass(frozen=True)
class Still:
    path: Path

    def pixels(self, pixel_format: PixelFormat = "rgb24") -> np.ndarray:
        return read_picture(self.path, pixel_format)


class Slides:
    def __init__(self, path: Path) -> None:
        self.path, self.paths = path, pictures_in(path)
        self.times = np.arange(len(self.paths)) / PICTURES_A_SECOND
        self.duration = len(self.paths) / PICTURES_A_SECOND

    def __len__(self) -> int:
        return len(self.paths)

    def frame(self, number: int) -> Still:
        return Still(self.paths[number])

    def close(self) -> None:
        pass


Reel = Video | Slides


def open_reel(path: Path) -> Reel:
    return Slides(path) if path.is_dir() or is_picture(path) else Video(path)
