"""Layers that the families share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from uavdetect.models.info import Activation

Act = Callable[[], nn.Module]
Spatial = Callable[[int, int, Act, int], nn.Module]  # a 3x3 layer, from its inputs, outputs, activation and stride


class _MishBySigmoid(torch.autograd.Function):
    """With s = sigmoid(-x), tanh(softplus(x)) = 2 / (1 + s²) - 1: one exponential in place of three slow functions."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        s = x.neg().sigmoid_()
        gate = s.square().add_(1).reciprocal_().mul_(2).sub_(1)
        ctx.save_for_backward(gate.square().sub_(1).mul_(s.sub_(1)).mul_(x).add_(gate))  # the slope
        return gate.mul_(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return gradient * ctx.saved_tensors[0]


class Mish(nn.Mish):
    """PyTorch's own Mish takes over a quarter of a training step on the CPU."""

    def forward(self, x: Tensor) -> Tensor:
        quicker = x.requires_grad and self.training and x.is_cpu and x.dtype == torch.float32
        return _MishBySigmoid.apply(x) if quicker else super().forward(x)


ACTIVATIONS: dict[Activation, Act] = {"mish": Mish, "relu6": nn.ReLU6, "leaky": partial(nn.LeakyReLU, 0.1)}


def conv(inputs: int, outputs: int, act: Act, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Sequential:
    """Convolution, BN, activation."""
    layer = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, groups=groups, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), act())


def dense(inputs: int, outputs: int, act: Act, stride: int = 1) -> nn.Sequential:
    return conv(inputs, outputs, act, 3, stride)


def separable(inputs: int, outputs: int, act: Act, stride: int = 1) -> nn.Sequential:
    """A depthwise 3x3 and then a pointwise 1x1."""
    return nn.Sequential(conv(inputs, inputs, act, 3, stride, groups=inputs), conv(inputs, outputs, act))


def bottlenecks(inputs: int, width: int, act: Act, repeats: int, spatial: Spatial = dense) -> nn.Sequential:
    """A 1x1 to `width`, then `repeats` times a 3x3 to twice that and a 1x1 back."""
    layers: list[nn.Module] = [conv(inputs, width, act)]
    for _ in range(repeats):
        layers += [spatial(width, 2 * width, act, 1), conv(2 * width, width, act)]
    return nn.Sequential(*layers)


def cell_centres(maps: Tensor) -> Tensor:
    """(B, C, H, W) -> (H * W, 2): x and y of each cell's middle, in cells."""
    ys, xs = (torch.arange(length, dtype=torch.float32, device=maps.device) + 0.5 for length in maps.shape[2:])
    return torch.stack(torch.broadcast_tensors(xs[None], ys[:, None]), dim=-1).flatten(0, 1)


class SpatialPyramidPool(nn.Module):
    """The input beside its maxima over 5, 9 and 13 cells. Pooling by 5 three times gives the same, sooner."""

    def forward(self, features: Tensor) -> Tensor:
        levels = [features]
        for _ in range(3):
            levels.append(nn.functional.max_pool2d(levels[-1], 5, 1, 2))
        return torch.cat(levels[::-1], dim=1)


class Normalise(nn.Module):
    """(B, H, W, 3) uint8 -> normalised (B, 3, H, W), channels-last in memory."""

    gain: Tensor
    offset: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        means, stds = torch.tensor(mean).view(1, 3, 1, 1), torch.tensor(std).view(1, 3, 1, 1)
        self.register_buffer("gain", 1 / (255 * stds), persistent=False)
        self.register_buffer("offset", -means / stds, persistent=False)

    def forward(self, pictures: Tensor) -> Tensor:
        return pictures.permute(0, 3, 1, 2).to(self.gain.dtype) * self.gain + self.offset
