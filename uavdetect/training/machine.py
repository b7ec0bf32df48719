"""The devices that a run trains on: their precision and memory, the other processes, and the batch loader."""

import contextlib
import ctypes
import os
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins import MixedPrecision
from lightning_fabric.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from lightning_fabric.strategies import DDPStrategy
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from uavdetect.dataset.batches import Batch, BatchMaker
from uavdetect.errors import Refusal
from uavdetect.inference.settings import Device
from uavdetect.inference.torch_runtime import torch_device
from uavdetect.threads import core_count

MAX_LOADERS = 8  # each holds a pool of pictures
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # glibc's mallopt parameters
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


class _ExactInputs(MixedPrecision):
    def convert_input(self, data: Any) -> Any:
        """Fabric would round the boxes to half precision, which at 512 px is to 4 px."""
        return data


def make_fabric(device: Device) -> Fabric:
    """Under torchrun, this process joins the others."""
    kind, local = torch_device(device), _local_processes()
    if kind == "cuda":
        if local > torch.cuda.device_count():
            raise Refusal(f"PyTorch sees {torch.cuda.device_count()} CUDA GPUs on this machine, not {local}.")
        torch.backends.cudnn.benchmark = True
        precision = "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    else:
        _keep_freed_memory()
        # Without these instructions bf16 is emulated, and slower than float32.
        bf16 = kind == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
        precision = "bf16-mixed" if bf16 else "32-true"
    plugins: list = [] if precision == "32-true" else [_ExactInputs(precision, kind)]  # type: ignore[arg-type]
    world = int(os.environ["WORLD_SIZE"]) if torch.distributed.is_torchelastic_launched() else 1
    if world == 1:  # named, or Fabric would look for a cluster to join
        return Fabric(accelerator=kind, devices=1, plugins=[*plugins, LightningEnvironment()])
    # A frozen backbone gets no gradients.
    strategy = DDPStrategy(find_unused_parameters=True, cluster_environment=TorchElasticEnvironment())
    fabric = Fabric(accelerator=kind, strategy=strategy, devices=local, num_nodes=world // local, plugins=plugins)
    fabric.launch()
    return fabric


def device_name(fabric: Fabric) -> str:
    kind = fabric.device.type
    name = torch.cuda.get_device_name(fabric.device) if kind == "cuda" else {"cpu": "CPU", "mps": "Apple GPU"}[kind]
    return name if fabric.world_size == 1 else f"{fabric.world_size} × {name}"


def memory_bytes(device: torch.device) -> int:
    """This process's share of all memory, not of what is free now, so that a run is the same on a busy day."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    total = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):  # it says "max" where there is no limit
        total = min(total, int(CONTAINER_LIMIT.read_text()))
    return total // _local_processes()


def _local_processes() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def _keep_freed_memory() -> None:
    """By default glibc hands each large tensor back to the system, and every step faults its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


class _Batches(Dataset):
    def __init__(self, maker: BatchMaker, size: int, seed: int) -> None:
        self.maker, self.size, self.seed = maker, size, seed

    def __getitem__(self, number: int) -> tuple[Batch, list[str]]:
        return self.maker.make(self.size, number, self.seed), list(self.maker.unreadable.values())


def load_batches(
    maker: BatchMaker, size: int, seed: int, first: int, fabric: Fabric
) -> Iterator[tuple[dict[str, Tensor], list[str]]]:
    """Yield this process's batches from its `first` on, and a sentence for each picture found to be unreadable.

    On the CPU the network needs every core, so no process loads ahead.
    """
    device, world = fabric.device, fabric.world_size
    loader = DataLoader(
        _Batches(maker, size, seed),
        batch_size=None,
        sampler=range(first * world + fabric.global_rank, 2**62, world),
        num_workers=0 if device.type == "cpu" else min(max(core_count() // _local_processes() - 1, 1), MAX_LOADERS),
        pin_memory=device.type == "cuda",
        generator=torch.Generator(),  # or starting it would draw from the generator that the model uses
    )
    for batch, problems in loader:
        yield {name: value.to(device, non_blocking=True) for name, value in batch.items()}, problems
