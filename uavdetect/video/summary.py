"""What a list of clips shows of each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uavdetect.boxes import Size
from uavdetect.pictures import resized, scaled_size
from uavdetect.video.reader import Video

THUMBNAIL_SIDE = 192


@dataclass(frozen=True)
class Summary:
    size: Size
    duration: float
    rate: float
    times: np.ndarray  # of each frame
    thumbnail: np.ndarray  # RGB
    cut_short: str | None


def summarise(path: Path) -> Summary:
    with Video(path) as video:
        thumbnail = resized(video.frame(0).pixels(), scaled_size(video.size, THUMBNAIL_SIDE / max(video.size)))
        return Summary(video.size, video.duration, video.rate, video.times, thumbnail, video.cut_short)
