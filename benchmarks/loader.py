"""How much making batches delays training, and whether memory grows with the number of pictures."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from itertools import cycle, islice, pairwise
from pathlib import Path
from unittest.mock import patch

from timing import UAVDETECT

from uavdetect.dataset.samples import read_samples
from uavdetect.project.folder import Project
from uavdetect.training.events import Step
from uavdetect.training.loop import Loop
from uavdetect.training.run import Run
from uavdetect.training.settings import TrainSettings
from uavdetect.training.train import train

SPELL, SETTLING = 8, 2  # steps


def loader_delay(project: Project, out: Path, settings: TrainSettings, seconds: float) -> tuple[float, float]:
    """Return how much longer steps take than on batches that are ready, and pictures a second.

    Spells of each take turns, so that the cost of loading in the background is counted too.
    """
    steps: list[tuple[float, bool, int]] = []  # when it began, whether it loaded, and its pictures
    recent: deque[tuple] = deque(maxlen=SPELL)
    next_parts = Loop._next_parts

    def by_turns(loop: Loop, phase: object) -> tuple:
        began, loads = time.perf_counter(), len(steps) // SPELL % 2 == 0
        recent.append(next_parts(loop, phase) if loads else recent[0])
        steps.append((began, loads, sum(len(part["pictures"]) for part in recent[-1][0])))
        return recent[-1]

    with patch.object(Loop, "_next_parts", by_turns):
        for event in train(project, out, settings):
            if isinstance(event, Step) and steps[-1][0] - steps[0][0] > seconds and len(steps) > 4 * SPELL:
                Run(out).request_stop("cancel")
    times: dict[bool, list[float]] = {True: [], False: []}
    for number, ((began, loads, _), (ended, _, _)) in enumerate(pairwise(steps)):
        if number >= 2 * SPELL and number % SPELL >= SETTLING:  # at first the pool of pictures is filling
            times[loads].append(ended - began)
    loading, ready = (statistics.median(times[loads]) for loads in (True, False))
    return loading / ready - 1, steps[-1][2] / loading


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
                f"{count:,} pictures: {peak_megabytes(project, count, 'yolov3-tiny', Path(scratch)):,.0f} MB",
                flush=True,
            )
        for model in arguments.delay:
            settings = TrainSettings(model=model, frozen_share=0)
            delay, rate = loader_delay(project, Path(scratch, model), settings, arguments.seconds)
            print(f"{model}: the loader adds {delay:.1%}, at {rate:.1f} pictures a second", flush=True)


if __name__ == "__main__":
    main()
