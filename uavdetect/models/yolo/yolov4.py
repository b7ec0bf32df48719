"""YOLOv4: SPP and a PANet. In the lightweight form, the neck's and heads' 3x3 convolutions are separable."""

import torch
from torch import Tensor, nn

from uavdetect.models.backbones import timm_backbone
from uavdetect.models.blocks import ACTIVATIONS, Act, Spatial, SpatialPyramidPool, bottlenecks, conv, dense, separable
from uavdetect.models.info import ModelInfo
from uavdetect.models.table import BackboneSpec
from uavdetect.models.yolo.model import Yolo


class TopDown(nn.Module):
    def __init__(self, tap: int, width: int, act: Act, spatial: Spatial) -> None:
        super().__init__()
        self.coarse = nn.Sequential(conv(2 * width, width, act), nn.Upsample(scale_factor=2))
        self.tap = conv(tap, width, act)
        self.mix = bottlenecks(2 * width, width, act, 2, spatial)

    def forward(self, coarse: Tensor, tap: Tensor) -> Tensor:
        return self.mix(torch.cat([self.tap(tap), self.coarse(coarse)], dim=1))


class BottomUp(nn.Module):
    def __init__(self, width: int, act: Act, spatial: Spatial) -> None:
        super().__init__()
        self.fine = spatial(width // 2, width, act, 2)
        self.mix = bottlenecks(2 * width, width, act, 2, spatial)

    def forward(self, fine: Tensor, level: Tensor) -> Tensor:
        return self.mix(torch.cat([self.fine(fine), level], dim=1))


class PanNeck(nn.Module):
    widths = (128, 256, 512)  # at strides 8, 16 and 32

    def __init__(self, channels: dict[int, int], act: Act, spatial: Spatial) -> None:
        super().__init__()
        before, after = (bottlenecks(inputs, 512, act, 1, spatial) for inputs in (channels[32], 2048))
        self.top = nn.Sequential(before, SpatialPyramidPool(), after)
        self.down_to_16 = TopDown(channels[16], 256, act, spatial)
        self.down_to_8 = TopDown(channels[8], 128, act, spatial)
        self.up_to_16, self.up_to_32 = BottomUp(256, act, spatial), BottomUp(512, act, spatial)

    def forward(self, taps: dict[int, Tensor]) -> list[Tensor]:
        coarse = self.top(taps[32])
        middle = self.down_to_16(coarse, taps[16])
        fine = self.down_to_8(middle, taps[8])
        middle = self.up_to_16(fine, middle)
        return [fine, middle, self.up_to_32(middle, coarse)]


class YoloV4(Yolo):
    def __init__(self, info: ModelInfo, backbone: BackboneSpec, spatial: Spatial = dense) -> None:
        act, body = ACTIVATIONS[info.activation], timm_backbone(backbone)
        neck = PanNeck(body.channels, act, spatial)
        super().__init__(info, body, neck, [(spatial(width, 2 * width, act, 1), 2 * width) for width in neck.widths])


class LiteYoloV4(YoloV4):
    def __init__(self, info: ModelInfo, backbone: BackboneSpec) -> None:
        super().__init__(info, backbone, separable)
