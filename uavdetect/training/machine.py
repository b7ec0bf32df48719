"""Fitting training to this machine: the device, the precision and the batch loader."""

import ctypes
import platform
from collections.abc import Iterator

import torch
from lightning_fabric import Fabric
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from uavdetect.dataset.batches import Batch, BatchMaker
from uavdetect.errors import Refusal
from uavdetect.threads import core_count

MAX_LOADERS = 8  # each holds a pool of pictures
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # glibc's mallopt parameters


def make_fabric(device: str) -> Fabric:
    if device == "cuda" and not torch.cuda.is_available():
        raise Refusal("PyTorch sees no CUDA GPU on this machine.")
    if device != "cpu" and torch.cuda.is_available():
        torch.backends.cudnn.benchmark = True
        bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return Fabric(accelerator="cuda", devices=1, precision="bf16-mixed" if bf16 else "16-mixed")
    _keep_freed_memory()
    # Without these instructions bf16 is emulated, and slower than float32.
    bf16 = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return Fabric(accelerator="cpu", devices=1, precision="bf16-mixed" if bf16 else "32-true")


def _keep_freed_memory() -> None:
    """By default glibc hands each large tensor back to the system, and every step faults its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


class _Steps(Dataset):
    def __init__(self, maker: BatchMaker, size: int, seed: int) -> None:
        self.maker, self.size, self.seed = maker, size, seed

    def __getitem__(self, step: int) -> tuple[Batch, list[str]]:
        return self.maker.make(self.size, step, self.seed), list(self.maker.unreadable.values())


def load_batches(
    maker: BatchMaker, size: int, seed: int, first_step: int, device: torch.device
) -> Iterator[tuple[dict[str, Tensor], list[str]]]:
    """Yield a batch a step, without end, and a sentence for each picture found to be unreadable.

    On the CPU the network needs every core, so no process loads ahead.
    """
    workers = min(core_count() - 1, MAX_LOADERS) if device.type == "cuda" else 0
    loader = DataLoader(
        _Steps(maker, size, seed),
        batch_size=None,
        sampler=range(first_step, 2**62),
        num_workers=workers,
        pin_memory=device.type == "cuda",
    )
    for batch, problems in loader:
        yield {name: value.to(device, non_blocking=True) for name, value in batch.items()}, problems
