"""Scoring the model in training, through the finder that detection uses."""

from collections.abc import Callable

from uavdetect.boxes import Boxes
from uavdetect.dataset.samples import Sample, spread
from uavdetect.errors import USER_ERRORS, describe
from uavdetect.evaluation.coco import Scores, coco_scores
from uavdetect.inference.torch_runtime import TorchRuntime
from uavdetect.labels.jsonl import boxes_to_json
from uavdetect.models.table import model_spec
from uavdetect.models.trainable import Trainable
from uavdetect.pictures import read_picture
from uavdetect.training.events import Preview

PREVIEWS, PREVIEW_BOXES = 6, 10


def validate(model: Trainable, samples: list[Sample], report: Callable[[str], None]) -> tuple[Scores, list[Preview]]:
    finder = model_spec(model.info.architecture).finder(model.info, TorchRuntime(model))
    found: dict[str, Boxes] = {}
    for sample in samples:
        try:
            found[sample.picture.name] = finder.find(read_picture(sample.picture.path, finder.pixel_format))
        except USER_ERRORS as error:
            report(describe(error))
    scored = [sample for sample in samples if sample.picture.name in found]
    previews = [
        Preview(
            picture=sample.picture.name,
            truth=boxes_to_json(sample.boxes),
            found=boxes_to_json(found[sample.picture.name][:PREVIEW_BOXES]),
        )
        for sample in spread([sample for sample in scored if len(sample.boxes)], PREVIEWS)
    ]
    return coco_scores([sample.boxes for sample in scored], list(found.values())), previews
