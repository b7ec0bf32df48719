"""CenterNet: a ResNet-50, three upsampling stages, and maps of centres, sizes and offsets at stride 4."""

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, max_pool2d

from uavdetect.models.anchored import sigmoid_candidates
from uavdetect.models.backbones import timm_backbone
from uavdetect.models.blocks import Normalise, cell_centres, conv
from uavdetect.models.info import ModelInfo
from uavdetect.models.table import BackboneSpec
from uavdetect.models.trainable import ClassOutput, SinglePass

STRIDE = 4
WIDTHS = (256, 128, 64)
HEAT_PRIOR = -4.0  # a logit
TYPICAL_CELLS = 6.0  # where predicted sizes start
SIZE_WEIGHT = 0.1
NO_PEAK = -30.0  # a logit


class CenterNet(SinglePass):
    def __init__(self, info: ModelInfo, backbone: BackboneSpec) -> None:
        super().__init__(info)
        self.normalise = Normalise(info.mean, info.std)
        self.backbone = body = timm_backbone(backbone)
        self.neck = nn.Sequential()
        for inputs, width in zip((body.channels[32], *WIDTHS), WIDTHS, strict=False):
            self.neck.extend([nn.ConvTranspose2d(inputs, width, 4, 2, 1, bias=False), nn.BatchNorm2d(width), nn.ReLU()])
        heat, size = ClassOutput(WIDTHS[-1], leading=0, classes=len(info.classes)), nn.Conv2d(WIDTHS[-1], 2, 1)
        assert size.bias is not None
        nn.init.constant_(heat.bias, HEAT_PRIOR)
        nn.init.constant_(size.bias, TYPICAL_CELLS)
        outputs = heat, size, nn.Conv2d(WIDTHS[-1], 2, 1)
        self.heads = nn.ModuleList(nn.Sequential(conv(WIDTHS[-1], WIDTHS[-1], nn.ReLU, 3), each) for each in outputs)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        maps = self._maps(batch["pictures"])
        heat, sizes, offsets = (each.flatten(2) for each in maps)  # (B, values, cells)
        targets, cells = batch["targets"], cell_centres(maps[0])
        picture, kind, xyxy = targets[:, 0].long(), targets[:, 1].long(), targets[:, 2:] / STRIDE
        centre, size = (xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]
        cell = (centre[:, None] - cells).abs().sum(-1).argmin(1)
        spread = (size / 6).clamp(min=0.5)[:, None]
        bumps = ((cells[cell, None] - cells) / spread).square().sum(-1).div(-2).exp()  # (N, cells)
        planes = (picture * heat.shape[1] + kind)[:, None].expand_as(bumps)
        wanted = torch.zeros_like(heat).flatten(0, 1).scatter_reduce(0, planes, bumps, "amax").view_as(heat)
        chance = heat.sigmoid()
        hits, misses = (1 - chance).square() * logsigmoid(heat), chance.square() * logsigmoid(-heat) * (1 - wanted) ** 4
        count = max(len(targets), 1)
        return {
            "centre": -torch.where(wanted == 1, hits, misses).sum() / count,
            "size": SIZE_WEIGHT * (sizes[picture, :, cell] - size).abs().sum() / count,
            "offset": (offsets[picture, :, cell] + cells[cell] - centre).abs().sum() / (2 * count),
        }

    def candidates(self, pictures: Tensor) -> Tensor:
        heat, sizes, offsets = self._maps(pictures)
        best = heat.amax(1, keepdim=True)
        heat = torch.where(best >= max_pool2d(best, 3, 1, 1), heat, NO_PEAK)
        centre, half = cell_centres(heat) + offsets.flatten(2).transpose(1, 2), sizes.flatten(2).transpose(1, 2) / 2
        return sigmoid_candidates(
            torch.cat([centre - half, centre + half], -1) * STRIDE, heat.flatten(2).transpose(1, 2)
        )

    def _maps(self, pictures: Tensor) -> list[Tensor]:
        features = self.neck(self.backbone(self.normalise(pictures))[32])
        return [head(features).float() for head in self.heads]
