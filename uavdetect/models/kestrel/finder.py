"""Running Kestrel: search a pyramid of the picture, then verify crops round the candidates."""

import math

import cv2
import numpy as np

from uavdetect.boxes import areas, around, centres, clip, intersections, iou, sides, suppress
from uavdetect.dataset.tiles import MAX_TARGET_SIDE, MIN_COARSE_SIDE
from uavdetect.models.finder import MAX_BOXES, MIN_SCORE, Finder, Sightings, sigmoid, softmax
from uavdetect.models.kestrel.geometry import (
    CROP_CONTEXT,
    MIN_CROP_SIDE,
    PYRAMID_STEP,
    SEARCH_MULTIPLE,
    SEARCH_STRIDE,
    TYPICAL_SIDE,
)
from uavdetect.pictures import size_of

MIN_HEAT = 0.15
SURE_HEAT = 0.5  # these are all verified; of the fainter, only the best few
FAINT_CANDIDATES, PIXELS_A_FAINT_CANDIDATE = 3, 400_000
MAX_CELLS = 2 * MAX_BOXES
# Logits. Most crops in training hold a target, and few candidates in a real picture do. That matters less for large
# ones, since a picture has room for fewer large false alarms.
PRIOR_SHIFT, PRIOR_SLOPE, MIN_PRIOR_SHIFT = 3.0, 2.0, 1.0
# Following a box from its own last size feeds back. Round a speck, a wide crop makes the box wider still; round a
# large target, a tight one takes a part for the whole.
FOLLOW_SIDES, FOLLOW_ROOM = (45, 110), (0.9, 1.3)
SAME_TARGET_IOU = 0.35
MIN_FILL = 0.45
CENTRED = 0.12  # of the larger box's side
PART_SHARE = 0.7  # a box with this much of itself in a much larger one is part of that target
MIN_HEAT_LOGIT = math.log(MIN_HEAT / (1 - MIN_HEAT))
NEIGHBOURS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))  # only four, so that two birds 12 px apart both count


class KestrelFinder(Finder):
    pixel_format = "gray"
    scan_interval = 3  # so a new target is reported in one of its first three frames

    def scan(self, pixels: np.ndarray, number: int = 0) -> Sightings:
        return _distinct(self._verify(pixels, self._candidates(pixels), number))

    def follow(self, pixels: np.ndarray, scanned: Sightings | None, expected: np.ndarray, number: int) -> Sightings:
        if scanned is not None:
            expected = expected[~(iou(expected, scanned.xyxy) > SAME_TARGET_IOU).any(axis=1)]
            if not len(expected):
                return scanned
        room = np.interp(sides(expected).max(axis=1, keepdims=True), FOLLOW_SIDES, FOLLOW_ROOM)
        followed = self._verify(pixels, around(centres(expected), sides(expected) * room)[:MAX_BOXES], number)
        return _distinct(followed if scanned is None else scanned.joined(followed))

    def sight(self, pixels: np.ndarray) -> Sightings:
        """With no track to average over, each target gets a second look from the first one's box."""
        first = self.scan(pixels)
        second = self.follow(pixels, None, first.xyxy, number=1)
        if not len(second):
            return second
        first = first[iou(second.xyxy, first.xyxy).argmax(axis=1)]
        return Sightings(second.xyxy, (first.presence + second.presence) / 2, (first.kinds + second.kinds) / 2)

    def _candidates(self, pixels: np.ndarray) -> np.ndarray:
        levels = [self._search(pixels, 1)]
        level, scale = pixels, 1
        while max(level.shape) > 1.5 * MAX_TARGET_SIDE and min(level.shape) >= PYRAMID_STEP:
            level, scale = _shrunk(level), scale * PYRAMID_STEP
            levels.append(self._search(level, scale))
        xyxy, heat = (np.concatenate(column) for column in zip(*levels, strict=True))
        faint = FAINT_CANDIDATES + pixels.size // PIXELS_A_FAINT_CANDIDATE
        best = np.argsort(-heat)[: min(np.count_nonzero(heat >= SURE_HEAT) + 2 * faint, MAX_CELLS)]
        xyxy, heat = xyxy[best], heat[best]
        kept = suppress(iou(xyxy, xyxy) > SAME_TARGET_IOU, heat)
        return xyxy[kept[: min(np.count_nonzero(heat[kept] >= SURE_HEAT) + faint, MAX_BOXES)]]

    def _search(self, level: np.ndarray, scale: int) -> tuple[np.ndarray, np.ndarray]:
        height, width = level.shape
        padding = 0, -height % SEARCH_MULTIPLE, 0, -width % SEARCH_MULTIPLE
        padded = cv2.copyMakeBorder(level, *padding, cv2.BORDER_REPLICATE)
        maps = np.split(self.runtime.run("search", padded[None])[0], 2)[scale > 1]
        heat = maps[0]
        peaks = heat >= np.maximum(cv2.dilate(heat, NEIGHBOURS), MIN_HEAT_LOGIT)
        rows, columns = np.divmod(np.flatnonzero(peaks), heat.shape[1])
        values = maps[:, rows, columns].T.astype(float)
        centre = (np.column_stack([columns, rows]) + 0.5 + values[:, 1:3]) * SEARCH_STRIDE
        size = np.exp(np.minimum(values[:, 3:], 2)) * TYPICAL_SIDE
        # What is small on a coarse level, the level below sees better.
        wanted = (size.max(axis=1) >= MIN_COARSE_SIDE) | (scale == 1)
        return around(centre, size)[wanted] * scale, sigmoid(values[wanted, 0])

    def _verify(self, pixels: np.ndarray, candidates: np.ndarray, number: int) -> Sightings:
        mirrored = number % 2 == 1  # so that a track gets two opinions for the price of one
        if not len(candidates):
            return Sightings(np.empty((0, 4)), np.empty(0), np.empty((0, len(self.info.classes))))
        middles = centres(candidates)
        crop_sides = np.maximum(sides(candidates).max(axis=1) * CROP_CONTEXT, MIN_CROP_SIDE)
        crops = np.empty((len(candidates), self.info.input_size, self.info.input_size), np.uint8)
        for crop, middle, side in zip(crops, middles.tolist(), crop_sides.tolist(), strict=True):
            _cut(pixels, middle, side, mirrored, crop)
        verdicts = self.runtime.run("verifier", crops, crop_sides.astype(np.float32)).astype(float)
        shift = verdicts[:, 1:3] * (-1 if mirrored else 1, 1)
        size = np.exp(np.minimum(verdicts[:, 3:5], 1)) * crop_sides[:, None]
        xyxy = clip(around(middles + shift * crop_sides[:, None], size), size_of(pixels))
        doubt = np.maximum(PRIOR_SHIFT - PRIOR_SLOPE * np.log(crop_sides / MIN_CROP_SIDE), MIN_PRIOR_SHIFT)
        found = Sightings(xyxy, sigmoid(verdicts[:, 0] - doubt), softmax(verdicts[:, 5:]))
        # A wide crop gives a speck a wide box, so what fills little of one is left to a closer crop.
        in_focus = (size.max(axis=1) >= MIN_FILL * crop_sides) | (crop_sides <= MAX_TARGET_SIDE)
        return found[(found.presence >= MIN_SCORE) & in_focus & (sides(xyxy) >= 1).all(axis=1)]


