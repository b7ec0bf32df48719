"""The square of a picture that shows a target with a little room round it."""

import numpy as np

from uavdetect.boxes import centres, sides
from uavdetect.pictures import resized

MIN_SIDE, CONTEXT = 24, 1.6  # in pixels, and in box sides


def crop_side(xyxy: np.ndarray) -> int:
    return max(MIN_SIDE, round(CONTEXT * sides(xyxy).max()))


def close_look(pixels: np.ndarray, xyxy: np.ndarray, longest: int) -> np.ndarray:
    """The square round a box, shrunk if its side is over `longest`."""
    side = crop_side(xyxy)
    return resized(square(pixels, centres(xyxy), side), (min(side, longest),) * 2)


def within_square(xyxy: np.ndarray, middle: np.ndarray, side: int) -> np.ndarray:
    """Corners in the picture -> fractions of that square."""
    return (xyxy - np.tile(corner_of(middle, side), 2)) / side


def square(pixels: np.ndarray, middle: np.ndarray, side: int) -> np.ndarray:
    """Whole pixels, unsmoothed. Its corner lies at `corner_of`. Past the picture, the edge is repeated."""
    rows, columns = (np.arange(start, start + side) for start in corner_of(middle, side)[::-1])
    return pixels[rows.clip(0, pixels.shape[0] - 1)[:, None], columns.clip(0, pixels.shape[1] - 1)]


def corner_of(middle: np.ndarray, side: int) -> np.ndarray:
    return np.round(middle - side / 2).astype(int)
