"""The detector contract: one or more exported networks, and a little NumPy round them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from uavdetect.boxes import NO_TRACK, Boxes, Size
from uavdetect.models.info import ModelInfo
from uavdetect.pictures import PixelFormat

MIN_SCORE = 0.01  # nothing fainter is reported, whatever the threshold
MAX_BOXES = 500  # a picture


class Runtime(Protocol):
    def run(self, network: str, *inputs: np.ndarray) -> np.ndarray:
        """Run one of a model's networks. Any thread may call this."""


@dataclass(frozen=True)
class Sightings:
    """Targets whose class is still open, so that a track can settle it."""

    xyxy: np.ndarray  # (N, 4)
    presence: np.ndarray  # (N,) chance that a target is there
    kinds: np.ndarray  # (N, classes) chance of each class, if one is

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: np.ndarray | list[int] | slice) -> Sightings:
        return Sightings(self.xyxy[rows], self.presence[rows], self.kinds[rows])

    def boxes(self, classes: Sequence[str], tracks: np.ndarray | int = NO_TRACK) -> Boxes:
        """Give each its likeliest class, best first."""
        scores = self.presence * self.kinds.max(axis=1)
        boxes = Boxes.of(self.xyxy, [classes[kind] for kind in self.kinds.argmax(axis=1)], scores, tracks)
        return boxes[np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= MIN_SCORE)]]


class Finder(ABC):
    pixel_format: PixelFormat

    def __init__(self, info: ModelInfo, runtime: Runtime) -> None:
        self.info, self.runtime = info, runtime

    @abstractmethod
    def scan(self, pixels: np.ndarray) -> Sightings:
        """Look at one whole picture. It keeps no state, so frames are scanned in parallel."""

    def scan_interval(self, size: Size) -> int:
        """On tracked video, every how many frames the whole picture is scanned."""
        return 1

    def confirm(self, pixels: np.ndarray, scanned: Sightings | None, expected: np.ndarray, number: int) -> Sightings:
        """A cascade's closer look at what the scan of frame `number` found, and at the boxes that tracks expect."""
        assert scanned is not None
        return scanned

    def sight(self, pixels: np.ndarray) -> Sightings:
        """Look at a picture that has no neighbours."""
        return self.scan(pixels)

    def find(self, pixels: np.ndarray) -> Boxes:
        return self.sight(pixels).boxes(self.info.classes)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the last axis."""
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)
