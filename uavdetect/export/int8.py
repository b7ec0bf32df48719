"""INT8, kept only where it is measured to be faster and about as good."""

import logging
import statistics
import time
from collections import defaultdict
from collections.abc import Generator
from pathlib import Path

import nncf
import numpy as np
import openvino as ov

from uavdetect.dataset.samples import Sample, read_samples, spread
from uavdetect.dataset.splits import split_samples
from uavdetect.errors import BadFile
from uavdetect.evaluation.coco import coco_scores
from uavdetect.inference.detector import Detector
from uavdetect.inference.model import Model, open_model
from uavdetect.models.finder import Runtime
from uavdetect.pictures import read_picture
from uavdetect.progress import Progress
from uavdetect.project.folder import Project
from uavdetect.project.split_lists import read_splits

CALIBRATION_PICTURES, VAL_PICTURES, TURN_PICTURES = 100, 600, 30
MAX_LOSS, MIN_GAIN = 0.01, 1.1  # of mAP50, and in speed


class _Recorder:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.inputs: dict[str, list[list[np.ndarray]]] = defaultdict(list)

    def run(self, network: str, *inputs: np.ndarray) -> np.ndarray:
        self.inputs[network].append([each[:1] for each in inputs])  # the calibrator wants one batch size
        return self._runtime.run(network, *inputs)


def try_int8(exported: Model, project: Project, folder: Path) -> Generator[Progress, None, tuple[Model, str]]:
    """Calibrate on train and judge on val. Return the export to keep, and why."""
    assert exported.card
    splits = split_samples(read_samples(project, lambda _: None), read_splits(project))
    if not splits["train"] or not any(len(sample.boxes) for sample in splits["val"]):
        raise BadFile(project.root, "has too few labelled pictures to judge INT8 on")
    yield Progress("Calibrating INT8", 0.6, 1)
    finder = exported.finder()
    finder.runtime = recorder = _Recorder(finder.runtime)
    for sample in spread(splits["train"], CALIBRATION_PICTURES):
        finder.find(read_picture(sample.picture.path, finder.pixel_format))
    nncf.set_log_level(logging.ERROR)
    folder.mkdir()
    for name, file in exported.card.networks.items():
        network = ov.Core().read_model(exported.path.with_name(file))
        if inputs := recorder.inputs[name]:
            whole = nncf.IgnoredScope(names=_outside_the_layers(network), validate=False)
            options = {"preset": nncf.QuantizationPreset.MIXED, "subset_size": len(inputs), "ignored_scope": whole}
            network = nncf.quantize(network, nncf.Dataset(inputs), **options)
        ov.save_model(network, folder / file, compress_to_fp16=False)
    exported.card.model_copy(update={"int8": True}).write(folder / exported.path.name)

    yield Progress("Judging INT8", 0.8, 1)
    quantised, samples = open_model(folder / exported.path.name), spread(splits["val"], VAL_PICTURES)
    loss, gain = _compared(exported, quantised, samples)
    found = (
        f"on {len(samples):,} val pictures it is {gain:.2f}× as fast here, with {100 * abs(loss):.1f} points "
        f"{'less' if loss > 0 else 'more'} mAP50."
    )
    if loss <= MAX_LOSS and gain >= MIN_GAIN:
        return quantised, f"INT8 is kept: {found}"
    return exported, f"INT8 is not kept: {found}"


def _outside_the_layers(network: ov.Model) -> list[str]:
    """What comes before the first convolution or after the last: 8 bits cannot hold a place in a picture."""
    nodes = network.get_ordered_ops()
    follows = {node.get_name() for node in nodes if "Convolution" in node.get_type_name()}
    leads = set(follows)
    for node in nodes:
        if any(each.get_node().get_name() in follows for each in node.input_values()):
            follows.add(node.get_name())
    for node in reversed(nodes):
        if node.get_name() in leads:
            leads.update(each.get_node().get_name() for each in node.input_values())
    inside = follows & leads
    return [n.get_friendly_name() for n in nodes if n.get_name() not in inside and n.get_type_name() != "Constant"]


def _compared(plain: Model, quantised: Model, samples: list[Sample]) -> tuple[float, float]:
    """Return the loss of mAP50 and the gain in speed. They take turns, so that other work slows them alike."""
    detectors, paths = [Detector(each.path, 0) for each in (plain, quantised)], [each.picture.path for each in samples]
    found: tuple[list, list] = [], []
    gains = []
    for start in (0, *range(0, len(paths), TURN_PICTURES)):  # the first turn is start-up, so it is taken again
        seconds = []
        for detector, boxes in zip(detectors, found, strict=True):
            began = time.perf_counter()
            boxes[start:] = [frame.boxes for frame in detector.detect_pictures(paths[start : start + TURN_PICTURES])]
            seconds.append(time.perf_counter() - began)
        gains.append(seconds[0] / seconds[1])
    before, after = (coco_scores([sample.boxes for sample in samples], boxes).map50 for boxes in found)
    return before - after, statistics.median(gains[1:])
