"""Kestrel's two networks. Both see brightness alone: a speck has no colour to speak of, and infrared has none."""

import torch
from torch import Tensor, nn

from uavdetect.models.backbones import Backbone
from uavdetect.models.blocks import conv
from uavdetect.models.kestrel.geometry import MIN_CROP_SIDE
from uavdetect.models.trainable import ClassOutput

HEAT_PRIOR = -5.0  # a logit
MAX_KNOWN_SCALE = 4.0  # crops that were shrunk by more than this are all alike
MID_GREY = 128  # taken off first, since in half precision the filters no longer sum to exactly zero
FLAT_CONTRAST = 6.0  # grey levels; keeps the noise of a blank crop from being stretched


class Search(nn.Module):
    """(B, H, W) uint8 -> (B, 10, H/8, W/8): a heat logit, the centre's offset in cells, and the log of the size.

    The first five are for a picture at full resolution. The others are for a coarse level, where a speck is no target.
    It runs on every pixel, so it is held to about 160 multiplications a pixel.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(1, 16, 6, stride=4, bias=False)
        self.fine = nn.Sequential(nn.BatchNorm2d(16), nn.ReLU(), conv(16, 24, nn.ReLU, kernel=3, stride=2))
        self.context = nn.Sequential(
            conv(24, 32, nn.ReLU, kernel=3, stride=2),
            conv(32, 32, nn.ReLU, kernel=3),
            conv(32, 24, nn.Identity),
            nn.Upsample(scale_factor=2),
        )
        self.lateral = conv(24, 24, nn.Identity)
        self.output = nn.Conv2d(24, 10, 1)
        assert self.output.bias is not None
        nn.init.normal_(self.output.weight, std=0.01)
        nn.init.zeros_(self.output.bias)
        nn.init.constant_(self.output.bias[::5], HEAT_PRIOR)

    def forward(self, pictures: Tensor) -> Tensor:
        # Filters that sum to zero are blind to brightness, and without padding a picture's edge is no edge to them.
        weight = self.stem.weight - self.stem.weight.mean(dim=(2, 3), keepdim=True)
        fine = self.fine(nn.functional.conv2d(pictures[:, None].float() - MID_GREY, weight, stride=4))
        return self.output((self.lateral(fine) + self.context(fine)).relu()).float()


class Verifier(nn.Module):
    """(B, S, S) crops in grey levels, and their (B,) sides in the picture -> (B, 5 + classes).

    A row holds a presence logit, the centre's offset and the log of the size in crop sides, and class logits.
    """

    def __init__(self, backbone: Backbone, crop_size: int, classes: int) -> None:
        super().__init__()
        self.backbone = backbone
        self.stride = max(backbone.channels)
        width = 192
        self.gather = nn.Conv2d(backbone.channels[self.stride], width, crop_size // self.stride, bias=False)
        self.scale = nn.Conv2d(1, width, 1, bias=False)
        self.mix = nn.Sequential(nn.BatchNorm2d(width), nn.ReLU())
        self.output = ClassOutput(width, leading=5, classes=classes)

    def forward(self, crops: Tensor, sides: Tensor) -> Tensor:
        # Each crop's own brightness and contrast belong to the recording, not to the target.
        grey = crops[:, None].float()
        grey = grey - grey.mean(dim=(2, 3), keepdim=True)
        grey = grey / ((grey * grey).mean(dim=(2, 3), keepdim=True).sqrt() + FLAT_CONTRAST)
        features = self.backbone(torch.cat([grey, grey, grey], dim=1))[self.stride]
        # A crop alone does not tell a speck from something large that was shrunk.
        scale = (sides / MIN_CROP_SIDE).clamp(max=MAX_KNOWN_SCALE).log()
        # Summed flat: OpenVINO fuses a sum of maps into the convolution, and in bf16 gets that wrong for a single crop.
        summed = self.gather(features).flatten(1) + self.scale(scale[:, None, None, None]).flatten(1)
        return self.output(self.mix(summed[..., None, None])).float().flatten(1)
