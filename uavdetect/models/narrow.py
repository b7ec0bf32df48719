"""Giving a full-size network the shape of a pruned one."""

from collections.abc import Iterable

import torch
from timm.models.cspnet import CrossStage, DarkBlock
from torch import Tensor, nn

from uavdetect.models.info import Pruned

Rows = Tensor | slice  # the channels that stay


def narrow(model: nn.Module, shape: Pruned) -> None:
    """Raises ValueError if the network has no such layers, or narrower ones."""
    layers = dict(model.named_modules())
    blocks = residual_blocks(model)
    for name, width in (*shape.inputs.items(), *shape.outputs.items()):
        if not isinstance(layers.get(name), nn.Conv2d | nn.BatchNorm2d):
            raise ValueError(f"no layer {name} to narrow to {width}")
    if unknown := set(shape.removed) - blocks.keys():
        raise ValueError(f"no block {min(unknown)}")
    for name in shape.inputs.keys() | shape.outputs.keys():
        keep_channels(layers[name], slice(shape.inputs.get(name)), slice(shape.outputs.get(name)))
    remove_blocks(model, shape.removed)


def keep_channels(layer: nn.Module, inputs: Rows, outputs: Rows) -> None:
    for name, value in [*layer.named_parameters(recurse=False), *layer.named_buffers(recurse=False)]:
        if value.ndim:
            kept = value.detach()[outputs]
            kept = kept[:, inputs] if value.ndim == 4 and layer.groups == 1 else kept
            kept = kept.clone(memory_format=torch.contiguous_format)
            setattr(layer, name, nn.Parameter(kept) if isinstance(value, nn.Parameter) else kept)
    if isinstance(layer, nn.BatchNorm2d):
        layer.num_features = len(layer.weight)
    elif isinstance(layer, nn.Conv2d):
        layer.groups = len(layer.weight) if layer.groups > 1 else 1  # the grouped ones are all depthwise
        layer.out_channels, layer.in_channels = len(layer.weight), layer.weight.shape[1] * layer.groups


def remove_blocks(model: nn.Module, names: Iterable[str]) -> None:
    """Also tells each CSP stage the width that it now splits."""
    for name in names:
        model.set_submodule(name, nn.Identity())
    for stage in model.modules():
        if isinstance(stage, CrossStage):
            stage.expand_chs = stage.conv_exp.conv.out_channels


def residual_blocks(model: nn.Module) -> dict[str, nn.Module]:
    """The blocks that add to their own input, so that the network still runs without them."""
    return {
        name: module
        for name, module in model.named_modules()
        if isinstance(module, DarkBlock) or getattr(module, "has_skip", False)
    }
