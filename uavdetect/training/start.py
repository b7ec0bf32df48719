"""The model that a new run starts from: an earlier one, an ImageNet backbone, or random weights."""

from collections.abc import Generator
from pathlib import Path

from uavdetect.dataset.samples import Sample
from uavdetect.errors import BadFile
from uavdetect.models.backbones import cached_weights, download_weights, load_weights
from uavdetect.models.blank import blank_info
from uavdetect.models.info import STARTER, find_model_file
from uavdetect.models.table import DEFAULT_MODEL, model_spec
from uavdetect.models.trainable import Trainable
from uavdetect.models.weights import load_model
from uavdetect.training.events import Note
from uavdetect.training.settings import FROM_SCRATCH, TrainSettings


def starting_model(
    settings: TrainSettings, classes: list[str], samples: list[Sample]
) -> Generator[Note, None, Trainable]:
    if settings.is_fine_tuning:
        yield Note(message=f"Fine-tuning {settings.start_from or 'the starter model'}.")
        return _descendant(settings.start_from or STARTER, settings, classes)
    spec = model_spec(settings.model or DEFAULT_MODEL)
    info = blank_info(spec, classes, samples, settings.input_size, settings.activation, settings.full_resolution)
    model = spec.build(info)
    if settings.backbone == FROM_SCRATCH or not (spec.backbone.pretrained or settings.backbone):
        yield Note(message="Training from random weights.")
        return model
    weights = Path(settings.backbone) if settings.backbone else cached_weights(spec.backbone)
    if weights is None:
        yield Note(message=f"Downloading the ImageNet weights {spec.backbone.repository} from huggingface.co.")
        weights = download_weights(spec.backbone)
    load_weights(model.backbone, weights, spec.backbone)
    return model


def _descendant(path: Path, settings: TrainSettings, classes: list[str]) -> Trainable:
    """A copy of the model for these classes. Those that it knows already keep what it has learnt of them."""
    parent = load_model(find_model_file(path))
    if settings.model not in (None, parent.info.architecture):
        raise BadFile(path, f"is a {parent.info.architecture}, so it cannot start a {settings.model}")
    changes = {"classes": classes, "input_size": settings.input_size or parent.info.input_size, "threshold": None}
    if settings.full_resolution is not None:
        changes["full_resolution"] = settings.full_resolution
    child = model_spec(parent.info.architecture).build(parent.info.model_copy(update=changes))
    try:
        child.inherit(parent)
    except RuntimeError:
        raise BadFile(path, f"has weights for an input size of {parent.info.input_size} only") from None
    return child
