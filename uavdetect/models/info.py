"""What a model file says about itself. Reading it needs no torch and executes nothing."""

import hashlib
import json
import math
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PositiveInt
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from uavdetect.errors import BadFile
from uavdetect.files import require_file, resource, stamp_of, write_atomically
from uavdetect.records import Record

METADATA_KEY = "uavdetect"
BEST_FILE, LAST_FILE = "best.safetensors", "last.safetensors"
CARD_ENDING = ".uavdetect.json"  # of the file that describes an export
STARTER = resource("starter.safetensors")
STATISTICS = ("running_mean", "running_var", "num_batches_tracked")
MAX_CLASSES, MAX_INPUT_SIZE, MAX_ANCHORS, MAX_MEGABYTES = 1000, 4096, 36, 2048
Activation = Literal["mish", "relu6", "leaky"]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Pruned(BaseModel):
    """How a network differs from its full-size architecture, by layer name."""

    inputs: dict[str, PositiveInt] = Field(default_factory=dict)  # channels
    outputs: dict[str, PositiveInt] = Field(default_factory=dict)
    removed: list[str] = Field(default_factory=list)  # residual blocks


class ModelInfo(Record):
    format: int = 3
    architecture: str  # a name in the model table
    classes: list[str] = Field(min_length=1, max_length=MAX_CLASSES)
    input_size: int = Field(ge=32, le=MAX_INPUT_SIZE)
    full_resolution: bool = False  # pictures are not resized to the input size
    mean: tuple[float, float, float]  # RGB, of pixels scaled to 0..1
    std: tuple[Positive, Positive, Positive]
    activation: Activation = "mish"
    anchors: list[tuple[Positive, Positive]] = Field(
        default_factory=list, max_length=MAX_ANCHORS
    )  # input pixels, smallest first
    footage: list[str] = Field(default_factory=list)  # digests of what this model and its ancestors trained on
    pruned: Pruned | None = None
    threshold: float | None = Field(None, ge=0, le=1)  # chosen for these very weights, so no descendant keeps it

    def scale_for(self, size: tuple[int, int]) -> float:
        """Input pixels a picture pixel."""
        return 1.0 if self.full_resolution else self.input_size / max(size)


def find_model_file(model: Path) -> Path:
    """A run folder stands for its best model, and the word starter for the starter."""
    if model == Path("starter") and not model.exists():
        return STARTER
    if not model.is_dir():
        return model
    if not (model / BEST_FILE).exists():
        raise BadFile(model, f"is not a run that has saved a model: it holds no {BEST_FILE}")
    return model / BEST_FILE


def model_name(path: Path) -> str:
    """For lists and tables. A run's best model goes by the run's name."""
    stem, folder = path.name.removesuffix(CARD_ENDING).removesuffix(".safetensors"), path.absolute().parent.name
    return "starter" if path == STARTER else folder if stem in ("best", "model") else f"{folder}/{stem}"


def model_stem(path: Path) -> str:
    """For the names of files that are made from the model."""
    return path.parent.name if path.name in (BEST_FILE, LAST_FILE) else path.stem


def file_digest(path: Path) -> str:
    """`weights_digest`, without reading a file again that has not changed."""
    stamp = stamp_of(path)
    return _remembered_digest(path, stamp.value) if stamp.is_settled else weights_digest(path.read_bytes())


@lru_cache(16)
def _remembered_digest(path: Path, stamp: int) -> str:
    return weights_digest(path.read_bytes())


def weights_digest(content: bytes) -> str:
    """Of a model file's bytes, less its threshold, so that storing one keeps what was cached for the model."""
    end = 8 + int.from_bytes(content[:8], "little")
    info = json.loads(json.loads(content[8:end])["__metadata__"][METADATA_KEY])
    digest = hashlib.sha256(ModelInfo(**info).model_dump_json(exclude={"threshold", "format"}).encode())
    digest.update(memoryview(content)[end:])
    return digest.hexdigest()


def store_threshold(path: Path, threshold: float | None) -> None:
    """The weights stay as they are, byte for byte."""
    if path.resolve() == STARTER.resolve():
        raise BadFile("The starter model", "is part of the program; store the threshold in a copy of it")
    info = read_info(path).model_copy(update={"threshold": threshold})
    write_atomically(path, save(load_file(path), {METADATA_KEY: info.model_dump_json()}))


def parameter_count(path: Path) -> int:
    with safe_open(path, "numpy") as file:
        learnt = (name for name in file.keys() if not name.endswith(STATISTICS))  # noqa: SIM118
        return sum(math.prod(file.get_slice(name).get_shape()) for name in learnt)


def read_metadata(path: Path) -> dict[str, str]:
    require_file(path)
    try:
        with safe_open(path, "numpy") as file:
            return file.metadata() or {}
    except SafetensorError:
        raise BadFile(path, "is not a model file, or is damaged or cut short") from None


def read_info(path: Path) -> ModelInfo:
    require_file(path, MAX_MEGABYTES)
    text = read_metadata(path).get(METADATA_KEY)
    if text is None:
        raise BadFile(path, "holds weights but is not a UAV Detect model")
    return ModelInfo.parse(text, path)
