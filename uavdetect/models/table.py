"""The model table. A new model is a row here and the file that the row names."""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING

from uavdetect.errors import Refusal

if TYPE_CHECKING:
    from uavdetect.dataset.batches import BatchMaker
    from uavdetect.dataset.samples import Sample
    from uavdetect.models.finder import Finder, Runtime
    from uavdetect.models.info import ModelInfo
    from uavdetect.models.trainable import Trainable


@dataclass(frozen=True)
class BackboneSpec:
    weights: str  # timm's name
    stages: int  # how many of its stages are kept
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)

    @property
    def repository(self) -> str:
        return f"timm/{self.weights}"


@dataclass(frozen=True)
class Recipe:
    """A family's training defaults."""

    minutes: float
    input_size: int
    cpu_batch: int
    gpu_batch: int
    rate: float
    frozen_rate: float
    frozen_share: float
    weight_decay: float
    cpu_val_pictures: int  # keeps validation under a tenth of a default run


@dataclass(frozen=True)
class Family:
    """Classes are named, not imported, so that reading the table loads neither torch nor OpenCV."""

    model: str
    finder: str
    batches: str
    anchors: int
    max_input_size: int
    recipe: Recipe


@dataclass(frozen=True)
class ModelSpec:
    name: str
    summary: str
    family: Family
    backbone: BackboneSpec

    def build(self, info: ModelInfo) -> Trainable:
        if info.input_size > self.family.max_input_size:
            raise Refusal(f"The input size of {self.name} is at most {self.family.max_input_size}.")
        return pkgutil.resolve_name(self.family.model)(info, self.backbone)

    def finder(self, info: ModelInfo, runtime: Runtime) -> Finder:
        return pkgutil.resolve_name(self.family.finder)(info, runtime)

    def batches(self, info: ModelInfo, samples: list[Sample]) -> BatchMaker:
        return pkgutil.resolve_name(self.family.batches)(samples, info.classes, info.input_size)


YOLOV4_LITE = Family(
    model="uavdetect.models.yolo.yolov4:YoloV4",
    finder="uavdetect.models.yolo.finder:YoloFinder",
    batches="uavdetect.dataset.mosaic:Mosaics",
    anchors=9,
    max_input_size=4096,
    recipe=Recipe(
        minutes=30,
        input_size=416,
        cpu_batch=4,
        gpu_batch=32,
        rate=1e-3,
        frozen_rate=2e-3,
        frozen_share=0.15,
        weight_decay=0.01,
        cpu_val_pictures=96,
    ),
)
KESTREL = Family(
    model="uavdetect.models.kestrel.model:Kestrel",
    finder="uavdetect.models.kestrel.finder:KestrelFinder",
    batches="uavdetect.dataset.tiles:Tiles",
    anchors=0,
    max_input_size=128,  # of the verifier's crops; the picture itself may have any size
    recipe=Recipe(
        minutes=10,
        input_size=64,
        cpu_batch=48,
        gpu_batch=256,
        rate=1.5e-3,
        frozen_rate=2e-3,
        frozen_share=0,
        weight_decay=0.05,
        cpu_val_pictures=200,
    ),
)
MOBILENET_V3_FRONT = BackboneSpec("mobilenetv3_large_100.ra_in1k", 5)
MOBILENET_V1 = BackboneSpec("mobilenetv1_100.ra4_e3600_r224_in1k", 5, mean=(0.5, 0.5, 0.5), std=(0.5, 0.5, 0.5))
MOBILENET_V2 = BackboneSpec("mobilenetv2_100.ra_in1k", 7)
MOBILENET_V3 = BackboneSpec("mobilenetv3_large_100.ra_in1k", 6)

MODELS = {
    spec.name: spec
    for spec in (
        ModelSpec(
            "kestrel", "Our detector for small things in the sky, at full resolution", KESTREL, MOBILENET_V3_FRONT
        ),
        ModelSpec("yolov4-lite-mobilenetv1", "Lightweight YOLOv4 on MobileNet v1", YOLOV4_LITE, MOBILENET_V1),
        ModelSpec("yolov4-lite-mobilenetv2", "Lightweight YOLOv4 on MobileNet v2", YOLOV4_LITE, MOBILENET_V2),
        ModelSpec("yolov4-lite-mobilenetv3", "Lightweight YOLOv4 on MobileNet v3", YOLOV4_LITE, MOBILENET_V3),
    )
}
DEFAULT_MODEL = "kestrel"  # the starter model's architecture


def model_spec(name: str) -> ModelSpec:
    if name not in MODELS:
        raise Refusal(f"There is no model called {name!r}. The models are {', '.join(MODELS)}.")
    return MODELS[name]
