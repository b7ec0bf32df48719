"""Anchor sizes by k-means on 1 - IoU."""

import numpy as np

from uavdetect.boxes import around, iou

MAX_ROUNDS = 100
MAX_BOXES = 20_000


def fit_anchors(sizes: np.ndarray, count: int) -> np.ndarray:
    """(N, 2) box sizes -> (count, 2) anchors, smallest first. The same sizes give the same anchors."""
    sizes = np.maximum(sizes[:: 1 + len(sizes) // MAX_BOXES], 1.0)
    by_area = sizes[np.argsort(sizes.prod(axis=1), kind="stable")]
    anchors = by_area[((np.arange(count) + 0.5) / count * len(sizes)).astype(int)]
    for _ in range(MAX_ROUNDS):
        nearest = shape_iou(sizes, anchors).argmax(axis=1)
        moved = np.array([sizes[nearest == k].mean(axis=0) if k in nearest else anchors[k] for k in range(count)])
        if np.array_equal(moved, anchors):
            break
        anchors = moved
    return anchors[np.argsort(anchors.prod(axis=1), kind="stable")]


def shape_iou(sizes: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """IoU of boxes that share their centre."""
    return iou(around(np.zeros(2), sizes), around(np.zeros(2), anchors))
