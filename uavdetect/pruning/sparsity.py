"""L1 penalties on the BN scales.

Each is applied as a step towards zero after the optimiser's own, and is measured in the run's progress. So it does the
same in a run of any length, under any optimiser and precision, and scales reach exactly zero.
"""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from uavdetect.models.trainable import Trainable
from uavdetect.pruning.graph import ChannelGraph
from uavdetect.pruning.ranking import leaving_ratios, weakest_blocks
from uavdetect.training.coach import Coach
from uavdetect.training.events import SCALE_BINS, SCALE_LIMIT, Event, Scales

REPORTS = 100  # histograms a run
DEFENCE = 5.0  # the loss may move a scale this many times as fast as the even penalty does

# In shares of the run: the focused penalty measures until START and then takes RAMP to reach its ratio, with pauses
# that may delay it until END. A channel that it picks falls to zero within FADE.
START, RAMP, END, FADE = 0.08, 0.54, 0.73, 0.05
WARM = 0.02  # before this, the learning rate is too low for the loss to be compared with later ones
MEMORY, LOSS_MEMORY = 0.08, 0.03
PICKS = 100  # times a run
HIGHEST_RATIO = 0.9  # the paper's choice
MAX_LOSS_GROWTH = 1.1
MIN_RAMP_STEPS = 600  # a shorter run aims lower, or the damage would be done before the loss showed it
MARGIN = 0.005  # channels leave in packs, so a little more is made sparse than will be cut
WRITE_COST = 16  # multiplications that take as long as writing one output


class Penalty(Coach):
    def __init__(self, graph: ChannelGraph) -> None:
        super().__init__()
        self._graph = graph
        self._channels = np.concatenate(list(graph.norms.values()))  # of each scale, layer after layer
        self._reported, self._progress = -1, 0.0

    def attach(self, model: Trainable, average: Trainable) -> None:
        self._model = model
        self._scales, self._shifts = (self._parameters(model, kind) for kind in ("weight", "bias"))
        self._averaged = self._parameters(average, "weight"), self._parameters(average, "bias")
        self._prunable = self._tensor(self._graph.prunable[self._channels])

    def report(self) -> list[Event]:
        if self._reported == (number := int(self._progress * REPORTS)):
            return []
        self._reported = number
        scales = _joined(self._scales)[self._prunable].abs().cpu().numpy()
        counts, _ = np.histogram(scales[scales > 0].clip(max=SCALE_LIMIT), SCALE_BINS, (0, SCALE_LIMIT))
        return [Scales(progress=self._progress, zeros=int((scales == 0).sum()), counts=counts.tolist())]

    def _parameters(self, model: nn.Module, kind: str) -> list[Tensor]:
        return [model.get_parameter(f"{name}.{kind}") for name in self._graph.norms]

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._scales[0].device)


class EvenPenalty(Penalty):
    """The paper's: the same for every scale. Over the run, it moves each by `strength`."""

    def __init__(self, graph: ChannelGraph, strength: float) -> None:
        super().__init__(graph)
        self._strength = strength

    def attach(self, model: Trainable, average: Trainable) -> None:
        super().attach(model, average)
        self.state = {"scales": _joined(self._scales)}

    def after_step(self, before: float, after: float, rate: float, loss: float) -> None:
        self._progress = after
        # It anneals as the learning rate does.
        push = self._strength * (after - before + (math.sin(math.pi * after) - math.sin(math.pi * before)) / math.pi)
        # In a short run the push outgrows the optimiser's steps, and no channel could hold against it.
        stepped = _joined(self._scales)
        defended = self.state["scales"].lerp(stepped, max(1.0, DEFENCE * push / rate))
        shrunk = nn.functional.softshrink(defended, max(push, 0))
        _assign(self._scales, self.state["scales"].copy_(shrunk.where(self._prunable, stepped)))


