"""Choosing the predictions that must find each target."""

from collections.abc import Sequence

import torch
from torch import Tensor

ANCHORS_A_TARGET = 3
MIN_SHAPE_IOU = 0.213  # YOLOv4's threshold for anchors beyond the best


def assign(xyxy: Tensor, anchors: Tensor, strides: Sequence[int], shape: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Return (target, prediction row) pairs: the closest anchors, in the centre's cell and its two nearest neighbours.

    `anchors` is (levels, anchors a level, 2) and `shape` the input's height and width.
    """
    per_level = anchors.shape[1]
    flat = anchors.view(-1, 2)
    sizes, centres = xyxy[:, 2:] - xyxy[:, :2], (xyxy[:, :2] + xyxy[:, 2:]) / 2
    shared = torch.minimum(sizes[:, None], flat).prod(-1)
    fit, closest = (shared / (sizes.prod(-1)[:, None] + flat.prod(-1) - shared)).topk(ANCHORS_A_TARGET)
    fit[:, 0] = 1
    target, rank = (fit >= MIN_SHAPE_IOU).nonzero(as_tuple=True)
    level, anchor = closest[target, rank] // per_level, closest[target, rank] % per_level

    grids = torch.tensor([(shape[1] // stride, shape[0] // stride) for stride in strides], device=xyxy.device)
    rows_a_level = grids.prod(1) * per_level
    first_row, grid = (rows_a_level.cumsum(0) - rows_a_level)[level], grids[level]
    position = centres[target] / xyxy.new_tensor(strides)[level, None]
    own = torch.minimum(position.long(), grid - 1)
    towards = torch.where(position - own < 0.5, -1, 1)
    cells = own + towards * own.new_tensor([[[0, 0]], [[1, 0]], [[0, 1]]])  # (3, pairs, 2)
    inside = ((cells >= 0) & (cells < grid)).all(-1)
    rows = first_row + (cells[..., 1] * grid[:, 0] + cells[..., 0]) * per_level + anchor
    return target.expand(3, -1)[inside], rows[inside]
