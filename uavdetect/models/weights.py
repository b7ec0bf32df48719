"""Making, saving and loading models."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save

from uavdetect.dataset.anchors import fit_anchors
from uavdetect.errors import BadFile
from uavdetect.files import write_atomically
from uavdetect.models.info import METADATA_KEY, Activation, ModelInfo, read_info
from uavdetect.models.table import ModelSpec, model_spec
from uavdetect.models.trainable import Trainable


def new_model(
    spec: ModelSpec,
    classes: list[str],
    relative_sizes: np.ndarray | None = None,
    input_size: int | None = None,
    activation: Activation = "mish",
) -> Trainable:
    """Build with random weights. Anchors fit `relative_sizes`: (N, 2) box sides over their picture's long side."""
    input_size = input_size or spec.family.recipe.input_size
    sizes = np.geomspace([0.02, 0.02], [0.5, 0.5]) if relative_sizes is None else relative_sizes
    anchors = fit_anchors(sizes * input_size, spec.family.anchors).round(2).tolist() if spec.family.anchors else []
    info = ModelInfo(
        architecture=spec.name,
        classes=classes,
        input_size=input_size,
        mean=spec.backbone.mean,
        std=spec.backbone.std,
        activation=activation,
        anchors=anchors,
    )
    return spec.build(info)


def save_tensors(path: Path, tensors: dict[str, torch.Tensor], metadata: dict[str, str]) -> None:
    write_atomically(path, save({name: value.detach().cpu().contiguous() for name, value in tensors.items()}, metadata))


def save_model(model: Trainable, path: Path) -> None:
    save_tensors(path, model.state_dict(), {METADATA_KEY: model.info.model_dump_json()})


def load_model(path: Path) -> Trainable:
    info = read_info(path)
    try:
        model = model_spec(info.architecture).build(info)
        model.load_state_dict(load_file(path))
    except RuntimeError:
        raise BadFile(path, f"is damaged: its weights do not fit a {info.architecture}") from None
    return model.eval()
