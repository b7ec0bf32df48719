"""What the models built on torchvision's anchors share: their targets, and their boxes as candidates."""

import torch
from torch import Tensor
from torchvision.models.detection.image_list import ImageList

MAX_LOG_GROWTH = 4.135  # torchvision's limit: 62 times the anchor


def image_list(images: Tensor) -> ImageList:
    return ImageList(images, [tuple(images.shape[2:])] * len(images))


def targets_by_picture(batch: dict[str, Tensor]) -> list[dict[str, Tensor]]:
    """Class 0 is torchvision's background."""
    targets = batch["targets"]
    pictures = (targets[targets[:, 0] == index] for index in range(len(batch["pictures"])))
    return [{"boxes": rows[:, 2:], "labels": rows[:, 1].long() + 1} for rows in pictures]


def decoded(offsets: Tensor, anchors: Tensor, weights: tuple[float, ...] = (1, 1, 1, 1)) -> Tensor:
    """Undo torchvision's box coding, for any leading axes and in a form that can be exported."""
    offsets = offsets.float() / offsets.new_tensor(weights, dtype=torch.float32)
    size = anchors[..., 2:] - anchors[..., :2]
    centre = anchors[..., :2] + size * (offsets[..., :2] + 0.5)
    half = offsets[..., 2:].clamp(max=MAX_LOG_GROWTH).exp() * size / 2
    return torch.cat([centre - half, centre + half], dim=-1)


def softmax_candidates(xyxy: Tensor, logits: Tensor) -> Tensor:
    """From a softmax whose first class is the background."""
    background, classes = logits[..., :1].float(), logits[..., 1:].float()
    return torch.cat([xyxy, classes.logsumexp(-1, keepdim=True) - background, classes], dim=-1)


def sigmoid_candidates(xyxy: Tensor, logits: Tensor) -> Tensor:
    """From one independent logit a class."""
    return torch.cat([xyxy, logits.float().amax(-1, keepdim=True), logits.float()], dim=-1)
