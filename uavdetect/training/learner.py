"""A model with its optimiser and its running average: one step at a time, and the checkpoint that holds them."""

import copy
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from lightning_fabric import Fabric
from safetensors.torch import load_file
from torch import Tensor

from uavdetect.dataset.batches import Batch
from uavdetect.errors import BadFile
from uavdetect.models.info import ModelInfo, read_metadata
from uavdetect.models.table import model_spec
from uavdetect.models.trainable import Trainable
from uavdetect.models.weights import save_tensors
from uavdetect.records import Record
from uavdetect.training.coach import Coach
from uavdetect.training.schedule import Phase

STATE_KEY = "uavdetect-checkpoint"
MAX_GRADIENT_NORM = 10.0
SGD_DECAY = 5e-4
AVERAGE_SHARE, MAX_AVERAGE_STEPS = 0.05, 2000  # the average spans about this share of the steps so far


class RunState(Record):
    """What a checkpoint holds beside its tensors."""

    format: int = 2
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


@dataclass(frozen=True)
class Rehearsal:
    seconds: float
    kept_bytes: int  # for the backward pass


class Learner:
    def __init__(self, model: Trainable, fabric: Fabric, optimiser: str = "adamw", coach: Coach | None = None) -> None:
        sgd = optimiser == "sgd"
        weight_decay = SGD_DECAY if sgd else model_spec(model.info.architecture).family.defaults.weight_decay
        self.model = model.to(fabric.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # Validation and the model files use the average, which is steadier than the newest weights.
        self.average = copy.deepcopy(self.model).eval().requires_grad_(False)
        self.fabric, self.coach = fabric, coach or Coach()
        self.coach.attach(self.model, self.average)
        parameters = list(model.parameters())
        groups = [
            {"params": [p for p in parameters if p.ndim > 1], "weight_decay": weight_decay},
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        fused = fabric.device.type == "cpu"  # on a GPU, Fabric cannot clip the gradients of a fused step in fp16
        self._optimiser = (
            torch.optim.SGD(groups, momentum=0.9) if sgd else torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=fused)
        )
        self._wrapped_model, self._wrapped_optimiser = fabric.setup(self.model, self._optimiser)
        self._mode: tuple[bool, bool] | None = None
        self._live, self._averaged = (
            [value for value in module.state_dict().values() if value.is_floating_point()]
            for module in (self.model, self.average)
        )
        self._statistics = [buffer for buffer in self.model.buffers() if buffer.is_floating_point()]

    def step(self, parts: Sequence[dict[str, Tensor]], phase: Phase, number: int) -> dict[str, float] | None:
        """Learn from one batch, given in parts. Return the losses, or None if they were not finite."""
        self._freeze(phase.frozen, phase.settled)
        for group in self._optimiser.param_groups:
            group["lr"] = phase.rate
        self._optimiser.zero_grad()
        means = []
        for part in parts:
            with self.fabric.no_backward_sync(self._wrapped_model, enabled=part is not parts[-1]):
                losses = self._wrapped_model(part)
                with self.fabric.autocast():
                    losses |= self.coach.losses()
                stacked = torch.stack(list(losses.values())) / len(parts)
                self.fabric.backward(stacked.sum())
            means.append(stacked.detach())
        norm = self.fabric.clip_gradients(
            self._wrapped_model, self._wrapped_optimiser, max_norm=MAX_GRADIENT_NORM, error_if_nonfinite=False
        )
        assert norm is not None
        # One read, since each waits for the GPU. The norm is the same in every process, so they skip the same steps.
        *values, length = torch.cat([torch.stack(means).sum(0), norm[None]]).tolist()
        good = math.isfinite(length)
        if good or getattr(self.fabric.strategy.precision, "scaler", None):  # a scaler must see the step that it skips
            self._wrapped_optimiser.step()
        if not good:
            self._mend_statistics()
            return None
        torch._foreach_lerp_(self._averaged, self._live, 1 / min(1 + AVERAGE_SHARE * number, MAX_AVERAGE_STEPS))
        return dict(zip(losses, values, strict=True)) if math.isfinite(sum(values)) else None

    def rehearse(self, batch: Batch) -> Rehearsal:
        """Go forward and backward through the whole model, and leave it as it was."""
        self._freeze(False)
        kept: dict[int, int] = {}
        own = {parameter.untyped_storage().data_ptr() for parameter in self.model.parameters()}
        buffers = [buffer.clone() for buffer in self.model.buffers()]

        def count(tensor: Tensor) -> Tensor:
            if (storage := tensor.untyped_storage()).data_ptr() not in own:
                kept[storage.data_ptr()] = storage.nbytes()
            return tensor.detach()

        began = time.monotonic()
        try:
            with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor), self.fabric.autocast():
                losses = self.model({name: torch.from_numpy(v).to(self.fabric.device) for name, v in batch.items()})
            # Not `backward`, which would wait for the other processes.
            torch.autograd.grad(torch.stack(list(losses.values())).sum(), list(self.model.parameters()))
        finally:
            for buffer, before in zip(self.model.buffers(), buffers, strict=True):
                buffer.copy_(before)
        return Rehearsal(time.monotonic() - began, sum(kept.values()))

    def compile(self) -> None:
        """Only the parts with fixed shapes: a loss depends on the number of targets."""
        for part in (self.model.backbone, getattr(self.model, "neck", None)):
            if part is not None:
                part.compile()

    def _freeze(self, frozen: bool, settled: bool = False) -> None:
        if (frozen, settled) != self._mode:
            self._mode = frozen, settled
            self.model.train()
            self.model.backbone.train(not frozen).requires_grad_(not frozen)
            for layer in self.model.modules():
                if settled and isinstance(layer, torch.nn.BatchNorm2d):
                    layer.eval()

    def _mend_statistics(self) -> None:
        """A bad forward pass has already reached the BN statistics."""
        averaged = (buffer for buffer in self.average.buffers() if buffer.is_floating_point())
        for live, good in zip(self._statistics, averaged, strict=True):
            live.copy_(live.where(live.isfinite(), good))

    def save(self, path: Path, state: RunState) -> None:
        parts = {"model": self.model.state_dict(), "average": self.average.state_dict(), "coach": self.coach.state}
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
            coached = parts.pop("coach", {})
            for name, value in self.coach.state.items():
                value.copy_(coached[name])
        except (KeyError, RuntimeError):
            raise BadFile(path, "is damaged: its weights do not fit its model") from None
        moments = {int(part.removeprefix("moments.")): values for part, values in parts.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        for parameter, values in self._optimiser.state.items():  # the fused step needs the parameter's own layout
            for name in values.keys() - {"step"}:
                values[name] = torch.empty_like(parameter).copy_(values[name])
