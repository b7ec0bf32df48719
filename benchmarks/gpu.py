"""Every GPU check and timing, on generated pictures and with no download. It stops starting checks after eight minutes.

For each model: training speed, the wait for batches, detection speed, and agreement with the CPU. Then what mixed
precision and torch.compile gain, that a model learns, pruning, and training on two GPUs.
`--device cpu` tries the script itself.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from learning import handful, learn, scene
from lightning_fabric import Fabric
from loader import loader_delay

from uavdetect.inference.runtimes import open_runtime
from uavdetect.inference.torch_runtime import TorchRuntime
from uavdetect.models.table import MODELS
from uavdetect.models.weights import load_model
from uavdetect.project.folder import Project
from uavdetect.pruning.prune import prune
from uavdetect.pruning.settings import PruneSettings
from uavdetect.training import machine
from uavdetect.training.events import Validation
from uavdetect.training.run import Run
from uavdetect.training.settings import FROM_SCRATCH, TrainSettings
from uavdetect.training.train import train

DEADLINE_SECONDS, TRAINING_SECONDS, DETECTING_SECONDS = 480, 5, 1
TIMED = "yolov4-lite-mobilenetv2"


def settings_for(name: str, device: str, **more: object) -> TrainSettings:
    return TrainSettings(model=name, backbone=FROM_SCRATCH, device=device, minutes=60, val_pictures=1, **more)


def training_speed(project: Project, device: str, name: str, folder: Path, **more: object) -> str:
    delay, rate = loader_delay(project, folder, settings_for(name, device, **more), TRAINING_SECONDS)
    return f"trains {rate:.0f} pictures a second, and the loader adds {delay:.0%}"


def one_model(project: Project, device: str, name: str, folder: Path) -> str:
    trained, spec = training_speed(project, device, name, folder), MODELS[name]
    path, model = Run(folder).last_file, load_model(Run(folder).last_file)
    runtime = open_runtime(path, device, spec.family.exports)
    for network, exportable in model.networks().items() if spec.family.exports else ():
        inputs = [
            np.random.default_rng(0).integers(1, 255, x.shape).astype(x.numpy().dtype) for x in exportable.example
        ]
        ours, plain = (each.run(network, *inputs) for each in (runtime, TorchRuntime(model)))
        assert np.median(np.abs(ours - plain) / (np.abs(plain) + 1)) < 0.02, f"{network} differs from the CPU's result"
    finder, rgb = spec.finder(model.info, runtime), np.tile(scene(0)[0], (12, 20, 1))[:1080]
    pixels = np.ascontiguousarray(rgb[..., 0] if finder.pixel_format == "gray" else rgb)
    finder.find(pixels)
    count, began = 0, time.perf_counter()
    while time.perf_counter() - began < DETECTING_SECONDS:
        count += finder.find(pixels) is not None
    return f"{trained}; detects in 1080p at {count / (time.perf_counter() - began):.1f} fps"


def in_float32(project: Project, device: str, folder: Path) -> str:
    with patch.object(machine, "make_fabric", lambda kind: Fabric(accelerator=kind, devices=1)):
        return training_speed(project, device, TIMED, folder)


def learns(project: Project, device: str, folder: Path) -> str:
    steps = learn(project, MODELS["yolov3-tiny"], run := Run(folder), epochs=400, device=device)
    best = max(event.map50 for event in run.read_events()[0] if isinstance(event, Validation))
    assert best > 0.9, f"mAP50 is only {best:.2f}"
    return f"mAP50 {best:.2f} after {steps} steps"


def prunes(project: Project, device: str, folder: Path) -> str:
    learn(project, MODELS["yolov3-tiny"], parent := Run(folder / "parent"), epochs=400, device=device)
    settings = PruneSettings(ratio=0.7, sparse_epochs=200, tune_epochs=50, distil=True, device=device)
    *_, compared, ended = prune(project, parent.folder, folder / "pruned", settings)
    assert compared.child.map50 > 0.8, str(compared)
    return str(ended)


def on_two(project: Project, device: str, folder: Path) -> str:
    if device == "mps" or (device == "cuda" and torch.cuda.device_count() < 2):
        return "skipped: there is one GPU"
    settings = TrainSettings(model="yolov3-tiny", input_size=96, batch=8, epochs=20, gpus=2, device=device)
    return str(list(train(project, folder, settings))[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "mps", "cpu"])
    parser.add_argument("--only", nargs="+", help="the names of some checks")
    arguments, began, failed = parser.parse_args(), time.perf_counter(), False
    with tempfile.TemporaryDirectory() as scratch:
        given = handful(Path(scratch, "project")), arguments.device
        checks: dict[str, Callable[[Path], str]] = {
            "learns": partial(learns, *given),
            **{name: partial(one_model, *given, name) for name in MODELS},
            "prunes": partial(prunes, *given),
            "two-gpus": partial(on_two, *given),
            "float32": partial(in_float32, *given),
            "compiled": partial(training_speed, *given, TIMED, compile=True),
        }
        for name in arguments.only or checks:
            try:
                with tempfile.TemporaryDirectory() as folder:
                    in_time = time.perf_counter() - began < DEADLINE_SECONDS
                    outcome = checks[name](Path(folder)) if in_time else "skipped: out of time"
            except Exception as error:
                outcome, failed = f"FAILED: {type(error).__name__}: {error}", True
            print(f"{name:<26}{outcome}", flush=True)
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
