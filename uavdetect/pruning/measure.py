"""Scoring and timing models on the same pictures. Speed is measured, never inferred from the operations."""

import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import torch
from torch import nn

from uavdetect.boxes import Boxes
from uavdetect.dataset.samples import Sample
from uavdetect.errors import USER_ERRORS, Refusal
from uavdetect.evaluation.coco import coco_scores
from uavdetect.inference.torch_runtime import TorchRuntime
from uavdetect.models.finder import Runtime
from uavdetect.models.table import model_spec
from uavdetect.models.trainable import Trainable
from uavdetect.models.weights import model_bytes
from uavdetect.pictures import read_picture
from uavdetect.training.events import Measured


def in_torch(model: Trainable, device: str) -> Runtime:
    """Moves the model there."""
    return TorchRuntime(model.to(device, memory_format=torch.channels_last))  # type: ignore[call-overload]


def measure(
    models: Sequence[tuple[Trainable, Runtime]], samples: list[Sample], check: Callable[[], object] = lambda: None
) -> list[Measured]:
    """The models take turns on each picture, so that other work slows them alike. `check` may raise, to stop."""
    finders = [model_spec(model.info.architecture).finder(model.info, runtime) for model, runtime in models]
    found: list[list[Boxes]] = [[] for _ in models]
    seconds: list[list[float]] = [[] for _ in models]
    truths = []
    for sample in samples:
        check()
        pixels = None
        with suppress(*USER_ERRORS):  # training names such a picture
            pixels = read_picture(sample.picture.path, finders[0].pixel_format)
        if pixels is not None:
            truths.append(sample.boxes)
            for finder, boxes, times in zip(finders, found, seconds, strict=True):
                began = time.perf_counter()
                boxes.append(finder.find(pixels))
                times.append(time.perf_counter() - began)
    if not truths:
        raise Refusal("No validation picture can be read.")
    return [
        Measured(
            map50=(scores := coco_scores(truths, boxes)).map50,
            map50_95=scores.map50_95,
            megabytes=len(model_bytes(model)) / 1e6,
            milliseconds=1000 * statistics.median(times[1:] or times),  # the first call is mostly start-up
            widths={
                name: layer.out_channels
                for name, layer in model.named_modules()
                if isinstance(layer, nn.Conv2d) and layer.bias is None
            },
        )
        for (model, _), boxes, times in zip(models, found, seconds, strict=True)
    ]
