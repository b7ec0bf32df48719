"""The boxes as one model will see them in training."""

from dataclasses import dataclass

import numpy as np

from uavdetect.boxes import Boxes, centres
from uavdetect.dataset.anchors import fit_anchors, shape_iou
from uavdetect.dataset.samples import Sample, all_corners, all_labels, box_sizes
from uavdetect.health.inventory import Inventory
from uavdetect.models.blank import blank_info
from uavdetect.models.info import ModelInfo
from uavdetect.models.table import model_spec

HEAT_CELLS = (40, 30)
SHOWN_ANCHORS = 9  # for a model that fits none of its own


@dataclass(frozen=True)
class NetworkView:
    info: ModelInfo
    sizes: np.ndarray  # (N, 2) input pixels
    labels: np.ndarray
    smallest: float  # the long side below which the model rarely finds a target
    too_small: int
    anchors: np.ndarray
    anchor_iou: float  # of each box with its best anchor, the mean


def network_view(inventory: Inventory, model: str, input_size: int | None = None) -> NetworkView | None:
    """Of the training pictures. None if they have no box."""
    spec, samples = model_spec(model), inventory.splits["train"]
    if not any(len(sample.boxes) for sample in samples):
        return None
    info = blank_info(spec, inventory.classes, samples, input_size if spec.family.takes_crops else None)
    sizes, smallest = box_sizes(samples, info.scale_for), spec.family.smallest_target
    anchors = np.array(info.anchors) if info.anchors else fit_anchors(sizes, SHOWN_ANCHORS)
    labels = np.array(all_labels(samples), object)
    too_small = int((sizes.max(axis=1) < smallest).sum())
    return NetworkView(
        info, sizes, labels, smallest, too_small, anchors, float(shape_iou(sizes, anchors).max(1).mean())
    )


def position_heat(samples: list[Sample]) -> np.ndarray:
    """Counts of box centres, by column and row of the picture."""
    xyxy, owners = all_corners(samples)
    places = centres(xyxy) / np.reshape([each.size for each in samples], (-1, 2))[owners]
    return np.histogram2d(places[:, 0], places[:, 1], HEAT_CELLS, ((0, 1), (0, 1)))[0]


def training_inputs(inventory: Inventory, info: ModelInfo, count: int, seed: int) -> list[tuple[np.ndarray, Boxes]]:
    """RGB inputs with their boxes, made by the code that training uses."""
    batch = model_spec(info.architecture).batches(info, inventory.splits["train"]).make(count, seed, seed)
    shown = []
    for index, pixels in enumerate(batch["pictures"]):
        rows = batch["targets"][(batch["targets"][:, 0] == index) & (batch["targets"][:, 1] >= 0)]
        boxes = Boxes.of(rows[:, 2:], [info.classes[int(kind)] for kind in rows[:, 1]])
        shown.append((pixels if pixels.ndim == 3 else np.dstack([pixels] * 3), boxes))
    return shown
