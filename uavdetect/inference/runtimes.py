"""Choosing the fastest runtime that this machine has."""

import ctypes
import sys
from pathlib import Path

from uavdetect.errors import Refusal
from uavdetect.inference.settings import Device
from uavdetect.models.finder import Runtime


def open_runtime(model: Path, device: Device) -> Runtime:
    if device != "cpu" and _has_cuda_gpu():
        import torch

        if torch.cuda.is_available():
            from uavdetect.inference.torch_runtime import TorchRuntime
            from uavdetect.models.weights import load_model

            network = load_model(model).to("cuda", memory_format=torch.channels_last)  # type: ignore[call-overload]
            return TorchRuntime(network, cuda_graphs=True)
    if device == "cuda":
        raise Refusal("PyTorch sees no CUDA GPU on this machine.")
    from uavdetect.inference.openvino_runtime import OpenVinoRuntime

    return OpenVinoRuntime(model)


def _has_cuda_gpu() -> bool:
    """Ask the driver, since importing torch to ask takes seconds."""
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False
