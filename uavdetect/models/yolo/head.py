"""Anchor-based prediction layers, and the decoding of their outputs to boxes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from uavdetect.models.trainable import ClassOutput

OBJECTNESS_PRIOR = -6.0  # a logit: nearly every cell is sky
MAX_GROWTH = 4.0  # a box may be this many times its anchor


class AnchorHead(nn.Module):
    """Levels -> (B, cells * anchors, 5 + classes): xyxy in input pixels, an objectness logit, class logits.

    Rows run level by level, then by y, x and anchor.
    """

    anchors: Tensor  # (levels, anchors a level, 2)

    def __init__(
        self,
        towers: Sequence[tuple[nn.Module, int]],
        strides: Sequence[int],
        anchors: Sequence[tuple[float, float]],
        classes: int,
    ) -> None:
        super().__init__()
        self.strides, self.fields = strides, 5 + classes
        self.register_buffer("anchors", torch.tensor(anchors).view(len(strides), -1, 2), persistent=False)
        self.towers = nn.ModuleList()
        for tower, width in towers:
            output = ClassOutput(width, leading=5, classes=classes, repeats=self.anchors.shape[1])
            nn.init.constant_(output.bias[4 :: self.fields], OBJECTNESS_PRIOR)
            self.towers.append(nn.Sequential(tower, output))

    def forward(self, levels: list[Tensor]) -> Tensor:
        decoded = [
            self._decode(tower(features), anchors, stride)
            for tower, features, anchors, stride in zip(self.towers, levels, self.anchors, self.strides, strict=True)
        ]
        return torch.cat(decoded, dim=1)

    def _decode(self, output: Tensor, anchors: Tensor, stride: int) -> Tensor:
        height, width = output.shape[2:]
        # Half precision cannot hold a fraction of a pixel far from the origin.
        raw = output.float().permute(0, 2, 3, 1).unflatten(3, (-1, self.fields))
        columns = torch.arange(width, dtype=torch.float32, device=raw.device).view(1, 1, -1, 1, 1)
        rows = torch.arange(height, dtype=torch.float32, device=raw.device).view(1, -1, 1, 1, 1)
        unit = raw[..., :4].sigmoid()
        # Offsets reach half a cell past each edge, which removes YOLOv3's grid sensitivity.
        centre = (torch.cat([unit[..., :1] * 2 + columns, unit[..., 1:2] * 2 + rows], dim=-1) - 0.5) * stride
        half = unit[..., 2:] * unit[..., 2:] * (anchors.float() * MAX_GROWTH / 2)
        return torch.cat([centre - half, centre + half, raw[..., 4:]], dim=-1).flatten(1, 3)
