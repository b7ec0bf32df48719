"""Distillation: the pruned model also learns what its parent makes of each training input."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, kl_div

from uavdetect.models.trainable import Trainable
from uavdetect.training.coach import Coach

TEMPERATURE = 2.0


class Distiller(Coach):
    def __init__(self, parent: Trainable) -> None:
        super().__init__()
        self._parent = parent

    def attach(self, model: Trainable, average: Trainable) -> None:
        self._parent.to(next(model.parameters()).device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        theirs = [name.casefold() for name in self._parent.info.classes]
        ours = [name.casefold() for name in model.info.classes]
        self._columns = [[5 + names.index(name) for name in ours if name in theirs] for names in (ours, theirs)]
        # Kestrel is taught in its verifier, on the crops that its own search chose.
        if hasattr(model, "verifier"):
            self._teach, self._presence = self._parent.get_submodule("verifier"), 0
            first = last = model.get_submodule("verifier")
        else:
            (network,) = self._parent.networks().values()
            self._teach, self._presence = network.module, 4
            first, last = model.get_submodule("normalise"), model.get_submodule("head")
        first.register_forward_pre_hook(self._keep_inputs)
        last.register_forward_hook(self._keep_rows)

    def losses(self) -> dict[str, Tensor]:
        with torch.no_grad():
            taught = self._teach(*self._inputs).flatten(0, -2).float()
        rows = self._rows.flatten(0, -2).float()
        logits, chance = rows[:, self._presence], taught[:, self._presence].sigmoid()
        # Weighted as the detection losses are, or the empty sky would drown the targets.
        presence = (logits.sigmoid() - chance).square() * binary_cross_entropy_with_logits(
            logits, chance, reduction="none"
        )
        ours, theirs = (
            (each[:, columns] / TEMPERATURE).log_softmax(1)
            for each, columns in zip((rows, taught), self._columns, strict=True)
        )
        kinds = kl_div(ours, theirs, reduction="none", log_target=True).sum(1) * TEMPERATURE**2
        sure = chance * (chance > 0.3)
        return {"parent": (presence.sum() + (sure * kinds).sum()) / sure.sum().clamp(min=len(self._inputs[0]))}

    def _keep_inputs(self, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        self._inputs = inputs

    def _keep_rows(self, _: nn.Module, __: object, rows: Tensor) -> None:
        self._rows = rows
