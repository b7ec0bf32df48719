"""What training, export and the runtimes need from a model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor, nn

from uavdetect.models.backbones import Backbone
from uavdetect.models.info import ModelInfo


@dataclass(frozen=True)
class Exportable:
    """A network from arrays to one array."""

    module: nn.Module
    example: tuple[Tensor, ...]
    free_axes: tuple[tuple[int, ...], ...]  # of each input, those whose length may differ from the example's


class ClassOutput(nn.Conv2d):
    """A last 1x1 layer. For each of `repeats` it gives `leading` values and then one a class."""

    bias: nn.Parameter

    def __init__(self, inputs: int, leading: int, classes: int, repeats: int = 1) -> None:
        super().__init__(inputs, repeats * (leading + classes), 1)
        self.leading, self.repeats = leading, repeats
        nn.init.normal_(self.weight, std=0.01)
        nn.init.zeros_(self.bias)


class Trainable(nn.Module, ABC):
    backbone: Backbone

    def __init__(self, info: ModelInfo) -> None:
        super().__init__()
        self.info = info

    @abstractmethod
    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return the named losses, whose sum is minimised."""

    @abstractmethod
    def networks(self) -> dict[str, Exportable]:
        """Return the networks that the model's finder runs, by the names that it calls them."""

    def inherit(self, parent: "Trainable") -> None:
        """Take the weights of a model of the same architecture, matching its classes to ours by name."""
        weights, own = parent.state_dict(), self.state_dict()
        known = [name.casefold() for name in parent.info.classes]
        pairs = [(n, known.index(k.casefold())) for n, k in enumerate(self.info.classes) if k.casefold() in known]
        for name, layer in self.named_modules():
            if isinstance(layer, ClassOutput):
                for key in (f"{name}.weight", f"{name}.bias"):
                    old, new = (source[key].unflatten(0, (layer.repeats, -1)) for source in (weights, own))
                    new[:, : layer.leading] = old[:, : layer.leading]
                    for ours, theirs in pairs:
                        new[:, layer.leading + ours] = old[:, layer.leading + theirs]
                    weights[key] = own[key]
        self.load_state_dict(weights)