def _shrunk(level: np.ndarray) -> np.ndarray:
    """Halving twice takes OpenCV's vectorised path; quartering at once does not."""
    for _ in range(PYRAMID_STEP // 2):
        height, width = level.shape[0] // 2, level.shape[1] // 2
        level = cv2.resize(level[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return level


def _cut(pixels: np.ndarray, middle: list[float], side: float, mirrored: bool, crop: np.ndarray) -> None:
    """Fill `crop` with the square round `middle`. A large square is sampled finely and then averaged."""
    oversampling = min(4, math.ceil(side / (MAX_TARGET_SIDE * CROP_CONTEXT)))
    size = len(crop) * oversampling
    step = side / size
    across = -step if mirrored else step
    # OpenCV counts from pixel centres.
    to_picture = np.array(
        [[across, 0, middle[0] - 0.5 - across * (size - 1) / 2], [0, step, middle[1] - 0.5 - step * (size - 1) / 2]]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    cut = cv2.warpAffine(pixels, to_picture, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    crop[:] = cut if oversampling == 1 else cv2.resize(cut, crop.shape, interpolation=cv2.INTER_AREA)


def _distinct(found: Sightings) -> Sightings:
    """Keep one box a target: not its duplicates, and not the rotor or wing of a larger one."""
    if len(found) < 2:
        return found
    area = areas(found.xyxy)
    shared = intersections(found.xyxy, found.xyxy)
    holds = (shared > PART_SHARE * area) & (area[:, None] > 2 * area)  # row holds column
    sure, middles = found.presence > 0.5, centres(found.xyxy)
    # A sure target in the very middle of a wider box is no part of anything: the box is a loose view of it.
    loose = holds & sure & (np.abs(middles[:, None] - middles).max(axis=2) < CENTRED * np.sqrt(area)[:, None])
    yields = loose.any(axis=1)
    yields |= (holds & (sure & ~yields)[:, None]).any(axis=0)
    clashes = (shared / (area[:, None] + area - shared) > SAME_TARGET_IOU) | holds | holds.T
    return found[suppress(clashes, found.presence - yields)]
