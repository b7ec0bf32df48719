"""Choosing the fastest runtime that this machine has."""

import ctypes
import sys
from pathlib import Path

from uavdetect.inference.settings import Device
from uavdetect.models.finder import Runtime


def open_runtime(model: Path, device: Device, exports: bool = True) -> Runtime:
    """OpenVINO on the CPU, for a model that `exports`; otherwise PyTorch."""
    if not exports or device in ("cuda", "mps") or (device == "auto" and _has_cuda_gpu()):
        import torch

        from uavdetect.inference.torch_runtime import TorchRuntime, torch_device
        from uavdetect.models.weights import load_model

        if (kind := torch_device(device)) != "cpu" or not exports:
            network = load_model(model).to(kind, memory_format=torch.channels_last)  # type: ignore[call-overload]
            return TorchRuntime(network, cuda_graphs=exports)
    from uavdetect.inference.openvino_runtime import OpenVinoRuntime

    return OpenVinoRuntime(model)


def cuda_driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None


def _has_cuda_gpu() -> bool:
    """Ask the driver, since importing torch to ask takes seconds."""
    return (driver := cuda_driver()) is not None and driver.cuInit(0) == 0
