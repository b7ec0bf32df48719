"""A model with its optimiser and its running average: one step at a time, and the checkpoint that holds them."""

import copy
import math
from pathlib import Path

import torch
from lightning_fabric import Fabric
from safetensors.torch import load_file
from torch import Tensor

from uavdetect.errors import BadFile
from uavdetect.files import Record
from uavdetect.models.info import ModelInfo, read_metadata
from uavdetect.models.trainable import Trainable
from uavdetect.models.weights import save_tensors
from uavdetect.training.schedule import Phase

STATE_KEY = "uavdetect-checkpoint"
MAX_GRADIENT_NORM = 10.0
AVERAGE_SHARE, MAX_AVERAGE_STEPS = 0.05, 2000  # the average spans about this share of the steps so far


class RunState(Record):
    """What a checkpoint holds beside its tensors."""

    info: ModelInfo
    step: int = 0
    epoch: float = 0
    seconds: float = 0  # of all sittings
    progress: float = 0  # 0 to 1, of the budget
    budget: tuple[int | None, float | None] = (None, None)  # epochs, minutes
    best: float = -1
    finished: bool = False

    @classmethod
    def of_checkpoint(cls, path: Path) -> "RunState":
        return cls.parse(read_metadata(path).get(STATE_KEY, ""), path)


class Learner:
    def __init__(self, model: Trainable, fabric: Fabric, weight_decay: float) -> None:
        self.model = model.to(fabric.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # Validation and the model files use the average, which is steadier than the newest weights.
        self.average = copy.deepcopy(self.model).eval().requires_grad_(False)
        self.fabric = fabric
        parameters = list(model.parameters())
        groups = [
            {"params": [p for p in parameters if p.ndim > 1], "weight_decay": weight_decay},
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=fabric.device.type == "cpu")
        self._wrapped_model, self._wrapped_optimiser = fabric.setup(self.model, self._optimiser)
        self._frozen: bool | None = None
        self._live, self._averaged = (
            [value for value in module.state_dict().values() if value.is_floating_point()]
            for module in (self.model, self.average)
        )
        self._statistics = [buffer for buffer in self.model.buffers() if buffer.is_floating_point()]

    def step(self, batch: dict[str, Tensor], phase: Phase, number: int) -> dict[str, float] | None:
        """Return the losses, or None if the step was not finite and was skipped."""
        if phase.frozen != self._frozen:
            self._frozen = phase.frozen
            self.model.train()
            self.model.backbone.train(not phase.frozen).requires_grad_(not phase.frozen)
        for group in self._optimiser.param_groups:
            group["lr"] = phase.rate
        self._optimiser.zero_grad()
        losses = self._wrapped_model(batch)
        stacked = torch.stack(list(losses.values()))
        values = stacked.tolist()
        if not math.isfinite(sum(values)):
            self._mend_statistics()
            return None
        self.fabric.backward(stacked.sum())
        norm = self.fabric.clip_gradients(
            self._wrapped_model, self._wrapped_optimiser, max_norm=MAX_GRADIENT_NORM, error_if_nonfinite=False
        )
        scaled = getattr(self.fabric.strategy.precision, "scaler", None) is not None
        if not scaled and norm is not None and not norm.isfinite():  # a gradient scaler skips such steps by itself
            return None
        self._wrapped_optimiser.step()
        torch._foreach_lerp_(self._averaged, self._live, 1 / min(1 + AVERAGE_SHARE * number, MAX_AVERAGE_STEPS))
        return dict(zip(losses, values, strict=True))

    def _mend_statistics(self) -> None:
        """A bad forward pass has already reached the BN statistics."""
        averaged = (buffer for buffer in self.average.buffers() if buffer.is_floating_point())
        for live, good in zip(self._statistics, averaged, strict=True):
            live.copy_(live.where(live.isfinite(), good))

    def save(self, path: Path, state: RunState) -> None:
        parts = {"model": self.model.state_dict(), "average": self.average.state_dict()}
        parts |= {f"moments.{index}": moments for index, moments in self._optimiser.state_dict()["state"].items()}
        tensors = {f"{part}/{name}": value for part, values in parts.items() for name, value in values.items()}
        save_tensors(path, tensors, {STATE_KEY: state.model_dump_json()})

    def restore(self, path: Path) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        for key, value in load_file(path).items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = value
        try:
            self.model.load_state_dict(parts.pop("model"))
            self.average.load_state_dict(parts.pop("average"))
        except (KeyError, RuntimeError):
            raise BadFile(path, "is damaged: its weights do not fit its model") from None
        moments = {int(part.removeprefix("moments.")): values for part, values in parts.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        for parameter, values in self._optimiser.state.items():  # the fused step needs the parameter's own layout
            for name in ("exp_avg", "exp_avg_sq"):
                values[name] = torch.empty_like(parameter).copy_(values[name])
