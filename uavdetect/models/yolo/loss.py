"""YOLOv4's losses: CIoU for boxes, and cross-entropy for objectness and class."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from torchvision.ops import complete_box_iou_loss

from uavdetect.models.yolo.assign import assign
from uavdetect.models.yolo.head import AnchorHead

BOX_WEIGHT, CLASS_WEIGHT = 2.0, 0.5
LABEL_SMOOTHING = 0.05


def yolo_losses(predictions: Tensor, targets: Tensor, head: AnchorHead, shape: Sequence[int]) -> dict[str, Tensor]:
    """Each is a sum over the batch divided by the number of matches, so that an empty sky does not drown them."""
    target, row = assign(targets[:, 2:], head.anchors, head.strides, shape)
    picture, kind = targets[target, 0].long(), targets[target, 1].long()
    matched = predictions[picture, row]
    count = max(len(matched), len(predictions))
    box = complete_box_iou_loss(matched[:, :4], targets[target, 2:])

    # A better box should score higher, so that suppression keeps it.
    logits = predictions[..., 4]
    wanted = torch.zeros_like(logits)
    wanted[picture, row] = 0.5 + 0.5 * (1 - box.detach()).clamp(0, 1)
    focus = (logits.sigmoid() - wanted).square()
    objectness = focus * binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    classes = cross_entropy(matched[:, 5:], kind, reduction="sum", label_smoothing=LABEL_SMOOTHING)
    return {
        "box": BOX_WEIGHT * box.sum() / count,
        "object": objectness.sum() / count,
        "class": CLASS_WEIGHT * classes / count,
    }
