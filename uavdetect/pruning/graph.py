"""Which channels of a network can only leave together, found by watching it run once.

Every channel gets a number. Channels that meet in a sum or a product, or pass through a depthwise layer, share one.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from uavdetect.models.trainable import Trainable

# Functions that treat each channel by itself. One that is not known here keeps its input whole, as the paper wants of
# `interpolate`.
CHANNELWISE = {
    *("relu", "hardtanh", "leaky_relu", "mish", "hardswish", "hardsigmoid", "sigmoid"),
    *("max_pool2d", "mean", "pad", "contiguous"),
}


@dataclass
class Convolution:
    inputs: np.ndarray  # channel numbers
    outputs: np.ndarray
    depthwise: bool
    kernel: int  # weights that join an input channel to an output channel
    cells: int  # of its output, for the example input
    norm: str | None = None  # the BN layer that its output goes to


@dataclass(frozen=True)
class ChannelGraph:
    convolutions: dict[str, Convolution]  # by layer name, in the order that they run
    norms: dict[str, np.ndarray]  # the channel numbers of each BN layer
    prunable: np.ndarray  # (channels,) bool

    @classmethod
    def of(cls, model: Trainable) -> "ChannelGraph":
        """The model must be on the CPU, in evaluation mode."""
        with _Tracer(model) as tracer:
            run_examples(model)
        return tracer.graph()

    @property
    def scale_counts(self) -> np.ndarray:
        """(channels,) how many prunable BN scales each has. A ratio is a share of their sum."""
        return np.bincount(np.concatenate(list(self.norms.values())), minlength=len(self.prunable)) * self.prunable

    @property
    def layers(self) -> list[np.ndarray]:
        """The prunable channels, divided by the layer that makes them. Layers that share their channels count once."""
        made = (np.unique(each.outputs) for each in self.convolutions.values() if not each.depthwise)
        return list({channels[0]: channels for channels in made if self.prunable[channels].all()}.values())


def run_examples(model: Trainable) -> None:
    with torch.no_grad():
        for network in model.networks().values():
            network.module(*network.example)


def _is_one_cell(features: Any) -> bool:
    return features.ndim > 1 and features.shape[2:].numel() == 1


@dataclass
class _Flow:
    tensor: Tensor  # held, so that no other gets its id
    channels: np.ndarray
    sources: list[Convolution] = field(default_factory=list)  # it is the plain sum of their outputs


class _Tracer(TorchFunctionMode):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self._names = {id(value): name.rpartition(".")[0] for name, value in model.state_dict(keep_vars=True).items()}
        self._flows: dict[int, _Flow] = {}
        self._parents: list[int] = []  # a union-find forest over the channels
        self._whole: list[np.ndarray] = []
        self._convolutions: dict[str, Convolution] = {}
        self._norms: dict[str, np.ndarray] = {}

    def __torch_function__(self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        result = func(*args, **(kwargs or {}))
        name = func.__name__.strip("_")
        given = [each for arg in args for each in (arg if isinstance(arg, list | tuple) else [arg])]
        flows = [self._flows[id(each)] for each in given if id(each) in self._flows]
        if name == "conv2d" and id(args[1]) in self._names:
            self._convolve(args[0], args[1], result)
        elif not flows or not isinstance(result, Tensor | tuple) or isinstance(result, torch.Size):
            pass
        elif name == "batch_norm":
            self._norms[layer := self._names[id(args[1])]] = flows[0].channels
            for source in flows[0].sources:
                source.norm = layer
            self._note(result, flows[0].channels)
        elif name in CHANNELWISE:
            self._note(result, flows[0].channels)
        elif name in ("flatten", "getitem") and _is_one_cell(args[0]) and _is_one_cell(result):
            self._note(result, flows[0].channels, flows[0].sources)
        elif name in ("add", "mul"):
            self._join(*(self._channels(each) for each in args))
            self._note(result, flows[0].channels, [s for flow in flows for s in flow.sources if name == "add"])
        elif name == "cat" and result.shape[1] == sum(each.shape[1] for each in args[0]):  # type: ignore[union-attr]
            self._note(result, np.concatenate([self._channels(each) for each in args[0]]))
        elif name == "split":  # a CSP stage, whose halves must stay equally wide
            self._join(*(halves := np.split(flows[0].channels, 2)))
            for half, channels in zip(result, halves, strict=True):
                self._note(half, channels)
        else:
            self._whole += [flow.channels for flow in flows]
        return result

    def graph(self) -> ChannelGraph:
        _, numbers = np.unique([self._root(channel) for channel in range(len(self._parents))], return_inverse=True)
        for each in self._convolutions.values():
            each.inputs, each.outputs = numbers[each.inputs], numbers[each.outputs]
        norms = {name: numbers[channels] for name, channels in self._norms.items()}
        prunable = np.zeros(numbers.max() + 1, bool)
        prunable[np.concatenate(list(norms.values()))] = True
        prunable[numbers[np.concatenate(self._whole)]] = False
        return ChannelGraph(self._convolutions, norms, prunable)

    def _convolve(self, features: Tensor, weight: Tensor, result: Tensor) -> None:
        inputs = self._channels(features)
        depthwise = weight.shape[1] < len(inputs)
        outputs = inputs if depthwise else self._fresh(len(weight))
        layer = Convolution(inputs, outputs, depthwise, weight[0, 0].numel(), result[:, 0].numel())
        self._convolutions[self._names[id(weight)]] = layer
        self._note(result, outputs, [layer])

    def _channels(self, tensor: Tensor) -> np.ndarray:
        """What no known layer made stays whole."""
        if id(tensor) not in self._flows:
            self._whole.append(channels := self._fresh(tensor.shape[1]))
            self._note(tensor, channels)
        return self._flows[id(tensor)].channels

    def _note(self, tensor: Any, channels: np.ndarray, sources: list[Convolution] | None = None) -> None:
        self._flows[id(tensor)] = _Flow(tensor, channels, sources or [])

    def _fresh(self, count: int) -> np.ndarray:
        self._parents += range(len(self._parents), len(self._parents) + count)
        return np.array(self._parents[-count:])

    def _join(self, first: np.ndarray, second: np.ndarray) -> None:
        for one, other in zip(first.tolist(), second.tolist(), strict=True):
            low, high = sorted((self._root(one), self._root(other)))
            self._parents[high] = low

    def _root(self, channel: int) -> int:
        while self._parents[channel] != channel:
            channel = self._parents[channel]
        return channel
