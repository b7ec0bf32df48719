"""Small grey tiles at full resolution, round targets and round clutter."""

import cv2
import numpy as np

from uavdetect.boxes import around, centres, intersections, sides
from uavdetect.dataset.batches import IGNORED, Batch, BatchMaker, Drawn, stack
from uavdetect.dataset.samples import Sample

TILE = 112
MAX_TARGET_SIDE = 64  # a longer target is shrunk to fit
COARSE_SCALE = 0.5  # a tile below this scale stands for a coarse level of the pyramid
MIN_COARSE_SIDE = 14
MIN_ZOOM = 0.82
POSED_CHANCE, MIN_POSED_SIDE = 0.2, 16
MAX_PLACES, PLACE_SIDE = 12, 80
CLUTTER_SHARE = 0.35
OVERLAY_CHANCE = 0.3
NOISE_SIDE = 512
TILE_BOX = np.array([[0.0, 0.0, TILE, TILE]])


class Tiles(BatchMaker):
    pixel_format = "gray"
    _noise = np.random.default_rng(0).standard_normal((NOISE_SIDE, NOISE_SIDE), np.float32)

    def pixels_a_use(self) -> int:
        return 35_000

    def make(self, size: int, step: int, seed: int) -> Batch:
        """Adds "scales", (B,) tile pixels a picture pixel, and "posed", (B,) bool.

        A posed tile shows a near target shrunk to pass for a distant one. Its class holds, but not its box, which
        would have been drawn differently.
        """
        rng = np.random.default_rng([seed, step])
        tiles, targets = [], []
        scales, posed = np.ones(size, np.float32), np.zeros(size, bool)
        drawn = self.draw(size, step, rng)
        for index, (sample, pixels) in enumerate(drawn):
            if len(sample.boxes) and rng.random() > CLUTTER_SHARE:
                middle, scale, posed[index] = _round_target(sample.boxes.xyxy, rng)
            else:
                sample, pixels, middle = _busy_place(drawn, rng)
                scale, posed[index] = _clutter_scale(rng)
            tile, corners = _cut(pixels, sample.boxes.xyxy, middle, scale, rng)
            if not posed[index] and scale < MIN_ZOOM:
                scales[index] = scale
            rows = np.column_stack([self.class_column(sample), corners])
            side, seen = sides(corners).max(axis=1), intersections(corners, TILE_BOX)[:, 0] > 0
            if scale < MIN_ZOOM:
                rows[side < MIN_COARSE_SIDE, 0] = IGNORED
            if scales[index] < COARSE_SCALE:  # what is small here, a finer level must find
                seen &= side > 0.75 * MIN_COARSE_SIDE
            tiles.append(tile if seen.any() else _turned(tile, rng))
            targets.append(rows[seen])
        backgrounds = [tile for tile, rows in zip(tiles, targets, strict=True) if not len(rows)]
        batch = stack([self._degraded(tile, backgrounds, rng) for tile in tiles], targets)
        return batch | {"scales": scales, "posed": posed}

    def _degraded(self, tile: np.ndarray, backgrounds: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        """Change all that tells one recording from another: focus, contrast, noise and what lies behind."""
        grey: np.ndarray = tile.astype(np.float32)
        mean = float(cv2.mean(tile)[0])
        grey -= mean
        if rng.random() < 0.3:
            blurred = cv2.GaussianBlur(grey, (5, 5), rng.uniform(0.5, 1.0))
            sharpening = rng.uniform(-1, 0.8)  # -1 is the blur itself
            grey = cv2.addWeighted(grey, 1 + sharpening, blurred, -sharpening, 0)
        grey *= np.exp(rng.uniform(-0.45, 0.35)) * (-1 if rng.random() < 0.03 else 1)
        # What is added stays below the tile's own strongest detail, or it would bury a faint target.
        detail = _detail(grey)
        if backgrounds and rng.random() < OVERLAY_CHANCE:
            other = backgrounds[rng.integers(len(backgrounds))].astype(np.float32)
            other -= cv2.mean(other)[0]
            grey += other * min(1.0, rng.uniform(0.15, 0.7) * detail / (_detail(other) + 1e-3))
        if rng.random() < 0.3:
            top, left = rng.integers(NOISE_SIDE - TILE, size=2)
            grey += self._noise[top : top + TILE, left : left + TILE] * min(3, 0.3 + detail / 10) * rng.random()
        grey += np.clip(mean + rng.uniform(-40, 40), 40, 215) + 0.5
        return np.clip(grey, 0, 255, out=grey).astype(np.uint8)


def _turned(tile: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Clutter is still clutter on its side, or in negative."""
    tile = np.ascontiguousarray(np.rot90(tile, int(rng.integers(1, 4)))) if rng.random() < 0.25 else tile
    return 255 - tile if rng.random() < 0.15 else tile


def _detail(grey: np.ndarray) -> float:
    return cv2.norm(grey, cv2.blur(grey, (13, 13)), cv2.NORM_INF)


def _zoom(rng: np.random.Generator) -> float:
    """Sometimes exactly 1, since detection sees pixels that were never resampled."""
    return 1.0 if rng.random() < 0.25 else MIN_ZOOM ** rng.uniform(-1, 1)


def _round_target(xyxy: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float, bool]:
    """Return a tile's middle in the picture, its scale, and whether it is posed."""
    box = xyxy[rng.integers(len(xyxy))]
    side, scale = sides(box).max(), _zoom(rng)
    large = side * scale > MAX_TARGET_SIDE
    posed = side > 2 * MIN_POSED_SIDE and rng.random() < POSED_CHANCE * (2 if large else 1)
    if posed:
        scale = np.exp(rng.uniform(np.log(MIN_POSED_SIDE), np.log(min(0.75 * side, MAX_TARGET_SIDE)))) / side
    elif large and rng.random() < 0.1:  # a part of it, as the finer level will see it
        return rng.uniform(box[:2], box[2:]), scale, False
    elif large:
        scale = MAX_TARGET_SIDE * 2 ** (-2 * rng.random() ** 2) / side
    slack = max(4.0, TILE / 2 - 0.7 * max(side * scale, MAX_TARGET_SIDE / 2))
    return centres(box) + rng.uniform(-slack, slack, 2) / scale, scale, posed


def _busy_place(drawn: list[Drawn], rng: np.random.Generator) -> tuple[Sample, np.ndarray, np.ndarray]:
    """Return the picture and the middle of the busiest of a few random places: most places are plain sky."""
    choices = []
    for choice, *where in rng.random((rng.integers(1, MAX_PLACES + 1), 3)).tolist():
        sample, pixels = drawn[int(choice * len(drawn))]
        left, top = (int(share * max(0, length - PLACE_SIDE)) for share, length in zip(where, sample.size, strict=True))
        patch = pixels[top : top + PLACE_SIDE, left : left + PLACE_SIDE]
        busyness = cv2.norm(patch[2:, 2:], patch[:-2, :-2]) if min(patch.shape) > 2 else 0
        choices.append((busyness, sample, pixels, (left + patch.shape[1] / 2, top + patch.shape[0] / 2)))
    _, sample, pixels, middle = max(choices, key=lambda choice: choice[0])
    return sample, pixels, np.array(middle)


def _clutter_scale(rng: np.random.Generator) -> tuple[float, bool]:
    """Return a scale, and whether the tile is posed: a few scenes at many scales stand in for many scenes."""
    if rng.random() < 0.3:
        return 2 ** rng.uniform(-1.5, 0.8), True
    return _zoom(rng) * rng.choice([1, 1 / 4, 1 / 16], p=[0.72, 0.24, 0.04]), False


def _cut(
    pixels: np.ndarray, xyxy: np.ndarray, middle: np.ndarray, scale: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the tile, perhaps mirrored and tilted, and the boxes in its pixels."""
    angle = 0.0 if scale == 1 else rng.normal(0, 0.12)
    middle = middle.round() if scale == 1 else middle
    cos, sin = np.cos(angle) * scale, np.sin(angle) * scale
    linear = np.array([[cos, -sin], [sin, cos]]) * (rng.choice([-1, 1]), 1)
    corners = around((centres(xyxy) - middle) @ linear.T + TILE / 2, sides(xyxy) * scale)

    shrink = int(1 / scale + 0.35)
    if shrink > 1 and min(pixels.shape) >= shrink:  # average first, or fine detail would alias
        last = np.array(pixels.shape[::-1]) - shrink
        left, top = origin = np.clip(middle - 0.75 * TILE / scale, 0, last).astype(int)
        reach = int(1.5 * TILE / scale)
        region = pixels[top : top + reach, left : left + reach]
        width, height = region.shape[1] // shrink, region.shape[0] // shrink
        pixels = cv2.resize(region[: height * shrink, : width * shrink], (width, height), interpolation=cv2.INTER_AREA)
        middle, linear = (middle - origin) / shrink, linear * shrink
    shift = TILE / 2 - 0.5 - linear @ (middle - 0.5)  # OpenCV counts from pixel centres
    tile = cv2.warpAffine(pixels, np.column_stack([linear, shift]), (TILE, TILE), borderMode=cv2.BORDER_REPLICATE)
    return tile, corners
