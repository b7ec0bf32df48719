"""Telling a small thing from the sky round it, with no trained model."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from uavdetect.boxes import around, centres, clip, sides
from uavdetect.pictures import size_of

WORKING_SIDE = 28.0  # a larger target is looked at shrunk to about this many pixels
BACKGROUND_SIDES, MIN_BACKGROUND = 1.6, 15  # the median filter's width: in target sides, and at least in pixels
NOISE_FACTOR, MIN_CONTRAST, PEAK_SHARE = 4.0, 2.0, 0.22  # a pixel of the target stands out by all of these
ALONE_FACTOR = 10  # the peak of a lone thing, over the mean contrast round it
PART_SHARE = 0.3  # of the strongest part, for another to count as the same thing
STREAK = 6.0  # times as long as it is wide
NEIGHBOURS = np.ones((3, 3), np.uint8)
GAP = np.ones((5, 5), np.uint8)  # parts this close are one thing, such as a body and its rotor
MAX_LONE_THINGS = 8
CLICK_CONTRAST = 1.5  # grey levels, for each root of a pixel of a thing's side
CLICK_REACH, CLICK_SIDES, CLICK_MARGIN = 8, (12, 32, 96, 256), 2


@dataclass(frozen=True)
class View:
    """How a square of the picture differs from its background."""

    contrast: np.ndarray  # float32 grey levels, signed
    grey: np.ndarray  # uint8
    origin: np.ndarray  # of its corner, in the picture
    step: float  # picture pixels a pixel

    @classmethod
    def of(cls, grey: np.ndarray, middle: np.ndarray, radius: float, target_side: float) -> View:
        """`radius` and `target_side` are in picture pixels. Beyond the picture there is no contrast."""
        step = step_for(target_side)
        reach = int(np.ceil(radius / step))
        corner = np.round(middle / step).astype(int) - reach
        first, last = np.maximum(corner, 0), np.minimum(corner + 2 * reach, np.divide(size_of(grey), step).astype(int))
        contrast = np.zeros((2 * reach, 2 * reach), np.float32)
        if (last <= first).any():
            return cls(contrast, contrast.astype(np.uint8), corner * step, step)
        (left, top), (right, bottom) = (first * step).round().astype(int), (last * step).round().astype(int)
        part = grey[top:bottom, left:right]
        if step > 1:
            part = cv2.resize(part, (last - first).tolist(), interpolation=cv2.INTER_AREA)
        background = cv2.medianBlur(part, max(MIN_BACKGROUND, int(BACKGROUND_SIDES * target_side / step)) | 1)
        # A cloud differs from the median too, but it has no sharp edges.
        sharpness = cv2.morphologyEx(part, cv2.MORPH_GRADIENT, NEIGHBOURS).astype(np.float32)
        (x0, y0), (x1, y1) = first - corner, last - corner
        contrast[y0:y1, x0:x1] = _within(cv2.subtract(part, background, dtype=cv2.CV_32F), sharpness)
        padded = cv2.copyMakeBorder(part, y0, 2 * reach - y1, x0, 2 * reach - x1, cv2.BORDER_REPLICATE)
        return cls(cv2.GaussianBlur(contrast, (3, 3), 0.6), padded, corner * step, step)

    def moving(self, earlier: View) -> np.ndarray:
        """The part of the contrast that is new since a wider, earlier view, whichever way the camera has turned."""
        errors = cv2.matchTemplate(cv2.pyrDown(earlier.grey), cv2.pyrDown(self.grey), cv2.TM_SQDIFF)
        x, y = (2 * half for half in cv2.minMaxLoc(errors)[2])
        aligned = earlier.grey[y : y + len(self.grey), x : x + len(self.grey)]
        # Against the range of its neighbours, so that an edge that is a pixel off is no change.
        lowest, highest = cv2.erode(aligned, NEIGHBOURS), cv2.dilate(aligned, NEIGHBOURS)
        change = cv2.max(cv2.subtract(self.grey, highest), cv2.subtract(lowest, self.grey))
        return _within(self.contrast, change.astype(np.float32))

    def patch(self, middle: np.ndarray, size: np.ndarray) -> np.ndarray:
        """The contrast in `size` pixels of this view round a point of the picture."""
        return cv2.getRectSubPix(self.contrast, size.tolist(), ((middle - self.origin) / self.step - 0.5).tolist())

    def strength(self, xyxy: np.ndarray) -> np.ndarray:
        return np.abs(self.patch(centres(xyxy), np.maximum(sides(xyxy) / self.step, 1).round().astype(int)))

    def core(self, xyxy: np.ndarray) -> np.ndarray:
        """The tight box of whatever stands out within `xyxy`, alone or not."""
        strength = self.strength(xyxy)
        return self._bounds((strength >= PART_SHARE * strength.max()).view(np.uint8), centres(xyxy))

    def outline(self, xyxy: np.ndarray) -> np.ndarray | None:
        """The tight box of what stands out most within `xyxy`, or None if it does not stand alone."""
        size = sides(xyxy) / self.step
        room = (size + size.max() + 16).astype(int)
        strength = np.abs(self.patch(centres(xyxy), room))
        (left, top), (right, bottom) = ((room - size) / 2).astype(int), np.ceil((room + size) / 2).astype(int)
        inner = strength[top:bottom, left:right]
        noise, peak = (strength.sum() - inner.sum()) / (strength.size - inner.size), inner.max()
        level = max(NOISE_FACTOR * noise, MIN_CONTRAST, PEAK_SHARE * peak)
        if peak < max(1.2 * level, ALONE_FACTOR * noise):
            return None
        mask = (strength > level).view(np.uint8)
        count, parts = cv2.connectedComponents(cv2.dilate(mask, GAP))
        weights = np.bincount(parts[top:bottom, left:right].ravel(), (inner * (inner > level)).ravel(), count)
        own = mask & (weights >= PART_SHARE * weights.max())[parts]
        runs_out = own[:2].any() or own[-2:].any() or own[:, :2].any() or own[:, -2:].any()
        return None if runs_out or _is_streak(own) else self._bounds(own, centres(xyxy))

    def _bounds(self, mask: np.ndarray, middle: np.ndarray) -> np.ndarray:
        x, y, width, height = cv2.boundingRect(mask)
        corners = np.array([[x, y], [x + width, y + height]]) - np.divide(size_of(mask), 2)
        return (corners * self.step + middle).ravel()


def step_for(target_side: float) -> float:
    """In half octaves, so that it seldom changes."""
    return 2 ** (max(0, round(2 * np.log2(target_side / WORKING_SIDE))) / 2)


def lone_things(grey: np.ndarray, side: float) -> list[tuple[np.ndarray, float]]:
    """The outline and peak contrast of each thing of about this size that stands alone, less the far fainter ones."""
    size = np.array(size_of(grey))
    view = View.of(grey, size / 2, size.max() / 2, 1.5 * side)
    inner, strength = max(3, round(side / view.step / 2)) | 1, np.abs(view.contrast)
    merit = cv2.blur(strength, (inner, inner)) - 3 * cv2.blur(strength, (8 * inner + 25, 8 * inner + 25))
    found: list[tuple[np.ndarray, float]] = []
    least = MIN_CONTRAST / 6
    for _ in range(MAX_LONE_THINGS):
        _, best, _, (x, y) = cv2.minMaxLoc(merit)
        if best < least:
            break
        merit[max(0, y - 3 * inner) : y + 3 * inner, max(0, x - 3 * inner) : x + 3 * inner] = 0
        outline = view.outline(around(view.origin + (np.array([x, y]) + 0.5) * view.step, np.full(2, 1.5 * side + 6)))
        if outline is not None and not any(np.abs(outline - other).max() < side for other, _ in found):
            found.append((outline, float(view.strength(outline).max())))
            least = max(least, PART_SHARE * best)
    return found


def box_at(grey: np.ndarray, point: np.ndarray, reach: float = CLICK_REACH) -> np.ndarray | None:
    """Box the thing within `reach` pixels of a click, in whole pixels. None if nothing stands out there."""
    best = None
    for side in CLICK_SIDES:  # until there is room for all of it
        if best is None and side == CLICK_SIDES[-1]:  # so wide a look would find something anywhere
            return None
        near = around(point, np.full(2, max(side, 2.0 * reach))) if best is None else best
        view = View.of(grey, centres(near), 2 * max(side, 2 * reach) + 16, side)
        found = view.outline(near)
        if found is None or (np.abs(point - centres(found)) > sides(found) / 2 + reach).any():
            continue
        if view.strength(found).max() >= CLICK_CONTRAST * sides(found).max() ** 0.5:  # what is wide and faint is cloud
            best = found
            if sides(best).max() < 0.9 * side:
                break
    if best is None:
        return None
    return clip(np.concatenate([np.floor(best[:2]) - CLICK_MARGIN, np.ceil(best[2:]) + CLICK_MARGIN]), size_of(grey))


def _is_streak(mask: np.ndarray) -> bool:
    """A contrail or a wire has no middle to centre on."""
    moments = cv2.moments(mask, binaryImage=True)
    across, down, shared = (moments[name] / max(moments["m00"], 1) for name in ("mu20", "mu02", "mu11"))
    spread = np.hypot((across - down) / 2, shared)
    return bool((across + down) / 2 + spread > STREAK**2 * ((across + down) / 2 - spread + 0.25))


def _within(values: np.ndarray, limit: np.ndarray) -> np.ndarray:
    return cv2.max(cv2.min(values, limit), -limit)