class FocusedPenalty(Penalty):
    """Ours: only on the channels that do least for what they cost, a few more at a time, and on their shifts too.

    Without a ratio it aims at the paper's, but picks no more while the loss is well above where it began.
    """

    def __init__(self, graph: ChannelGraph, ratio: float | None, blocks: int) -> None:
        super().__init__(graph)
        self._ratio, self._blocks = ratio, blocks

    def attach(self, model: Trainable, average: Trainable) -> None:
        super().attach(model, average)
        self._owners = self._tensor(self._channels)
        self.state = {
            "use": self._tensor(np.zeros(len(self._graph.prunable), np.float32)),
            "zero_at": self._tensor(np.full(len(self._channels), np.inf, np.float32)),  # progress, for each scale
        } | {name: torch.zeros(()) for name in ("ramp", "usual_loss", "recent_loss")}

    def after_step(self, before: float, after: float, rate: float, loss: float) -> None:
        self._progress, state, step = after, self.state, after - before
        if step <= 0:
            return
        # To first order, how much the loss would change without the channel.
        pairs = zip(self._scales, self._shifts, strict=True)
        changes = _joined(scale * scale.grad + shift * shift.grad for scale, shift in pairs)  # type: ignore[operator]
        by_channel = torch.zeros_like(state["use"]).index_add_(0, self._owners, changes)
        state["use"].lerp_(by_channel.square(), min(1.0, step / min(after, MEMORY)))
        state["recent_loss"] += (loss - state["recent_loss"]) * min(1.0, step / min(after, LOSS_MEMORY))
        if before < START and after > WARM:
            state["usual_loss"] += (loss - state["usual_loss"]) * min(1.0, step / (after - WARM))
        if after > START and before < END:
            if self._ratio is not None:
                state["ramp"].add_(step / RAMP).clamp_(max=1)
            elif state["recent_loss"] <= MAX_LOSS_GROWTH * state["usual_loss"]:
                state["ramp"].add_(min(step / RAMP, 1 / MIN_RAMP_STEPS)).clamp_(max=1)
            if int(after * PICKS) != int(before * PICKS):
                self._pick(after + FADE)
        keep = (1 - step / (state["zero_at"] - before).clamp(min=step)).clamp(min=0)
        for live, averaged in zip((self._scales, self._shifts), self._averaged, strict=True):
            _assign(live, _joined(live) * keep)
            _assign(averaged, _joined(averaged) * (keep > 0))

    def _pick(self, zero_at: float) -> None:
        ramp, graph = float(self.state["ramp"]), self._graph
        alive = np.zeros(len(graph.prunable), bool)
        alive[self._channels[self.state["zero_at"].isinf().cpu().numpy()]] = True
        alive |= ~graph.prunable
        worth = np.where(alive, self.state["use"].cpu().numpy() / _costs(graph, alive), -1)
        goal = HIGHEST_RATIO if self._ratio is None else self._ratio and self._ratio + MARGIN
        picked = leaving_ratios(graph, worth) <= goal * (1 - (1 - ramp) ** 3)  # quickly while there is much to spare
        blocks = tuple(f"{name}." for name in weakest_blocks(self._model)[: round(self._blocks * ramp)])
        scales = np.concatenate([picked[channels] | name.startswith(blocks) for name, channels in graph.norms.items()])
        self.state["zero_at"].copy_(
            self.state["zero_at"].clamp(max=zero_at).where(self._tensor(scales), self.state["zero_at"])
        )


def _costs(graph: ChannelGraph, alive: np.ndarray) -> np.ndarray:
    """(channels,) each one's share of the weights plus its share of the work, in the network that is left."""
    weights, work = np.zeros((2, len(alive)))
    for layer in graph.convolutions.values():
        sides = [(layer.outputs, 1)]
        if not layer.depthwise:
            sides = [(layer.outputs, alive[layer.inputs].sum()), (layer.inputs, alive[layer.outputs].sum())]
        for channels, partners in sides:
            np.add.at(weights, channels, layer.kernel * partners)
            np.add.at(work, channels, layer.cells * (layer.kernel * partners + WRITE_COST))
    return weights / weights[alive].sum() + work / work[alive].sum()


def _joined(parts: Iterable[Tensor]) -> Tensor:
    with torch.no_grad():
        return torch.cat(list(parts))


def _assign(parts: list[Tensor], values: Tensor) -> None:
    with torch.no_grad():
        torch._foreach_copy_(parts, values.split([len(part) for part in parts]))
