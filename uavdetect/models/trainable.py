"""What training, export and the runtimes need from a model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from uavdetect.models.info import ModelInfo
from uavdetect.models.single_pass import NETWORK
from uavdetect.models.table import model_spec


@dataclass(frozen=True)
class Exportable:
    """A network from arrays to one array."""

    module: nn.Module
    example: tuple[Tensor, ...]
    free_axes: tuple[tuple[int, ...], ...]  # of each input, those whose length may differ from the example's


@dataclass(frozen=True)
class ClassRows:
    """How a last layer's outputs are laid out: `repeats` times, `leading` slots and then one a class."""

    leading: int = 0
    repeats: int = 1


class ClassOutput(nn.Conv2d):
    """A last 1x1 layer with an output for each class."""

    bias: nn.Parameter

    def __init__(self, inputs: int, leading: int, classes: int, repeats: int = 1) -> None:
        super().__init__(inputs, repeats * (leading + classes), 1)
        self.rows = ClassRows(leading, repeats)
        nn.init.normal_(self.weight, std=0.01)
        nn.init.zeros_(self.bias)


class Trainable(nn.Module, ABC):
    backbone: nn.Module  # the layers that come from ImageNet, under timm's names

    def __init__(self, info: ModelInfo) -> None:
        super().__init__()
        self.info = info

    @abstractmethod
    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return the named losses, whose sum is minimised."""

    @abstractmethod
    def networks(self) -> dict[str, Exportable]:
        """Return the networks that the model's finder runs, by the names that it calls them."""

    def class_layers(self) -> Iterator[tuple[nn.Module, ClassRows]]:
        """The layers whose size depends on the classes."""
        return ((layer, layer.rows) for layer in self.modules() if isinstance(layer, ClassOutput))

    def inherit(self, parent: "Trainable") -> None:
        """Take the weights of a model of the same architecture, matching its classes to ours by name."""
        weights, own = parent.state_dict(), self.state_dict()
        known = [name.casefold() for name in parent.info.classes]
        pairs = [(n, known.index(k.casefold())) for n, k in enumerate(self.info.classes) if k.casefold() in known]
        names = {layer: name for name, layer in self.named_modules()}
        for layer, rows in self.class_layers():
            for key in (f"{names[layer]}.weight", f"{names[layer]}.bias"):
                old = weights[key].unflatten(0, (rows.repeats, rows.leading + len(known), -1))
                new = own[key].unflatten(0, (rows.repeats, rows.leading + len(self.info.classes), -1))
                new[:, : rows.leading] = old[:, : rows.leading]
                for ours, theirs in pairs:
                    new[:, rows.leading + ours] = old[:, rows.leading + theirs]
                weights[key] = own[key]
        self.load_state_dict(weights)


class SinglePass(Trainable):
    """A model that gets from a picture to its candidates in one network."""

    @abstractmethod
    def candidates(self, pictures: Tensor) -> Tensor:
        """(B, H, W, 3) uint8 -> (B, N, 5 + classes): xyxy in input pixels, a presence logit, class logits."""

    def networks(self) -> dict[str, Exportable]:
        family = model_spec(self.info.architecture).family
        cells = (4, 5) if family.takes_crops else (1, 1)
        example = torch.zeros(1, *(count * family.side_step for count in cells), 3, dtype=torch.uint8)
        return {NETWORK: Exportable(_Candidates(self), (example,), ((1, 2) if family.takes_crops else (),))}


class _Candidates(nn.Module):
    def __init__(self, model: SinglePass) -> None:
        super().__init__()
        self.model = model

    def forward(self, pictures: Tensor) -> Tensor:
        return self.model.candidates(pictures)
