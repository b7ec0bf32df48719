"""Cutting channels and residual blocks out of a network, and folding what they still gave into what stays."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from uavdetect.errors import Refusal
from uavdetect.models.info import Pruned
from uavdetect.models.narrow import keep_channels, remove_blocks
from uavdetect.models.trainable import Trainable
from uavdetect.pruning.graph import ChannelGraph, run_examples
from uavdetect.pruning.ranking import largest_scales, leaving_ratios, norms_in, weakest_blocks


class Cutter:
    """Makes smaller copies of a model, which must be on the CPU in evaluation mode. It is left as it is."""

    def __init__(self, model: Trainable) -> None:
        self.model, self.graph = model, ChannelGraph.of(model)
        self.blocks = weakest_blocks(model)
        self._ratios = leaving_ratios(self.graph, largest_scales(model, self.graph))

    def cut(self, ratio: float, blocks: int = 0) -> Trainable:
        if blocks > len(self.blocks):
            raise Refusal(f"The model has {len(self.blocks)} residual blocks, so {blocks} cannot be removed.")
        child, kept, removed = copy.deepcopy(self.model), self._ratios > ratio, self.blocks[:blocks]
        with torch.no_grad():
            # With a scale of zero, whatever is to go gives a constant. The child must act like this network.
            for name, channels in self.graph.norms.items():
                child.get_parameter(f"{name}.weight")[~kept[channels]] = 0
            for name in removed:
                norms_in(child.get_submodule(name))[-1].weight.zero_()
            wanted: dict[str, Tensor] = {}
            self._watch(child, lambda name, output: wanted.__setitem__(name, output.clone()))
            shape = self._narrow(child, kept, removed)
            self._fold(child, kept, wanted)
        child.info = child.info.model_copy(update={"pruned": shape, "threshold": None})
        return child

    def _narrow(self, child: Trainable, kept: np.ndarray, removed: list[str]) -> Pruned:
        shape = (child.info.pruned or Pruned()).model_copy(deep=True)
        ends = {name: (layer.inputs, layer.outputs) for name, layer in self.graph.convolutions.items()}
        for name, sides in (
            ends | {name: (channels[:0], channels) for name, channels in self.graph.norms.items()}
        ).items():
            inputs, outputs = (torch.from_numpy(kept[channels]) for channels in sides)
            keep_channels(child.get_submodule(name), inputs, outputs)
            for widths, rows in ((shape.inputs, inputs), (shape.outputs, outputs)):
                if not rows.all():
                    widths[name] = int(rows.sum())
        remove_blocks(child, removed)
        shape.removed += removed
        return shape

    def _fold(self, child: Trainable, kept: np.ndarray, wanted: dict[str, Tensor]) -> None:
        """What each convolution now lacks is a constant, read in the middle of its map, away from any padding."""
        lacks = {}

        def compare(name: str, output: Tensor) -> Tensor:
            whole = wanted[name][:, kept[self.graph.convolutions[name].outputs]]
            lacks[name] = (whole - output)[:, :, output.shape[2] // 2, output.shape[3] // 2].mean(0)
            return output.copy_(whole)  # so that the next layer shows only its own lack

        self._watch(child, compare)
        for name, lack in lacks.items():
            if norm := self.graph.convolutions[name].norm:
                child.get_buffer(f"{norm}.running_mean").sub_(lack)
            else:
                child.get_parameter(f"{name}.bias").add_(lack)

    def _watch(self, model: Trainable, see: Callable[[str, Tensor], Tensor | None]) -> None:
        """Run the examples and show each convolution's output to `see`, which may replace it."""
        names = {layer: name for name, layer in model.named_modules() if name in self.graph.convolutions}
        hooks = [layer.register_forward_hook(lambda layer, _, output: see(names[layer], output)) for layer in names]
        run_examples(model)
        for hook in hooks:
            hook.remove()
