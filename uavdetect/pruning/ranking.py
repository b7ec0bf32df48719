"""The order in which channels and residual blocks leave a network."""

import math

import numpy as np
import torch
from torch import nn

from uavdetect.models.narrow import residual_blocks
from uavdetect.pruning.graph import ChannelGraph

MIN_LAYER_SHARE = 0.01
PACK = 8  # widths stay multiples of this, since the kernels work on that many channels at once


def largest_scales(model: nn.Module, graph: ChannelGraph) -> np.ndarray:
    """(channels,) the largest scale of each. A threshold on it gives layers in one sum the union of their masks."""
    scales = np.zeros(len(graph.prunable))
    for name, channels in graph.norms.items():
        np.maximum.at(scales, channels, model.get_parameter(f"{name}.weight").detach().abs().numpy())
    return scales


def leaving_ratios(graph: ChannelGraph, scores: np.ndarray) -> np.ndarray:
    """(channels,) the lowest ratio at which each is cut, as one threshold rises over the scores; inf if never.

    A layer's channels leave in packs, once the threshold has passed the whole pack.
    """
    packs, keys = [], []
    for channels in graph.layers:
        best_first = channels[np.argsort(-scores[channels], kind="stable")]
        for start in range(PACK * math.ceil(MIN_LAYER_SHARE * len(channels) / PACK), len(channels), PACK):
            packs.append(best_first[start : start + PACK])
            keys.append((scores[best_first[start]], -start / len(channels)))  # equal scores thin all layers alike
    ratios, counts, gone = np.full(len(scores), np.inf), graph.scale_counts, 0
    total = counts.sum()
    for index in sorted(range(len(packs)), key=keys.__getitem__):
        gone += counts[packs[index]].sum()
        ratios[packs[index]] = gone / total
    return ratios


def free_ratio(model: nn.Module, graph: ChannelGraph) -> float:
    """The highest ratio that cuts only channels whose scales are all zero, to three decimals."""
    scales = largest_scales(model, graph)
    ratios = leaving_ratios(graph, scales)
    return math.floor(1000 * ratios[ratios < ratios[scales > 0].min(initial=np.inf)].max(initial=0)) / 1000


def weakest_blocks(model: nn.Module) -> list[str]:
    """All residual blocks, by their mean scale."""
    means = {
        name: torch.cat([norm.weight.detach().abs() for norm in norms_in(block)]).mean().item()
        for name, block in residual_blocks(model).items()
    }
    return sorted(means, key=means.__getitem__)


def norms_in(module: nn.Module) -> list[nn.BatchNorm2d]:
    return [layer for layer in module.modules() if isinstance(layer, nn.BatchNorm2d)]
