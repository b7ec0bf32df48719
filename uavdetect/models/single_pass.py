"""The finder of every one-network model: from a picture to its input, and from its candidates to targets."""

import cv2
import numpy as np

from uavdetect.boxes import clip, iou, sides, suppress
from uavdetect.dataset.mosaic import PADDING_GREY
from uavdetect.models.finder import MAX_BOXES, MIN_SCORE, Finder, Sightings, sigmoid, softmax
from uavdetect.models.table import model_spec
from uavdetect.pictures import resized, scaled_size, size_of

NETWORK = "candidates"
SURE_LOGIT, FAINT_CANDIDATES = -1.5, 100  # the plain sky of a briefly trained model gives thousands just over MIN_SCORE
MAX_CANDIDATES = 4 * MAX_BOXES
MAX_OVERLAP = 0.3  # IoU. Small boxes on one target overlap little, and targets in the sky rarely touch.
MIN_LOGIT = np.log(MIN_SCORE / (1 - MIN_SCORE))


class SinglePassFinder(Finder):
    pixel_format = "rgb24"

    def scan(self, pixels: np.ndarray, number: int = 0) -> Sightings:
        rows, scale = self.candidates(pixels)
        rows = rows[rows[:, 4] >= MIN_LOGIT]
        room = min(np.count_nonzero(rows[:, 4] >= SURE_LOGIT) + FAINT_CANDIDATES, MAX_CANDIDATES)
        rows = rows[np.argsort(-rows[:, 4])[:room]]
        xyxy = clip(rows[:, :4] * np.tile(scale, 2), size_of(pixels))
        found = Sightings(xyxy, sigmoid(rows[:, 4]), softmax(rows[:, 5:]))[(sides(xyxy) > 0).all(axis=1)]
        return found[suppress(iou(found.xyxy, found.xyxy) > MAX_OVERLAP, found.presence)[:MAX_BOXES]]

    def candidates(self, pixels: np.ndarray) -> tuple[np.ndarray, tuple[float, float]]:
        """The network's rows, and the picture's pixels to one of theirs, across and down."""
        size = size_of(pixels)
        width, height = scaled_size(size, self.info.scale_for(size))
        step = model_spec(self.info.architecture).family.side_step
        padding = 0, -height % step, 0, -width % step
        padded = cv2.copyMakeBorder(
            resized(pixels, (width, height)), *padding, cv2.BORDER_CONSTANT, value=[PADDING_GREY] * 3
        )
        return self.runtime.run(NETWORK, padded[None])[0], (size[0] / width, size[1] / height)


class WholePictureFinder(SinglePassFinder):
    """For an exported network, which resizes and pads by itself."""

    def candidates(self, pixels: np.ndarray) -> tuple[np.ndarray, tuple[float, float]]:
        return self.runtime.run(NETWORK, np.ascontiguousarray(pixels)[None])[0], (1.0, 1.0)
