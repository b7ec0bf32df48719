"""The lightweight YOLOv4: a MobileNet, SPP, and a PANet and heads of separable convolutions."""

import torch
from torch import Tensor, nn

from uavdetect.models.backbones import Backbone
from uavdetect.models.blocks import ACTIVATIONS, Act, Normalise, SpatialPyramidPool, conv, separable
from uavdetect.models.info import ModelInfo
from uavdetect.models.table import BackboneSpec
from uavdetect.models.trainable import Exportable, Trainable
from uavdetect.models.yolo.head import AnchorHead
from uavdetect.models.yolo.loss import yolo_losses


def bottlenecks(inputs: int, width: int, act: Act, repeats: int) -> nn.Sequential:
    """A 1x1 to `width`, then `repeats` times a 3x3 to twice that and a 1x1 back."""
    layers = [conv(inputs, width, act)]
    for _ in range(repeats):
        layers += [separable(width, 2 * width, act), conv(2 * width, width, act)]
    return nn.Sequential(*layers)


class TopDown(nn.Module):
    def __init__(self, tap: int, width: int, act: Act) -> None:
        super().__init__()
        self.coarse = nn.Sequential(conv(2 * width, width, act), nn.Upsample(scale_factor=2))
        self.tap = conv(tap, width, act)
        self.mix = bottlenecks(2 * width, width, act, repeats=2)

    def forward(self, coarse: Tensor, tap: Tensor) -> Tensor:
        return self.mix(torch.cat([self.tap(tap), self.coarse(coarse)], dim=1))


class BottomUp(nn.Module):
    def __init__(self, width: int, act: Act) -> None:
        super().__init__()
        self.fine = separable(width // 2, width, act, stride=2)
        self.mix = bottlenecks(2 * width, width, act, repeats=2)

    def forward(self, fine: Tensor, level: Tensor) -> Tensor:
        return self.mix(torch.cat([self.fine(fine), level], dim=1))


class PanNeck(nn.Module):
    widths = (128, 256, 512)  # at strides 8, 16 and 32

    def __init__(self, channels: dict[int, int], act: Act) -> None:
        super().__init__()
        self.top = nn.Sequential(
            bottlenecks(channels[32], 512, act, repeats=1), SpatialPyramidPool(), bottlenecks(2048, 512, act, repeats=1)
        )
        self.down_to_16, self.down_to_8 = TopDown(channels[16], 256, act), TopDown(channels[8], 128, act)
        self.up_to_16, self.up_to_32 = BottomUp(256, act), BottomUp(512, act)

    def forward(self, taps: dict[int, Tensor]) -> list[Tensor]:
        coarse = self.top(taps[32])
        middle = self.down_to_16(coarse, taps[16])
        fine = self.down_to_8(middle, taps[8])
        middle = self.up_to_16(fine, middle)
        return [fine, middle, self.up_to_32(middle, coarse)]


class YoloV4(Trainable):
    def __init__(self, info: ModelInfo, backbone: BackboneSpec) -> None:
        super().__init__(info)
        act = ACTIVATIONS[info.activation]
        self.normalise = Normalise(info.mean, info.std)
        self.backbone = Backbone(backbone)
        self.neck = PanNeck(self.backbone.channels, act)
        towers = [(separable(width, 2 * width, act), 2 * width) for width in PanNeck.widths]
        self.head = AnchorHead(towers, (8, 16, 32), info.anchors, len(info.classes))

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        predictions = self._network()(batch["pictures"])
        return yolo_losses(predictions, batch["targets"], self.head, batch["pictures"].shape[1:3])

    def networks(self) -> dict[str, Exportable]:
        example = torch.zeros(1, 128, 160, 3, dtype=torch.uint8)
        return {"yolo": Exportable(self._network(), (example,), free_axes=((1, 2),))}

    def _network(self) -> nn.Module:
        return nn.Sequential(self.normalise, self.backbone, self.neck, self.head)
