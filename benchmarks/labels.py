"""Time getting a folder of YOLO labels ready to train on: the first time, and again, each in a fresh process.

With --peer, a Python that has Ultralytics, its data set is timed in turn. Imports are not counted. The first time,
the files come from the disk.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

OURS = """
from uavdetect.dataset.samples import read_samples
from uavdetect.project.folder import Project
began = time.perf_counter()
count = len(read_samples(Project(folder), print))
"""
PEER = """
from ultralytics.data.dataset import YOLODataset
from ultralytics.utils import YAML
data = YAML.load(folder / "data.yaml") | {"channels": 3}
began = time.perf_counter()
count = len(YOLODataset(str(folder / "images"), data=data, augment=False).labels)
"""
TURNS = 3


def seconds(python: str, code: str, folder: Path, cache: str) -> float:
    program = (
        f"import pathlib, time\nfolder = pathlib.Path({str(folder)!r}){code}print(time.perf_counter() - began, count)"
    )
    variables = os.environ | {"XDG_CACHE_HOME": cache, "YOLO_CONFIG_DIR": cache, "YOLO_OFFLINE": "1"}
    said = subprocess.run([python, "-c", program], env=variables, capture_output=True, text=True, check=True).stdout
    taken, count = said.split()[-2:]
    assert int(count) == len(os.listdir(folder / "images"))
    return float(taken)


def evict(folder: Path) -> None:
    """From the system's cache."""
    for path in (*folder.glob("images/*"), *folder.glob("labels/*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="from `uavdetect convert --to yolo`; the peer writes its cache there")
    parser.add_argument("--peer")
    arguments = parser.parse_args()
    programs = {"ours": (sys.executable, OURS)} | ({"peer": (arguments.peer, PEER)} if arguments.peer else {})
    times: dict[str, list[list[float]]] = {name: [] for name in programs}
    for _ in range(TURNS):
        for name, program in programs.items():
            (arguments.folder / "labels.cache").unlink(missing_ok=True)
            evict(arguments.folder)
            with tempfile.TemporaryDirectory() as cache:
                times[name].append([seconds(*program, arguments.folder, cache) for _ in ("first", "again")])
    for name, turns in times.items():
        first, again = map(statistics.median, zip(*turns, strict=True))
        print(f"{name}: {first:.1f} s the first time, {again:.1f} s again")


if __name__ == "__main__":
    main()
