"""Running networks in PyTorch: on a GPU for detection, and on any device for validation."""

import threading
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from uavdetect.errors import Refusal
from uavdetect.inference.settings import Device
from uavdetect.models.trainable import Trainable

MAX_GRAPHS = 32  # input shapes that get a CUDA graph; each holds memory
WARM_UP_RUNS = 3


def torch_device(device: Device) -> str:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if device == "auto":
        return next(kind for kind, there in available.items() if there)
    if not available[device]:
        raise Refusal(f"PyTorch sees no {'CUDA' if device == 'cuda' else 'Apple'} GPU on this machine.")
    return device


class TorchRuntime:
    """Runs the model's own layers where they lie, in half precision on CUDA."""

    def __init__(self, model: Trainable, cuda_graphs: bool = False) -> None:
        self._networks = {name: network.module for name, network in model.networks().items()}
        self._device = next(model.parameters()).device
        self._cuda_graphs = cuda_graphs and self._device.type == "cuda"
        self._graphs: dict[tuple, Callable[[list[Tensor]], Tensor]] = {}
        self._lock = threading.Lock()

    def run(self, network: str, *inputs: np.ndarray) -> np.ndarray:
        module = self._networks[network]
        half = torch.autocast("cuda", torch.float16, enabled=self._device.type == "cuda", cache_enabled=False)
        tensors = [torch.from_numpy(np.require(array, requirements=("C", "W"))) for array in inputs]
        with self._lock, torch.inference_mode(), half:
            tensors = [tensor.to(self._device) for tensor in tensors]
            key = network, *(array.shape for array in inputs)
            if self._cuda_graphs and key not in self._graphs and len(self._graphs) < MAX_GRAPHS:
                self._graphs[key] = _captured(module, tensors)
            output = self._graphs[key](tensors) if key in self._graphs else module(*tensors)
            return output.float().cpu().numpy()


def _captured(module: nn.Module, examples: list[Tensor]) -> Callable[[list[Tensor]], Tensor]:
    """Record the module's kernels once; launching them one by one takes longer than running them."""
    slots = [example.clone() for example in examples]
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(WARM_UP_RUNS):
            module(*slots)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        output = module(*slots)

    def replay(inputs: list[Tensor]) -> Tensor:
        for slot, tensor in zip(slots, inputs, strict=True):
            slot.copy_(tensor)
        graph.replay()
        return output

    return replay
