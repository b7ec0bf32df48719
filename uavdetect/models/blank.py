"""Describing a model that is yet to be trained. It needs no torch."""

from collections.abc import Sequence

import numpy as np

from uavdetect.dataset.anchors import fit_anchors
from uavdetect.dataset.samples import Sample, box_sizes
from uavdetect.models.info import Activation, ModelInfo
from uavdetect.models.table import ModelSpec

MAX_LOST_SHARE = 0.1  # of the boxes may shrink below what a network finds, before pictures are left unshrunk


def blank_info(
    spec: ModelSpec,
    classes: list[str],
    samples: Sequence[Sample] = (),
    input_size: int | None = None,
    activation: Activation | None = None,
    full_resolution: bool | None = None,
) -> ModelInfo:
    """The anchors fit the samples' boxes. So does the resolution, unless it or the input size is given."""
    family = spec.family
    info = ModelInfo(
        architecture=spec.name,
        classes=classes,
        input_size=input_size or family.defaults.input_size,
        mean=spec.backbone.mean,
        std=spec.backbone.std,
        activation=activation or family.defaults.activation,
    )
    if full_resolution is None and family.takes_crops and not input_size:
        shrunk, whole = (box_sizes(samples, scale).max(axis=1) for scale in (info.scale_for, lambda _: 1))
        lost = (shrunk < family.smallest_target) & (shrunk < whole)
        full_resolution = lost.sum() > MAX_LOST_SHARE * len(lost)
    info.full_resolution = bool(full_resolution or family.always_full_resolution)
    if family.anchors:
        sizes = box_sizes(samples, info.scale_for)
        sizes = sizes if len(sizes) else np.geomspace([0.02, 0.02], [0.5, 0.5]) * info.input_size
        info.anchors = list(map(tuple, fit_anchors(sizes, family.anchors).round(2).tolist()))
    return info
