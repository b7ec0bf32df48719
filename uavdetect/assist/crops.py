"""Close looks at a target: a loop of crops through the neighbouring frames, and how odd a crop is."""

import cv2
import numpy as np

from uavdetect.assist.follower import Follower
from uavdetect.assist.frames import Frames
from uavdetect.boxes import centres
from uavdetect.crops import crop_side, square
from uavdetect.pictures import stretched

LOOP_REACH = 10  # frames each way
LEAST_RANGE = 40  # grey levels; stretching less than this would only show noise
LOOK_SIDE = 12
MAX_COMPARED = 400  # others that a crop is compared with
NEIGHBOURS = 3  # a crop is judged by its distance to the third most alike


def enhanced(crops: np.ndarray) -> np.ndarray:
    """(N, side, side, 3) with the contrast stretched. One stretch serves them all, or a loop would flicker."""
    strip = np.concatenate(list(crops)).astype(np.int16)
    strip -= (strip.mean(axis=(0, 1)) - strip.mean()).astype(np.int16)  # the sky's own colour would fill the range
    return stretched(strip, LEAST_RANGE).reshape(crops.shape)


def loop_crops(frames: Frames, number: int, fractions: np.ndarray) -> np.ndarray:
    """(frames, side, side, 3) round a box given as fractions of the picture, held on the target as it moves."""
    numbers = list(
        frames.numbers[max(0, (place := frames.numbers.index(number)) - LOOP_REACH) : place + LOOP_REACH + 1]
    )
    xyxy = fractions * np.tile(frames.size, 2)
    pictures = [pixels for _, pixels in frames.pixels(numbers, "rgb24")]
    own, side = numbers.index(number), crop_side(xyxy)
    middles = {own: centres(xyxy)}
    for onward in (range(own + 1, len(numbers)), range(own - 1, -1, -1)):
        follower, middle = Follower(cv2.cvtColor(pictures[own], cv2.COLOR_RGB2GRAY), xyxy), middles[own]
        for index in onward:
            seen = follower.find(cv2.cvtColor(pictures[index], cv2.COLOR_RGB2GRAY))
            middle = middles[index] = centres(seen.xyxy) if seen else middle
    return np.stack([square(pixels, middles[index], side) for index, pixels in enumerate(pictures)])


def look_of(crop: np.ndarray) -> np.ndarray:
    """A small picture of where a crop stands out, whatever the sky behind it."""
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32)
    strength = cv2.resize(np.abs(grey - np.median(grey)), (LOOK_SIDE, LOOK_SIDE), interpolation=cv2.INTER_AREA)
    strength = cv2.GaussianBlur(strength, (3, 3), 0).ravel()
    return strength / (np.linalg.norm(strength) + 1)


def oddness(looks: np.ndarray) -> np.ndarray:
    """How unlike the others each look is, as a multiple of what is usual among them."""
    if len(looks) <= NEIGHBOURS:
        return np.ones(len(looks))
    others, lengths = slice(None, None, 1 + len(looks) // MAX_COMPARED), np.square(looks).sum(axis=1)
    squares = lengths[:, None] + lengths[others] - 2 * looks @ looks[others].T
    # Wrong boxes come in runs, so a crop must be near a share of the others and not just near its own neighbours.
    rank = max(NEIGHBOURS, squares.shape[1] // 20)
    apart = np.sqrt(np.partition(squares, rank, axis=1)[:, rank].clip(min=0))
    return apart / max(np.median(apart), 0.05)
