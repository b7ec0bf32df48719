"""The papers' comparison table: parameters, file size, frames a second and mAP50 after an equal training time.

Each stage skips what is done already, so the table can be made in several sittings.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from timing import UAVDETECT

from uavdetect import Detector
from uavdetect.dataset.samples import Sample, read_samples, spread
from uavdetect.dataset.splits import split_samples
from uavdetect.evaluation.coco import coco_scores
from uavdetect.inference.torch_runtime import TorchRuntime
from uavdetect.models.table import MODELS
from uavdetect.models.weights import load_model
from uavdetect.pictures import read_picture
from uavdetect.project.folder import Project
from uavdetect.project.split_lists import read_splits
from uavdetect.training.events import Step
from uavdetect.training.run import Run, RunRecord

TIMING_SECONDS = 3
ALSO_EAGER = ("yolov4", "yolov4-lite-mobilenetv1", "yolov4-lite-mobilenetv2", "yolov4-lite-mobilenetv3")


def train(project: Path, name: str, run: Run, minutes: float) -> None:
    command = [*UAVDETECT, "train", str(project), f"--out={run.folder}", f"--model={name}", f"--minutes={minutes}"]
    if subprocess.run(command, check=False).returncode and run.read_events()[0][-1].needs_backbone:
        subprocess.run([*command, "--backbone=none"], check=True)


def score(run: Run, samples: list[Sample]) -> dict[str, float]:
    """Of the last model: a short run validates on too few pictures to choose a best one."""
    found = Detector(run.last_file, threshold=0).detect_pictures(sample.picture.path for sample in samples)
    return {"map50": coco_scores([sample.boxes for sample in samples], [frame.boxes for frame in found]).map50}


def rate_of(detect: Callable[[list[Path]], object], paths: list[Path], at_once: int) -> float:
    detect(paths[:at_once])
    rates, began = [], time.perf_counter()
    while time.perf_counter() - began < TIMING_SECONDS:
        start = time.perf_counter()
        detect([paths[(len(rates) * at_once + n) % len(paths)] for n in range(at_once)])
        rates.append(at_once / (time.perf_counter() - start))
    return statistics.median(rates)


def speed(name: str, run: Run, samples: list[Sample]) -> dict[str, float]:
    """From a picture file to its boxes."""
    detector, model = Detector(run.last_file), load_model(run.last_file)
    paths = [sample.picture.path for sample in samples]
    figures = {"parameters": sum(parameter.numel() for parameter in model.parameters())}
    figures["fps"] = rate_of(
        lambda some: list(detector.detect_pictures(some)), paths, 2 if name == "faster-rcnn" else 8
    )
    if name in ALSO_EAGER:
        finder = MODELS[name].finder(model.info, TorchRuntime(model))
        figures["eager"] = rate_of(lambda some: [finder.find(read_picture(path)) for path in some], paths, 1)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="with train, val and test lists")
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--pictures", type=int, default=150, help="of test, evenly spread")
    parser.add_argument("--stages", nargs="*", default=["train", "score", "speed"])
    parser.add_argument("--models", nargs="+", default=list(MODELS))
    arguments = parser.parse_args()
    project = Project(arguments.project)
    samples = spread(split_samples(read_samples(project, print), read_splits(project))["test"], arguments.pictures)
    print("| Model | Parameters | File, MB | fps | eager fps | Start | Steps | Crop | mAP50 |\n" + "|---" * 9 + "|")
    for name in arguments.models:
        run, notes = Run(arguments.out / name), arguments.out / f"{name}.json"
        figures = json.loads(notes.read_text()) if notes.exists() else {}
        if "train" in arguments.stages and not run.last_file.exists():
            train(project.root, name, run, arguments.minutes)
        if "score" in arguments.stages and "map50" not in figures:
            figures |= score(run, samples)
        if "speed" in arguments.stages and "fps" not in figures:
            figures |= speed(name, run, samples)
        notes.write_text(json.dumps(figures))
        settings = RunRecord.read(run.record_file).settings
        steps = max(event.step for event in run.read_events()[0] if isinstance(event, Step))
        start = "random" if settings.backbone or not MODELS[name].backbone.pretrained else "ImageNet"
        parameters, fps, eager, map50 = (figures.get(key, np.nan) for key in ("parameters", "fps", "eager", "map50"))
        cells = name, f"{parameters:,}", f"{run.last_file.stat().st_size / 1e6:.1f}", f"{fps:.3g}", f"{eager:.3g}"
        print(
            f"| {' | '.join(cells)} | {start} | {steps:,} | {settings.crop or ''} | {map50:.2f} |".replace("nan", ""),
            flush=True,
        )


if __name__ == "__main__":
    main()
