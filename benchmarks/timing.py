"""Timing whole commands side by side."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

UAVDETECT = [sys.executable, "-m", "uavdetect"]


def run(command: Sequence[object]) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def race(contenders: Mapping[str, Callable[[Path], object]], scratch: Path, rounds: int) -> dict[str, float]:
    """Return each one's median seconds. They take turns, so that a noisy spell hits all alike.

    Each gets an empty folder, `scratch / name`, which keeps what its last round wrote.
    """
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            shutil.rmtree(scratch / name, ignore_errors=True)
            (scratch / name).mkdir(parents=True)
            began = time.perf_counter()
            work(scratch / name)
            seconds[name].append(time.perf_counter() - began)
    return {name: statistics.median(times) for name, times in seconds.items()}
