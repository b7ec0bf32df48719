"""How much making batches delays training, and whether memory grows with the number of pictures."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from timing import UAVDETECT

from uavdetect.dataset.samples import read_samples
from uavdetect.project.folder import Project
from uavdetect.training.events import Ended, Step
from uavdetect.training.loop import Loop
from uavdetect.training.run import Run
from uavdetect.training.settings import TrainSettings
from uavdetect.training.train import train


def loader_delay(project: Project, out: Path, settings: TrainSettings, seconds: float) -> tuple[float, float]:
    """Return the wait for batches as a share of the rest of training, and pictures a second.

    The first third is left out: the pool of pictures is filling then.
    """
    waits: list[tuple[float, float, int]] = []
    next_parts = Loop._next_parts

    def timed(loop: Loop, phase: object) -> tuple:
        began = time.perf_counter()
        parts, problems = next_parts(loop, phase)
        waits.append((began, time.perf_counter() - began, sum(len(part["pictures"]) for part in parts)))
        return parts, problems

    Loop._next_parts = timed
    try:
        for event in train(project, out, settings):
            if isinstance(event, Step) and waits[-1][0] - waits[0][0] > seconds and len(waits) > 3:
                Run(out).request_stop("cancel")
        assert isinstance(event, Ended)
    finally:
        Loop._next_parts = next_parts
    *steady, (end, _, _) = waits[len(waits) // 3 :]
    waited, elapsed = sum(wait for _, wait, _ in steady), end - steady[0][0]
    return waited / (elapsed - waited), sum(count for _, _, count in steady) / elapsed


def peak_megabytes(project: Project, count: int, model: str, scratch: Path) -> float:
    """Train 200 steps on `count` links to the project's pictures, as clips of 100."""
    copy = Project.create(scratch / f"{count}")
    for folder in (copy.picture_folder, copy.new_label_folder):
        folder.mkdir()
    for number, sample in enumerate(islice(cycle(read_samples(project, print)), count)):
        stem = f"clip{number // 100}x_{number:06d}"
        os.symlink(sample.picture.path, copy.picture_folder / f"{stem}.jpg")
        os.symlink(sample.picture.label_path, copy.new_label_folder / f"{stem}.xml")
    options = f"--out={copy.root / 'run'}", f"--model={model}", "--epochs=1000", "--crop=160", "--val-pictures=8"
    child, run = (
        subprocess.Popen([*UAVDETECT, "train", str(copy.root), *options], stderr=subprocess.DEVNULL),
        Run(copy.root / "run"),
    )
    while not any(isinstance(event, Step) and event.step >= 200 for event in run.read_events()[0]):
        assert child.poll() is None
        time.sleep(0.5)
    run.request_stop("cancel")
    return os.wait4(child.pid, 0)[2].ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--delay", nargs="*", default=["kestrel", "yolov3-tiny", "yolov4-lite-mobilenetv2"])
    parser.add_argument("--memory", nargs="*", type=int, default=[5000, 50000])
    parser.add_argument("--seconds", type=float, default=30)
    arguments = parser.parse_args()
    project = Project(arguments.project)
    with tempfile.TemporaryDirectory() as scratch:
        for count in arguments.memory:  # first: a child's peak counts this process as it was when it started
            print(
                f"{count:,} pictures: {peak_megabytes(project, count, 'yolov3-tiny', Path(scratch)):,.0f} MB at the peak",
                flush=True,
            )
        for model in arguments.delay:
            settings = TrainSettings(model=model, frozen_share=0)
            delay, rate = loader_delay(project, Path(scratch, model), settings, arguments.seconds)
            print(f"{model}: the loader adds {delay:.1%}, at {rate:.1f} pictures a second", flush=True)


if __name__ == "__main__":
    main()
