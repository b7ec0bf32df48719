"""What this computer offers, and what to do about whatever is missing."""

import ctypes
import importlib.metadata
import importlib.util
import os
import platform
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from uavdetect.cache import cache_folder
from uavdetect.inference.runtimes import cuda_driver
from uavdetect.system.places import log_file
from uavdetect.threads import core_count

REINSTALL = "In the folder that you installed from, run: uv tool install --reinstall --torch-backend auto ."
DECODERS = ("h264", "hevc", "av1", "vp9", "mpeg4", "mjpeg", "prores")
NVIDIA, DISPLAY_CLASS = "0x10de", "0x03"  # on the PCI bus
PACKAGES = {"libglib-2.0.so.0": "libglib2.0-0", "libgthread-2.0.so.0": "libglib2.0-0"}  # Debian's rule fails for these


@dataclass(frozen=True)
class Fact:
    topic: str
    text: str
    is_problem: bool = False


def facts() -> Iterator[Fact]:
    """A part that fails to load is one more problem, and hides none of the others."""
    parts: dict[str, Callable[[], Iterator[str | Fact]]] = {
        "System": _system,
        "Training": _torch,
        "Detection": _openvino,
        "Video": _video,
        "Window": _qt,
        "Folders": lambda: iter([f"Cache: {cache_folder('results').parent}", f"Log: {log_file()}"]),
    }
    for topic, part in parts.items():
        try:
            yield from (each if isinstance(each, Fact) else Fact(topic, each) for each in part())
        except Exception as error:  # a broken install fails in any way
            yield Fact(topic, f"It cannot be loaded ({error}). {REINSTALL}", True)


def why_no_gpu(has_card: bool, driver: int | None, built_for: str | None, visible: str | None) -> str | None:
    """Why PyTorch sees no CUDA GPU, or None if there is none. `driver` is CUDA's version number, such as 12040."""
    if not has_card and not driver:
        return None
    if not driver:
        return "There is an NVIDIA card but no driver for it. Install NVIDIA's driver, and restart the computer."
    if visible is not None and visible.strip() in ("", "-1"):
        return "The variable CUDA_VISIBLE_DEVICES hides every GPU. Unset it."
    if built_for is None:
        return f"There is an NVIDIA driver, but this PyTorch is built for the CPU alone. {REINSTALL}"
    if driver // 1000 < int(built_for.partition(".")[0]):
        offered = f"{driver // 1000}.{driver % 1000 // 10}"
        return (
            f"This PyTorch needs CUDA {built_for}, and the driver offers {offered}. Update the driver. Or: {REINSTALL}"
        )
    return "The NVIDIA driver finds no GPU that it may use. Restart after a driver update; give a container the GPU."


def missing_libraries(ldd_output: str) -> list[str]:
    """As Debian and Ubuntu name their packages."""
    packages = []
    for name, stem, version in re.findall(r"((\S+)\.so\.(\d+)) => not found", ldd_output):
        packages.append(PACKAGES.get(name) or f"{stem}{'-' * stem[-1].isdigit()}{version}".lower())
    return sorted(set(packages))


def qt_problem() -> str | None:
    """Found without loading Qt, which would end the process."""
    spec = importlib.util.find_spec("PySide6")
    if sys.platform != "linux" or not spec or not spec.origin:
        return None
    plugin = Path(spec.origin).parent / "Qt/plugins/platforms/libqxcb.so"
    with suppress(FileNotFoundError):
        if packages := missing_libraries(subprocess.run(["ldd", plugin], capture_output=True, text=True).stdout):
            return f"Qt lacks system libraries. On Debian or Ubuntu, run: sudo apt install {' '.join(packages)}"
    return None


def _system() -> Iterator[str]:
    version = importlib.metadata.version("uavdetect")
    yield f"UAV Detect {version}, Python {platform.python_version()}, {platform.platform()}"
    yield f"Cores: {core_count()}. Memory: {psutil.virtual_memory().total / 2**30:.0f} GB"


def _torch() -> Iterator[str | Fact]:
    import torch

    yield f"PyTorch {torch.__version__}, built for {f'CUDA {torch.version.cuda}' if torch.version.cuda else 'no CUDA'}"
    if torch.cuda.is_available():
        for number in range(torch.cuda.device_count()):
            card = torch.cuda.get_device_properties(number)
            yield f"GPU {number}: {card.name}, {card.total_memory / 2**30:.0f} GB"
        try:
            torch.ones(1, device="cuda").add(1).item()
        except RuntimeError:
            yield Fact("Training", f"This PyTorch has no code for this GPU. {REINSTALL}", True)
    elif torch.backends.mps.is_available():
        yield "Apple GPU"
    else:
        version, driver = ctypes.c_int(), cuda_driver()
        if driver:
            driver.cuDriverGetVersion(ctypes.byref(version))
        why = why_no_gpu(_has_card(), version.value, torch.version.cuda, os.environ.get("CUDA_VISIBLE_DEVICES"))
        yield Fact("Training", why, True) if why else "No NVIDIA GPU was found, so it trains on the CPU"


def _has_card() -> bool:
    return any(
        (device / "vendor").read_text().startswith(NVIDIA) and (device / "class").read_text().startswith(DISPLAY_CLASS)
        for device in Path("/sys/bus/pci/devices").glob("*")
    )


def _openvino() -> Iterator[str]:
    import openvino as ov

    name, kinds = (ov.Core().get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES"))
    numbers = ", ".join(kind for kind in ("FP32", "BF16", "FP16", "INT8") if kind in kinds)
    yield f"OpenVINO {ov.get_version().partition('-')[0]} on {name.strip()}: {numbers}"


def _video() -> Iterator[str | Fact]:
    import av

    from uavdetect.video.live import cameras

    yield f"PyAV {av.__version__} reads {', '.join(name for name in DECODERS if name in av.codecs_available)}"
    writes = "libx264" in av.codecs_available
    yield "It writes H.264" if writes else Fact("Video", "This PyAV has no H.264 encoder, so it saves no video.", True)
    yield f"Cameras: {', '.join(cameras().values()) or 'none'}"


def _qt() -> Iterator[str | Fact]:
    yield f"PySide6 {importlib.metadata.version('PySide6-Essentials')}"
    if problem := qt_problem():
        yield Fact("Window", problem, True)
    elif sys.platform == "linux" and not os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
        yield "This terminal has no screen, so only the commands work from it"
