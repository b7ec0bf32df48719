"""Whatever can detect: a model file, a run that stands for its best one, or an export."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import Field

from uavdetect.errors import BadFile
from uavdetect.files import require_file
from uavdetect.inference.runtimes import open_runtime
from uavdetect.inference.settings import DEFAULT_THRESHOLD, Device
from uavdetect.models.finder import Finder
from uavdetect.models.info import (
    CARD_ENDING,
    ModelInfo,
    file_digest,
    find_model_file,
    model_name,
    parameter_count,
    read_info,
)
from uavdetect.models.single_pass import NETWORK, WholePictureFinder
from uavdetect.models.table import MODELS
from uavdetect.records import Record

EXPORT_ENDINGS = {"onnx": ".onnx", "openvino": ".xml"}


class ExportCard(Record):
    """It lies beside the exported networks."""

    model: ModelInfo
    networks: dict[str, Annotated[str, Field(pattern=r"^[^/\\]+\.(onnx|xml)$")]] = Field(min_length=1)  # file names
    parameters: int
    int8: bool = False


@dataclass(frozen=True)
class Model:
    path: Path  # of the model file, or of an export's card
    info: ModelInfo = field(compare=False)
    card: ExportCard | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return model_name(self.path)

    @property
    def threshold(self) -> float:
        return DEFAULT_THRESHOLD if self.info.threshold is None else self.info.threshold

    @property
    def parameters(self) -> int:
        return self.card.parameters if self.card else parameter_count(self.path)

    @property
    def megabytes(self) -> float:
        return sum(path.stat().st_size for path in self._files()) / 1e6

    def digest(self) -> str:
        if self.card:
            return hashlib.sha256(b"".join(path.read_bytes() for path in self._files())).hexdigest()
        return file_digest(self.path)

    def finder(self, device: Device = "auto") -> Finder:
        spec = MODELS[self.info.architecture]
        if not self.card:
            return spec.finder(self.info, open_runtime(self.path, device, spec.family.exports))
        from uavdetect.inference.openvino_runtime import OpenVinoRuntime

        runtime = OpenVinoRuntime({name: self.path.with_name(file) for name, file in self.card.networks.items()})
        return (WholePictureFinder if NETWORK in self.card.networks else spec.finder)(self.info, runtime)

    def _files(self) -> list[Path]:
        networks = [self.path.with_name(name) for name in self.card.networks.values()] if self.card else [self.path]
        return networks + [path.with_suffix(".bin") for path in networks if path.suffix == ".xml"]


def open_model(path: Path) -> Model:
    """Reads no weights."""
    card_path = path / f"model{CARD_ENDING}" if path.is_dir() else path
    if path.suffix in EXPORT_ENDINGS.values() and not path.is_dir():
        card_path = path.with_suffix(CARD_ENDING)
    if card_path.name.endswith(CARD_ENDING) and (card_path.exists() or not path.is_dir()):
        card = ExportCard.read(card_path)
        model = Model(card_path, card.model, card)
        for file in model._files():
            require_file(file)
    else:
        model = Model(path := find_model_file(path), read_info(path))
    if model.info.architecture not in MODELS:
        raise BadFile(path, f"is a {model.info.architecture!r}, which this release does not know")
    return model


def distinct_names(models: Sequence[Model]) -> list[str]:
    names = [model.name for model in models]
    return [name if names.count(name) == 1 else f"{name} ({place})" for place, name in enumerate(names, 1)]
