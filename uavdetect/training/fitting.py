"""Settling what the settings leave open, from the data, a trial on this machine and the time that there is."""

import math
import time
from dataclasses import dataclass

import numpy as np
import torch

from uavdetect.dataset.samples import Sample, box_sizes
from uavdetect.errors import Refusal
from uavdetect.models.table import model_spec
from uavdetect.training.learner import Learner
from uavdetect.training.machine import memory_bytes
from uavdetect.training.settings import FROM_SCRATCH, TrainSettings
from uavdetect.training.validation import validate

FINE_TUNING_RATE_SHARE = 0.25
SGD_RATE_FACTOR = 10  # the defaults are AdamW's
MIN_CROP = 160
CROP_ROOM = 1.5  # a crop is at least this many times as long as most targets
WANTED_STEPS = 1500  # crops shrink until a run has time for about this many
MEMORY_SHARE = 0.4  # for what the backward pass keeps; the rest is for weights, pictures and the user's other work
MIN_PART = 2  # BN needs two pictures
SLOW_PICTURE = 2.0  # seconds
VALIDATION_SHARE = 0.035  # of a timed run, for one validation
MIN_VAL_PICTURES, CPU_VAL_PICTURES, MAX_VAL_PICTURES = 8, 200, 2000


@dataclass(frozen=True)
class Fitted:
    settings: TrainSettings  # with nothing left open
    validation_seconds: float  # expected


def fit(settings: TrainSettings, learner: Learner, train: list[Sample], val: list[Sample]) -> Fitted:
    """Only a run that is bounded by time depends on timings, so a number of epochs always gives the same run."""
    settings = _with_defaults(settings, learner)
    # The largest picture goes first, so that a lack of memory shows now and not at the first validation.
    largest = [max(val, key=lambda sample: math.prod(sample.size))]
    try:
        seconds_a_picture = _validation_seconds(learner, largest)
        if seconds_a_picture < SLOW_PICTURE or learner.fabric.device.type != "cpu":  # a first call is mostly start-up
            seconds_a_picture = _validation_seconds(learner, largest)
    except torch.OutOfMemoryError:
        raise Refusal(
            f"The GPU has too little memory for {largest[0].picture.name}; set a smaller input size."
        ) from None
    if not settings.val_pictures:
        usual = CPU_VAL_PICTURES if learner.fabric.device.type == "cpu" else MAX_VAL_PICTURES
        count = 60 * settings.minutes * VALIDATION_SHARE / seconds_a_picture if settings.minutes else usual
        settings.val_pictures = round(min(max(count, MIN_VAL_PICTURES), MAX_VAL_PICTURES))
    if not settings.crop and model_spec(learner.model.info.architecture).family.takes_crops:
        settings.crop = _crop(settings, learner, train)
    settings.micro_batch = settings.micro_batch or _micro_batch(settings, learner, train)
    return Fitted(settings, seconds_a_picture * min(settings.val_pictures, len(val)))


def _with_defaults(settings: TrainSettings, learner: Learner) -> TrainSettings:
    info, fabric = learner.model.info, learner.fabric
    spec = model_spec(info.architecture)
    defaults = spec.family.defaults
    factor = SGD_RATE_FACTOR if settings.optimiser == "sgd" else 1
    batch = settings.batch or fabric.world_size * (
        defaults.cpu_batch if fabric.device.type == "cpu" else defaults.gpu_batch
    )
    random_backbone = settings.backbone == FROM_SCRATCH or not spec.backbone.pretrained
    values = {
        "minutes": None if settings.epochs else defaults.minutes,
        "optimiser": "adamw",
        "mosaic": True,
        "batch": batch,
        "frozen_batch": batch,
        "rate": defaults.rate * factor * (FINE_TUNING_RATE_SHARE if settings.is_fine_tuning else 1),
        "frozen_rate": defaults.frozen_rate * factor,
        "frozen_share": 0.0 if random_backbone else defaults.frozen_share,  # freezing random weights wastes time
    }
    of_model = info.model_dump(include={"input_size", "full_resolution", "activation"}) | {"model": info.architecture}
    return settings.model_copy(update={n: v for n, v in values.items() if getattr(settings, n) is None} | of_model)


def _validation_seconds(learner: Learner, samples: list[Sample]) -> float:
    began = time.monotonic()
    validate(learner.average, samples, report=lambda _: None)
    return time.monotonic() - began


def _crop(settings: TrainSettings, learner: Learner, samples: list[Sample]) -> int:
    """Many steps on small crops teach more than a few on whole pictures, where targets are small."""
    info = learner.model.info
    spec = model_spec(info.architecture)
    whole = spec.padded(info.input_size)
    usual_target = np.quantile(box_sizes(samples, info.scale_for).max(axis=1), 0.9)
    smallest = spec.padded(max(MIN_CROP, math.ceil(CROP_ROOM * usual_target)))
    if smallest >= whole or not settings.minutes or learner.fabric.device.type != "cpu":
        return whole
    assert settings.batch
    batch = spec.batches(info, samples, smallest).make(MIN_PART, 0, settings.seed)
    seconds = min(learner.rehearse(batch).seconds for _ in range(2)) * settings.batch / MIN_PART
    growth = math.sqrt(60 * settings.minutes * learner.fabric.world_size / WANTED_STEPS / seconds)
    return min(max(spec.padded(round(smallest * growth)), smallest), whole)


def _micro_batch(settings: TrainSettings, learner: Learner, samples: list[Sample]) -> int:
    """The most pictures that go through the network at once. A larger batch is accumulated."""
    info, device = learner.model.info, learner.fabric.device
    maker = model_spec(info.architecture).batches(info, samples, settings.crop)
    wanted = math.ceil(max(settings.batch or 0, settings.frozen_batch or 0) / learner.fabric.world_size)
    size = MIN_PART
    try:
        if wanted > MIN_PART:
            bytes_a_picture = learner.rehearse(maker.make(MIN_PART, 0, settings.seed)).kept_bytes / MIN_PART
            size = int(min(max(MEMORY_SHARE * memory_bytes(device) / bytes_a_picture, MIN_PART), wanted))
    except torch.OutOfMemoryError:
        pass  # the trial below says so
    while device.type == "cuda":  # other programs may hold much of a GPU
        try:
            learner.rehearse(maker.make(size, 0, settings.seed))
            break
        except torch.OutOfMemoryError:
            if size == MIN_PART:
                raise Refusal(
                    "The GPU has too little free memory for this model; set a smaller training crop."
                ) from None
            size = max(size // 2, MIN_PART)
    return size
