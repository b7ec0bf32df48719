"""YOLOv3, and YOLOv3-SPP3 with its SPP block at each scale."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from uavdetect.models.backbones import timm_backbone
from uavdetect.models.blocks import ACTIVATIONS, Act, SpatialPyramidPool, bottlenecks, conv, dense
from uavdetect.models.info import ModelInfo
from uavdetect.models.table import BackboneSpec
from uavdetect.models.yolo.model import Yolo

WIDTHS = (512, 256, 128)  # at strides 32, 16 and 8
Level = Callable[[int, int, Act], nn.Module]  # from its input's channels and its width


class PyramidNeck(nn.Module):
    """From stride 32 down, each level also gets the one before, halved in width and doubled in size."""

    def __init__(self, levels: Sequence[nn.Module], widths: Sequence[int], act: Act) -> None:
        super().__init__()
        self.levels = nn.ModuleList(levels)
        self.routes = nn.ModuleList(
            nn.Sequential(conv(width, width // 2, act), nn.Upsample(scale_factor=2)) for width in widths[:-1]
        )

    def forward(self, taps: dict[int, Tensor]) -> list[Tensor]:
        outputs = [self.levels[0](taps[32])]
        for index, route in enumerate(self.routes, 1):
            outputs.append(self.levels[index](torch.cat([route(outputs[-1]), taps[32 >> index]], dim=1)))
        return outputs[::-1]


def _plain_level(inputs: int, width: int, act: Act) -> nn.Module:
    return bottlenecks(inputs, width, act, 2)


def _spp_level(inputs: int, width: int, act: Act) -> nn.Module:
    """The published network puts the block at a different depth on each scale."""
    pool = SpatialPyramidPool()
    if width == 512:
        return nn.Sequential(bottlenecks(inputs, 512, act, 1), pool, bottlenecks(2048, 512, act, 1))
    if width == 256:
        return nn.Sequential(conv(inputs, 256, act), dense(256, 512, act), pool, bottlenecks(2048, 256, act, 1))
    return nn.Sequential(bottlenecks(inputs, 128, act, 1), pool, dense(512, 256, act), conv(256, 128, act))


class YoloV3(Yolo):
    def __init__(self, info: ModelInfo, backbone: BackboneSpec, level: Level = _plain_level) -> None:
        act, body = ACTIVATIONS[info.activation], timm_backbone(backbone)
        inputs = body.channels[32], body.channels[16] + WIDTHS[1], body.channels[8] + WIDTHS[2]
        neck = PyramidNeck([level(*sizes, act) for sizes in zip(inputs, WIDTHS, strict=True)], WIDTHS, act)
        super().__init__(info, body, neck, [(dense(width, 2 * width, act), 2 * width) for width in WIDTHS[::-1]])


class YoloV3Spp3(YoloV3):
    def __init__(self, info: ModelInfo, backbone: BackboneSpec) -> None:
        super().__init__(info, backbone, _spp_level)
