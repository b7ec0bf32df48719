"""EfficientDet-D0: a BiFPN and shared heads on timm's EfficientNet-B0, trained with RetinaNet's losses."""

import math
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d, one_hot, silu, smooth_l1_loss
from torchvision.models.detection._utils import BoxCoder, Matcher
from torchvision.ops import box_iou, sigmoid_focal_loss

from uavdetect.models.anchored import decoded, sigmoid_candidates, targets_by_picture
from uavdetect.models.backbones import timm_backbone
from uavdetect.models.blocks import Normalise, cell_centres, conv
from uavdetect.models.info import ModelInfo
from uavdetect.models.table import BackboneSpec
from uavdetect.models.trainable import ClassOutput, SinglePass

WIDTH, REPEATS, HEAD_LAYERS = 64, 3, 3
STRIDES = (8, 16, 32, 64, 128)
# Sides in strides: three scales an octave, at three aspects.
ANCHORS = [
    (4 * 2 ** (step / 3) * math.sqrt(aspect), 4 * 2 ** (step / 3) / math.sqrt(aspect))
    for step, aspect in product(range(3), (1, 2, 0.5))
]
CLASS_PRIOR = -4.6  # a logit


def _separable() -> nn.Sequential:
    """Unlike the lightweight YOLOv4's, it has nothing between its two halves."""
    return nn.Sequential(_depthwise(), nn.Conv2d(WIDTH, WIDTH, 1, bias=False))


def _depthwise() -> nn.Conv2d:
    return nn.Conv2d(WIDTH, WIDTH, 3, padding=1, groups=WIDTH, bias=False)


def _halved(features: Tensor) -> Tensor:
    return max_pool2d(features, 3, 2, 1)


class _Fusion(nn.Module):
    """The paper's fast normalised fusion."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.shares = nn.Parameter(torch.ones(inputs))
        self.mix = nn.Sequential(_separable(), nn.BatchNorm2d(WIDTH))

    def forward(self, *inputs: Tensor) -> Tensor:
        shares = self.shares.relu()
        shares = shares / (shares.sum() + 1e-4)
        fused = inputs[0] * shares[0]
        for index in range(1, len(inputs)):
            fused = fused + inputs[index] * shares[index]
        return self.mix(silu(fused))


class _BiFpnLayer(nn.Module):
    """Levels run from the finest. The first layer narrows the backbone's taps, separately for each use."""

    def __init__(self, channels: list[int]) -> None:
        super().__init__()

        def narrowed(inputs: int) -> nn.Module:
            return nn.Identity() if inputs == WIDTH else conv(inputs, WIDTH, nn.Identity)

        self.for_down = nn.ModuleList(map(narrowed, channels))
        self.for_up = nn.ModuleList(map(narrowed, channels[1:-1]))
        self.down = nn.ModuleList(_Fusion(2) for _ in channels[:-1])
        self.up = nn.ModuleList(_Fusion(inputs) for inputs in [*[3] * len(self.for_up), 2])

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        middle = [narrow(level) for narrow, level in zip(self.for_down, levels, strict=True)]
        for index in reversed(range(len(self.down))):
            middle[index] = self.down[index](middle[index], interpolate(middle[index + 1], scale_factor=2.0))
        outputs = middle[:1]
        for index, fusion in enumerate(self.up, 1):
            skip = [self.for_up[index - 1](levels[index])] if index <= len(self.for_up) else []
            outputs.append(fusion(*skip, middle[index], _halved(outputs[-1])))
        return outputs


class _Head(nn.Module):
    """Levels share its convolutions but not its BN. Gives (B, cells * anchors, values)."""

    def __init__(self, output: nn.Conv2d) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_separable() for _ in range(HEAD_LAYERS))
        self.norms = nn.ModuleList(nn.BatchNorm2d(WIDTH) for _ in range(HEAD_LAYERS * len(STRIDES)))
        self.output = nn.Sequential(_depthwise(), output)

    def forward(self, levels: list[Tensor]) -> Tensor:
        outputs = []
        for level, features in enumerate(levels):
            for depth, layer in enumerate(self.layers):
                features = silu(self.norms[level * HEAD_LAYERS + depth](layer(features)))
            outputs.append(self.output(features).permute(0, 2, 3, 1).unflatten(3, (len(ANCHORS), -1)).flatten(1, 3))
        return torch.cat(outputs, dim=1).float()


class EfficientDet(SinglePass):
    anchor_sides: Tensor

    def __init__(self, info: ModelInfo, backbone: BackboneSpec) -> None:
        super().__init__(info)
        self.normalise = Normalise(info.mean, info.std)
        self.backbone = body = timm_backbone(backbone)
        self.coarser = conv(body.channels[32], WIDTH, nn.Identity)
        first = [body.channels.get(stride, WIDTH) for stride in STRIDES]
        self.neck = nn.Sequential(_BiFpnLayer(first), *(_BiFpnLayer([WIDTH] * 5) for _ in range(REPEATS - 1)))
        classes = ClassOutput(WIDTH, leading=0, classes=len(info.classes), repeats=len(ANCHORS))
        nn.init.constant_(classes.bias, CLASS_PRIOR)
        self.class_head, self.box_head = _Head(classes), _Head(nn.Conv2d(WIDTH, 4 * len(ANCHORS), 1))
        self.register_buffer("anchor_sides", torch.tensor(ANCHORS), persistent=False)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        logits, offsets, anchors = self._outputs(batch["pictures"])
        matcher, coder = Matcher(0.5, 0.4, allow_low_quality_matches=True), BoxCoder((1, 1, 1, 1))
        wanted, counted = torch.zeros_like(logits), torch.ones_like(logits[..., 0], dtype=torch.bool)
        box, matched = offsets.sum() * 0, 0
        for index, targets in enumerate(targets_by_picture(batch)):
            if len(targets["boxes"]):
                matches = matcher(box_iou(targets["boxes"], anchors))
                rows = (matches >= 0).nonzero()[:, 0]
                counted[index] = matches != Matcher.BETWEEN_THRESHOLDS
                wanted[index, rows] = one_hot(targets["labels"][matches[rows]] - 1, logits.shape[2]).float()
                true_offsets = coder.encode_single(targets["boxes"][matches[rows]], anchors[rows])
                box = box + smooth_l1_loss(offsets[index, rows], true_offsets, beta=0.1, reduction="sum")
                matched += len(rows)
        classes = sigmoid_focal_loss(logits[counted], wanted[counted], gamma=1.5, reduction="sum")
        return {"box": box / max(matched, 1), "class": classes / max(matched, 1)}

    def candidates(self, pictures: Tensor) -> Tensor:
        logits, offsets, anchors = self._outputs(pictures)
        return sigmoid_candidates(decoded(offsets, anchors), logits)

    def _outputs(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        taps = self.backbone(self.normalise(pictures))
        coarser = _halved(self.coarser(taps[32]))
        levels = self.neck([taps[8], taps[16], taps[32], coarser, _halved(coarser)])
        half = self.anchor_sides.float() / 2
        anchors = [
            (torch.cat([cell_centres(level)[:, None] - half, cell_centres(level)[:, None] + half], -1) * stride)
            for level, stride in zip(levels, STRIDES, strict=True)
        ]
        return self.class_head(levels), self.box_head(levels), torch.cat(anchors).flatten(0, 1)
