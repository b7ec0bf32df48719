"""Small grey tiles at full resolution, round targets and round clutter."""

import cv2
import numpy as np

from uavdetect.boxes import around, centres, intersections, sides
from uavdetect.dataset.batches import IGNORED, Batch, BatchMaker, stack

TILE = 112
MAX_TARGET_SIDE = 64  # a longer target is shrunk to fit
CLUTTER_SHARE = 0.3
OVERLAY_CHANCE = 0.4
NOISE_SIDE = 512
TILE_BOX = np.array([[0.0, 0.0, TILE, TILE]])


class Tiles(BatchMaker):
    pixel_format = "gray"
    pixels_a_use = 35_000
    _noise = np.random.default_rng(0).standard_normal((NOISE_SIDE, NOISE_SIDE), np.float32)

    def make(self, size: int, step: int, seed: int) -> Batch:
        rng = np.random.default_rng([seed, step])
        tiles, targets = [], []
        for sample, pixels in self.draw(size, step, rng):
            on_target = len(sample.boxes) and rng.random() > CLUTTER_SHARE
            middle, scale = _round_target(sample.boxes.xyxy, rng) if on_target else _round_clutter(pixels, rng)
            tile, corners = _cut(pixels, sample.boxes.xyxy, middle, scale, rng)
            shrunk_away = (sides(corners).max(axis=1) < MAX_TARGET_SIDE / 4 - 1) & (scale < 0.5)
            rows = np.column_stack([np.where(shrunk_away, IGNORED, self.class_column(sample)), corners])
            tiles.append(tile)
            targets.append(rows[intersections(corners, TILE_BOX)[:, 0] > 0])
        backgrounds = [tile for tile, rows in zip(tiles, targets, strict=True) if not len(rows)]
        return stack([self._degraded(tile, backgrounds, rng) for tile in tiles], targets)

    def _degraded(self, tile: np.ndarray, backgrounds: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        """Change all that tells one recording from another: focus, contrast, noise and what lies behind."""
        grey = tile.astype(np.float32)
        mean = float(cv2.mean(tile)[0])
        grey -= mean
        if rng.random() < 0.4:
            blurred = cv2.GaussianBlur(grey, (5, 5), rng.uniform(0.5, 1.2))
            sharpening = rng.uniform(-1, 0.8)  # -1 is the blur itself
            grey = cv2.addWeighted(grey, 1 + sharpening, blurred, -sharpening, 0)
        grey *= np.exp(rng.uniform(-0.6, 0.45)) * (-1 if rng.random() < 0.08 else 1)
        # What is added stays below the tile's own strongest detail, or it would bury a faint target.
        detail = _detail(grey)
        if backgrounds and rng.random() < OVERLAY_CHANCE:
            other = backgrounds[rng.integers(len(backgrounds))].astype(np.float32)
            other -= cv2.mean(other)[0]
            grey += other * min(1.0, rng.uniform(0.15, 0.7) * detail / (_detail(other) + 1e-3))
        if rng.random() < 0.4:
            top, left = rng.integers(NOISE_SIDE - TILE, size=2)
            grey += self._noise[top : top + TILE, left : left + TILE] * min(3, 0.3 + detail / 10) * rng.random()
        grey += np.clip(mean + rng.uniform(-40, 40), 40, 215) + 0.5
        return np.clip(grey, 0, 255, out=grey).astype(np.uint8)


def _detail(grey: np.ndarray) -> float:
    return cv2.norm(grey, cv2.blur(grey, (13, 13)), cv2.NORM_INF)


def _zoom(rng: np.random.Generator) -> float:
    """Sometimes exactly 1, since detection sees pixels that were never resampled."""
    return 1.0 if rng.random() < 0.25 else float(np.exp(rng.uniform(-0.35, 0.3)))


def _round_target(xyxy: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Return a tile's middle in the picture, and its scale."""
    box = xyxy[rng.integers(len(xyxy))]
    side, scale = sides(box).max(), _zoom(rng)
    if side * scale > MAX_TARGET_SIDE:
        if rng.random() < 0.1:  # a part of it, as the finer level will see it
            return rng.uniform(box[:2], box[2:]), scale
        scale = MAX_TARGET_SIDE * 2 ** (-2 * rng.random() ** 1.5) / side
    slack = max(4.0, TILE / 2 - 0.8 * side * scale)
    return centres(box) + rng.uniform(-slack, slack, 2) / scale, scale


def _round_clutter(pixels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """The busiest of a few random places."""
    scale = _zoom(rng) * rng.choice([1, 1 / 4, 1 / 16], p=[0.8, 0.17, 0.03])
    size = np.array(pixels.shape[::-1])
    margin = np.minimum(0.4 * TILE / scale, size / 2)
    places = rng.uniform(margin, size - margin, (rng.integers(1, 7), 2))

    def busyness(place: np.ndarray) -> float:
        left, top = np.maximum(place - TILE // 3, 0).astype(int)
        patch = pixels[top : top + 2 * TILE // 3, left : left + 2 * TILE // 3]
        return cv2.norm(patch[2:, 2:], patch[:-2, :-2]) if min(patch.shape) > 2 else 0

    return max(places, key=busyness), scale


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
