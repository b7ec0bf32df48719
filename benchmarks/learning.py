"""Check that every model learns: mAP50 above 0.9 on a handful of generated pictures that it trains on.

It goes through the whole path: `train`, the saved model file, and the runtime that `detect` uses.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from uavdetect import Detector
from uavdetect.boxes import Boxes
from uavdetect.errors import NoBackbone
from uavdetect.evaluation.coco import coco_scores
from uavdetect.files import write_atomically
from uavdetect.labels.sheet import Annotation
from uavdetect.labels.voc import format_voc
from uavdetect.models.table import MODELS, ModelSpec
from uavdetect.pictures import read_picture, write_jpeg
from uavdetect.project.folder import Project
from uavdetect.project.split_lists import assign_split
from uavdetect.training.events import Validation
from uavdetect.training.run import Run
from uavdetect.training.settings import FROM_SCRATCH, TrainSettings
from uavdetect.training.train import train

PICTURES, SIDE, GOAL = 6, 96, 0.9


def scene(seed: int) -> tuple[np.ndarray, Boxes]:
    """A grey sky with a drone on one side and a bird on the other."""
    rng = np.random.default_rng(seed)
    sky = cv2.resize(rng.normal(180, 8, (4, 4)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC).astype(np.uint8)
    labels, corners = rng.permutation(["drone", "bird"]).tolist(), []
    for label, x in zip(labels, (24, 72), strict=True):
        y, reach = int(rng.integers(20, 76)), int(rng.integers(11, 16))
        if label == "drone":
            cv2.rectangle(sky, (x - 6, y - 6), (x + 6, y + reach - 4), 30, -1)
            cv2.line(sky, (x - reach, y - reach + 4), (x + reach, y - reach + 4), 30, 3)
        else:
            cv2.polylines(
                sky,
                [np.array([(x - reach, y - reach + 4), (x, y + reach - 4), (x + reach, y - reach + 4)])],
                False,
                30,
                2,
            )
        corners.append((x - reach - 1, y - reach + 2, x + reach + 1, y + reach - 2))
    return cv2.cvtColor(sky, cv2.COLOR_GRAY2RGB), Boxes.of(corners, labels)


def handful(folder: Path) -> Project:
    """Each picture is there twice, so that validation scores the very pictures that training sees."""
    project = Project.create(folder)
    for split in ("train", "val"):
        for seed in range(PICTURES):
            pixels, boxes = scene(seed)
            path = project.picture_folder / f"{split}_{seed}.jpg"
            write_jpeg(path, pixels)
            xml = format_voc(Annotation(boxes), path, (SIDE, SIDE))
            write_atomically(project.new_label_folder / f"{path.stem}.xml", xml)
        assign_split(project, [f"{split}_{seed}" for seed in range(PICTURES)], split)
    return project


def learn(
    project: Project, spec: ModelSpec, run: Run, epochs: int, backbone: str | None = None, device: str = "auto"
) -> int:
    """Train until validation passes the goal, and return the steps that it took."""
    size = {"input_size": SIDE, "batch": 6} if spec.family.takes_crops else {}
    settings = TrainSettings(model=spec.name, backbone=backbone, epochs=epochs, mosaic=False, device=device, **size)
    if spec.name == "kestrel":  # its batch is eight epochs of these pictures
        settings.epochs = 10 * epochs
    steps = 0
    try:
        for event in train(project, run.folder, settings):
            if isinstance(event, Validation):
                steps = event.step
                if event.map50 > 0.95:
                    run.request_stop("finish")
    except NoBackbone:
        return learn(project, spec, run, epochs, FROM_SCRATCH, device)
    return steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--epochs", type=int, default=400)
    arguments = parser.parse_args()
    truths = [scene(seed)[1] for seed in range(PICTURES)]
    failed = []
    for name in arguments.models:
        with tempfile.TemporaryDirectory() as scratch:
            began, run = time.perf_counter(), Run(Path(scratch, "run"))
            steps = learn(handful(Path(scratch, "project")), MODELS[name], run, arguments.epochs)
            seconds, detector = time.perf_counter() - began, Detector(run.folder, threshold=0)
            pictures = (read_picture(Path(scratch, f"project/JPEGImages/train_{n}.jpg")) for n in range(PICTURES))
            score = coco_scores(truths, list(map(detector.find, pictures))).map50
        print(f"{name:<26} mAP50 {score:.3f} after {steps:4} steps, {seconds:4.0f} s", flush=True)
        failed += [name] * (score <= GOAL)
    sys.exit(f"Below {GOAL}: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
