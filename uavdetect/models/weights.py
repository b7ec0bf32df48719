"""Making, saving and loading models."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save

from uavdetect.errors import BadFile
from uavdetect.files import write_atomically
from uavdetect.models.blank import blank_info
from uavdetect.models.info import METADATA_KEY, read_info
from uavdetect.models.table import ModelSpec, model_spec
from uavdetect.models.trainable import Trainable


def new_model(spec: ModelSpec, classes: list[str], **options: Any) -> Trainable:
    """Build with random weights. The options are `blank_info`'s."""
    return spec.build(blank_info(spec, classes, **options))


def save_tensors(path: Path, tensors: dict[str, torch.Tensor], metadata: dict[str, str]) -> None:
    write_atomically(path, _encoded(tensors, metadata))


def model_bytes(model: Trainable) -> bytes:
    return _encoded(model.state_dict(), {METADATA_KEY: model.info.model_dump_json()})


def save_model(model: Trainable, path: Path) -> None:
    write_atomically(path, model_bytes(model))


def _encoded(tensors: dict[str, torch.Tensor], metadata: dict[str, str]) -> bytes:
    return save({name: value.detach().cpu().contiguous() for name, value in tensors.items()}, metadata)


def load_model(path: Path) -> Trainable:
    info = read_info(path)
    try:
        model = model_spec(info.architecture).build(info)
        model.load_state_dict(load_file(path))
    except (RuntimeError, ValueError):
        raise BadFile(path, f"is damaged: its weights do not fit a {info.architecture}") from None
    return model.eval()
