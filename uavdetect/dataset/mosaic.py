"""Mosaic augmentation: four pictures, each scaled, flipped and recoloured, in one square."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import cv2
import numpy as np

from uavdetect.boxes import areas, centres, clip, ordered, sides
from uavdetect.dataset.batches import Batch, BatchMaker, Drawn, stack
from uavdetect.dataset.samples import Sample
from uavdetect.pictures import resized, scaled_size

PADDING_GREY = 114
SCALE_RANGE = (0.7, 1.45)
ON_TARGET_CHANCE = 0.7  # a random quarter of a sky rarely holds the target
MIN_VISIBLE_SHARE = 0.3
PLACES = 4  # a patch that is not on a target shows the busiest of so many places
SMALL_CROP_SHARE = 0.6  # of the long side that detection sees


class Mosaics(BatchMaker):
    pixel_format = "rgb24"

    def pixels_a_use(self) -> int:
        return 3 * self.side**2

    def make(self, size: int, step: int, seed: int) -> Batch:
        rng = np.random.default_rng([seed, step])
        drawn = iter(self.draw((4 if self.mosaic else 1) * size, step, rng))
        pictures, targets = zip(*(self._mosaic(drawn, rng) for _ in range(size)), strict=True)
        if self.mosaic and size % 4 == 0 and self._is_small_crop:
            pictures, targets = zip(
                *(_joined(pictures[n : n + 4], targets[n : n + 4]) for n in range(0, size, 4)), strict=True
            )
        return stack(list(pictures), list(targets))

    @cached_property
    def _is_small_crop(self) -> bool:
        long_sides = [max(sample.size) * self.scale_for(sample.size) for sample in self.samples]
        return self.side <= SMALL_CROP_SHARE * float(np.median(long_sides))

    def _mosaic(self, drawn: Iterator[Drawn], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        side = self.side
        canvas = np.full((side, side, 3), PADDING_GREY, np.uint8)
        x, y = (rng.uniform(0.3, 0.7, 2) * side).astype(int)
        targets = []
        quarters = (0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)
        for left, top, right, bottom in quarters if self.mosaic else [(0, 0, side, side)]:
            patch, rows = self._patch(*next(drawn), np.array([right - left, bottom - top]), rng)
            canvas[top : top + patch.shape[0], left : left + patch.shape[1]] = patch
            targets.append(rows + np.array([0, left, top, left, top]))
        return canvas, np.concatenate(targets)

    def _patch(
        self, sample: Sample, pixels: np.ndarray, room: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Cut at most `room` (width, height) from the picture, near the scale that detection will use."""
        scale = self.scale_for(sample.size) * np.exp(rng.uniform(*np.log(SCALE_RANGE)))
        size = np.array(scaled_size(sample.size, scale))
        corners = sample.boxes.xyxy * np.tile(size / sample.size, 2)
        room = np.minimum(room, size)
        if len(corners) and rng.random() < ON_TARGET_CHANCE:
            origin = centres(corners)[rng.integers(len(corners))] - rng.uniform(0.1, 0.9, 2) * room
        else:
            places = rng.random((PLACES, 2)) * (size - room)
            origin = max(places, key=lambda place: _busyness(pixels, place / scale, room / scale))
        left, top = np.clip(origin, 0, size - room).astype(int)
        # Only the part that is used is resized: at full resolution it is a small share of the picture.
        x0, y0 = first = (np.array([left, top]) * sample.size / size).astype(int)
        x1, y1 = last = np.minimum(first + np.maximum(room * sample.size / size, 1).round().astype(int), sample.size)
        patch = resized(pixels[y0:y1, x0:x1], (int(room[0]), int(room[1])))
        corners = (sample.boxes.xyxy - np.tile(first, 2)) * np.tile(room / (last - first), 2)
        if rng.random() < 0.5:
            patch = cv2.flip(patch, 1)
            corners = ordered(corners * (-1, 1, -1, 1) + (room[0], 0, room[0], 0))
        visible = clip(corners, (room[0], room[1]))
        kept = (areas(visible) >= MIN_VISIBLE_SHARE * areas(corners)) & (sides(visible) > 0).all(axis=1)
        return _recoloured(patch, rng), np.column_stack([self.class_column(sample), visible])[kept]


def _joined(pictures: Sequence[np.ndarray], targets: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Four inputs as one, at the same cost.

    In a small input every deep cell lies near the padding. A network that knows nothing else raises false alarms in
    the middle of a whole picture.
    """
    corners = len(pictures[0]) * np.array([[0, x, y, x, y] for y in (0, 1) for x in (0, 1)])
    picture = np.vstack([np.hstack(pictures[:2]), np.hstack(pictures[2:])])
    return picture, np.concatenate([rows + corner for rows, corner in zip(targets, corners, strict=True)])


def _busyness(pixels: np.ndarray, origin: np.ndarray, room: np.ndarray) -> float:
    (left, top), (right, bottom) = origin.astype(int), (origin + room).astype(int) + 1
    step = 1 + (right - left) // 32
    return float(pixels[top:bottom:step, left:right:step, 1].std())


def _recoloured(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Change saturation, white balance, contrast and brightness in one affine step."""
    saturation, gain = rng.uniform(0.3, 1.5), rng.uniform(0.65, 1.3)
    mix = (saturation * np.eye(3) + (1 - saturation) / 3) * gain * rng.uniform(0.93, 1.07, (3, 1))
    return cv2.transform(rgb, np.column_stack([mix, np.full(3, (1 - gain) * 128 + rng.uniform(-30, 30))]))
