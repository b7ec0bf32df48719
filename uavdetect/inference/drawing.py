"""Drawing detections into a picture."""

from collections.abc import Mapping

import cv2
import numpy as np

from uavdetect.boxes import NO_TRACK, Boxes

FONT = cv2.FONT_HERSHEY_SIMPLEX
INK = (16, 16, 16)


def caption(boxes: Boxes, row: int) -> str:
    track = boxes.tracks[row]
    return f"{boxes.labels[row]} {boxes.scores[row]:.2f}{'' if track == NO_TRACK else f' #{track}'}"


def with_boxes(rgb: np.ndarray, boxes: Boxes, colours: Mapping[str, str]) -> np.ndarray:
    """Return a copy. Outlines lie outside their boxes, so that they hide nothing of a small target."""
    picture = rgb.copy()
    height, width = picture.shape[:2]
    line = max(1, round(height / 720))
    scale = 0.45 * max(1, height / 720)
    for row in reversed(range(len(boxes))):  # the best is drawn last, on top
        colour = tuple(bytes.fromhex(colours[boxes.labels[row]][1:]))
        left, top, right, bottom = (boxes.xyxy[row].round().astype(int) + np.array([-1, -1, 1, 1]) * line).tolist()
        cv2.rectangle(picture, (left, top), (right, bottom), colour, line)
        text = caption(boxes, row)
        (text_width, text_height), descent = cv2.getTextSize(text, FONT, scale, line)
        tag_height = text_height + descent + 2
        x, y = max(0, min(left, width - text_width - 4)), top - tag_height if top >= tag_height else bottom
        cv2.rectangle(picture, (x, y), (x + text_width + 4, y + tag_height), colour, cv2.FILLED)
        cv2.putText(picture, text, (x + 2, y + text_height + 1), FONT, scale, INK, line, cv2.LINE_AA)
    return picture
