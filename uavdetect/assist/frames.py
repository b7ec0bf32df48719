"""Frames in either direction, from a video or from consecutive pictures."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from uavdetect.boxes import Size
from uavdetect.errors import BadFile
from uavdetect.pictures import PixelFormat, picture_size, pictures_in, read_picture, resized
from uavdetect.threads import map_ahead
from uavdetect.video.reader import Video

if TYPE_CHECKING:  # following a video needs no label reader
    from uavdetect.project.sequences import Sequence

REWIND_BYTES = 256 << 20  # of decoded frames, held to be given out backwards


class Frames(AbstractContextManager, ABC):
    size: Size
    numbers: range | list[int]  # of the frames that there are, rising

    @abstractmethod
    def pixels(self, numbers: list[int], pixel_format: PixelFormat = "gray") -> Iterator[tuple[int, np.ndarray]]:
        """`numbers` rise or fall."""

    def time(self, number: int) -> float:
        return 0.0

    def between(self, first: int, last: int) -> list[int]:
        """From `first` to `last` in that order, with both."""
        low, high = (bisect_left(self.numbers, number) for number in sorted((first, last)))
        return list(self.numbers[low : high + 1])[:: 1 if first <= last else -1]

    def __exit__(self, *_: object) -> None:
        pass


class VideoFrames(Frames):
    def __init__(self, path: Path) -> None:
        self.video = Video(path)
        self.size, self.numbers = self.video.size, range(len(self.video))

    def pixels(self, numbers: list[int], pixel_format: PixelFormat = "gray") -> Iterator[tuple[int, np.ndarray]]:
        # Backwards, stretches are decoded forwards. The first are short, since the target may soon be lost.
        longest = max(1, REWIND_BYTES // (3 * self.size[0] * self.size[1] // 2)) if numbers[0] > numbers[-1] else 1
        start, length = 0, min(32, longest)
        while start < len(numbers):
            stretch = [self.video.frame(number) for number in sorted(numbers[start : start + length])]
            yield from ((frame.number, frame.pixels(pixel_format)) for frame in reversed(stretch))
            start, length = start + length, min(4 * length, longest)

    def time(self, number: int) -> float:
        return float(self.video.times[number])

    def __exit__(self, *_: object) -> None:
        self.video.close()


class PictureFrames(Frames):
    def __init__(self, paths: Mapping[int, str | Path], like: int | None = None) -> None:
        """All are given at the size of frame `like`."""
        self._paths, self.numbers = paths, sorted(paths)
        self.size = picture_size(Path(paths[like if like is not None and like in paths else self.numbers[0]]))

    def pixels(self, numbers: list[int], pixel_format: PixelFormat = "gray") -> Iterator[tuple[int, np.ndarray]]:
        def read(number: int) -> tuple[int, np.ndarray]:
            return number, resized(read_picture(Path(self._paths[number]), pixel_format), self.size)

        return map_ahead(read, numbers, workers=1, ahead=3)


def open_frames(path: Path) -> Frames:
    """A video, or a folder of consecutive pictures."""
    return PictureFrames(dict(enumerate(pictures_in(path)))) if path.is_dir() else VideoFrames(path)


def source_video(sequence: Sequence) -> Path | None:
    """The clip's video, if it is still where it was and still the same."""
    return sequence.video if sequence.clip and sequence.video and sequence.clip.is_at(sequence.video) else None


def frames_of(sequence: Sequence, like: int) -> Frames:
    """Without its video, a clip is followed through the extracted pictures alone."""
    if path := source_video(sequence):
        frames = VideoFrames(path)
        if max(sequence.pictures) < len(frames.numbers):
            return frames
        frames.__exit__()
        raise BadFile(path, f"has no frame {max(sequence.pictures)}, though the project holds a picture of that name")
    return PictureFrames({number: picture.file for number, picture in sequence.pictures.items()}, like)
