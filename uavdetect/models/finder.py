"""The detector contract: one or more exported networks, and a little NumPy round them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from uavdetect.boxes import NO_TRACK, Boxes
from uavdetect.models.info import ModelInfo
from uavdetect.pictures import PixelFormat

MIN_SCORE = 0.01  # nothing fainter is reported, whatever the threshold
RUNNER_UP_WEIGHT = 0.49  # a runner-up has a chance of at most a half, so it scores under the default threshold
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

    def __getitem__(self, rows: Any) -> Sightings:
        return Sightings(self.xyxy[rows], self.presence[rows], self.kinds[rows])

    def joined(self, others: Sightings) -> Sightings:
        return Sightings(*map(np.concatenate, zip(vars(self).values(), vars(others).values(), strict=True)))

    def boxes(self, classes: Sequence[str], tracks: np.ndarray | int = NO_TRACK) -> Boxes:
        """Give each target a box of its likeliest class, and faint ones for its other classes. Best first.

        A low threshold therefore also finds a drone that looked more like a bird, while the default one shows each
        target once. The root keeps a sure target of unsure class above a doubtful target.
        """
        likeliest = self.kinds.argmax(axis=1)[:, None] == np.arange(len(classes))
        table = self.presence[:, None] * np.where(likeliest, np.sqrt(self.kinds), RUNNER_UP_WEIGHT * self.kinds)
        best = np.argsort(-table, axis=None, kind="stable")[: min(np.count_nonzero(table >= MIN_SCORE), MAX_BOXES)]
        rows, kinds = np.divmod(best, len(classes))
        numbers = np.broadcast_to(tracks, len(self))[rows]
        return Boxes.of(self.xyxy[rows], [classes[kind] for kind in kinds], table[rows, kinds], numbers)


class Finder(ABC):
    pixel_format: PixelFormat
    scan_interval = 1  # on tracked video, the whole picture is scanned every so many frames

    def __init__(self, info: ModelInfo, runtime: Runtime) -> None:
        self.info, self.runtime = info, runtime

    @abstractmethod
    def scan(self, pixels: np.ndarray, number: int = 0) -> Sightings:
        """Look at the whole of frame `number`. It keeps no state, so frames are scanned in parallel."""

    def follow(self, pixels: np.ndarray, scanned: Sightings | None, expected: np.ndarray, number: int) -> Sightings:
        """Add to a frame's scan, or stand in for it, by looking only at the boxes where tracks expect targets."""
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
