"""The model table. A new model is a row here and the file that the row names."""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from uavdetect.errors import Refusal

if TYPE_CHECKING:
    from uavdetect.dataset.batches import BatchMaker
    from uavdetect.dataset.samples import Sample
    from uavdetect.models.finder import Finder, Runtime
    from uavdetect.models.info import Activation, ModelInfo
    from uavdetect.models.trainable import Trainable


@dataclass(frozen=True)
class BackboneSpec:
    weights: str  # timm's name
    stages: int | None = None  # how many stages of its last part are kept
    parts: tuple[str, ...] = ("conv_stem", "bn1", "blocks")  # timm's layers, in the order that they run
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)
    pretrained: bool = True

    @property
    def repository(self) -> str:
        return f"timm/{self.weights}"


@dataclass(frozen=True)
class Defaults:
    """How a family trains unless the settings say otherwise."""

    input_size: int
    minutes: float = 30
    cpu_batch: int = 4
    gpu_batch: int = 32
    rate: float = 1e-3
    frozen_rate: float = 2e-3
    frozen_share: float = 0.15
    weight_decay: float = 0.01
    activation: Activation = "mish"


@dataclass(frozen=True)
class Family:
    """Classes are named, not imported, so that reading the table loads neither torch nor OpenCV."""

    model: str
    defaults: Defaults
    finder: str = "uavdetect.models.single_pass:SinglePassFinder"
    batches: str = "uavdetect.dataset.mosaic:Mosaics"
    anchors: int = 0  # fitted to the boxes by k-means
    side_step: int = 32  # the sides of the network's input are multiples of this
    input_sizes: range = range(32, 4097)
    takes_crops: bool = True  # fully convolutional, so it can train on parts of pictures, at any scale
    always_full_resolution: bool = False
    smallest_target: float = 8  # input pixels; what is shorter it rarely finds
    exports: bool = True  # otherwise it detects in PyTorch
    prunes: bool = True


@dataclass(frozen=True)
class ModelSpec:
    name: str
    summary: str
    family: Family
    backbone: BackboneSpec

    def build(self, info: ModelInfo) -> Trainable:
        sizes = self.family.input_sizes
        if info.input_size not in sizes:
            allowed = f"{sizes[0]} to {sizes[-1]}, in steps of {sizes.step}" if len(sizes) > 1 else sizes[0]
            raise Refusal(f"The input size of {self.name} is {allowed}, not {info.input_size}.")
        if info.full_resolution and not (self.family.takes_crops or self.family.always_full_resolution):
            raise Refusal(f"{self.name} takes pictures of one size only, so it cannot work at full resolution.")
        model = pkgutil.resolve_name(self.family.model)(info, self.backbone)
        if info.pruned:
            from uavdetect.models.narrow import narrow

            narrow(model, info.pruned)
        return model

    def finder(self, info: ModelInfo, runtime: Runtime) -> Finder:
        return pkgutil.resolve_name(self.family.finder)(info, runtime)

    def batches(
        self, info: ModelInfo, samples: list[Sample], crop: int | None = None, mosaic: bool = True
    ) -> BatchMaker:
        """`crop` is the side of a training input; by default a whole picture fits."""
        side = self.padded(crop or info.input_size)
        return pkgutil.resolve_name(self.family.batches)(samples, info.classes, side, info.scale_for, mosaic)

    def padded(self, side: int) -> int:
        return side + -side % self.family.side_step


KESTREL = Family(
    "uavdetect.models.kestrel.model:Kestrel",
    Defaults(64, minutes=10, cpu_batch=48, gpu_batch=256, rate=1.5e-3, frozen_share=0, weight_decay=0.05),
    finder="uavdetect.models.kestrel.finder:KestrelFinder",
    batches="uavdetect.dataset.tiles:Tiles",
    input_sizes=range(32, 129, 32),  # of the verifier's crops; the picture itself may have any size
    takes_crops=False,  # its tiles have one size
    always_full_resolution=True,
    smallest_target=3,
)
YOLOV4_LITE = Family("uavdetect.models.yolo.yolov4:LiteYoloV4", Defaults(416), anchors=9)
YOLOV4 = Family("uavdetect.models.yolo.yolov4:YoloV4", Defaults(416, rate=4e-4, frozen_rate=6e-4), anchors=9)
YOLOV3 = Family("uavdetect.models.yolo.yolov3:YoloV3", replace(YOLOV4.defaults, activation="leaky"), anchors=9)
YOLOV3_SPP3 = replace(YOLOV3, model="uavdetect.models.yolo.yolov3:YoloV3Spp3")
YOLOV3_TINY = Family(
    "uavdetect.models.yolo.tiny:TinyYoloV3", Defaults(416, activation="leaky"), anchors=6, smallest_target=12
)
SSD = Family(
    "uavdetect.models.ssd:Ssd",
    Defaults(300, cpu_batch=2, rate=5e-5, frozen_rate=3e-4, frozen_share=0.5),
    side_step=300,
    input_sizes=range(300, 301),
    takes_crops=False,
    smallest_target=15,
    prunes=False,
)
FASTER_RCNN = Family(
    "uavdetect.models.faster_rcnn:FasterRcnn",
    Defaults(800, cpu_batch=2, gpu_batch=8, rate=2e-4, frozen_rate=3e-4, frozen_share=0.3),
    smallest_target=16,
    exports=False,
    prunes=False,
)
EFFICIENTDET = Family(
    "uavdetect.models.efficientdet:EfficientDet",
    Defaults(512, rate=2e-3),
    side_step=128,
    smallest_target=16,
    prunes=False,
)
CENTERNET = Family(
    "uavdetect.models.centernet:CenterNet", Defaults(512, rate=5e-4, frozen_rate=1e-3), smallest_target=6, prunes=False
)

MOBILENETS = {
    1: BackboneSpec("mobilenetv1_100.ra4_e3600_r224_in1k", mean=(0.5, 0.5, 0.5), std=(0.5, 0.5, 0.5)),
    2: BackboneSpec("mobilenetv2_100.ra_in1k"),
    3: BackboneSpec("mobilenetv3_large_100.ra_in1k", stages=6),
}
CSP_DARKNET = BackboneSpec("cspdarknet53.ra_in1k", parts=("stem", "stages"))
DARKNET = BackboneSpec("darknet53.c2ns_in1k", parts=("stem", "stages"))
TINY_DARKNET = BackboneSpec("tiny-darknet", pretrained=False)
VGG = BackboneSpec("vgg16.tv_in1k")
RESNET = BackboneSpec(
    "resnet50.a1_in1k", parts=("conv1", "bn1", "act1", "maxpool", *(f"layer{n}" for n in range(1, 5)))
)
EFFICIENTNET = BackboneSpec("efficientnet_b0.ra_in1k")

MODELS = {
    spec.name: spec
    for spec in (
        ModelSpec(
            "kestrel",
            "Our detector for small things in the sky, at full resolution",
            KESTREL,
            replace(MOBILENETS[3], stages=5),
        ),
        *(
            ModelSpec(f"yolov4-lite-mobilenetv{n}", f"Lightweight YOLOv4 on MobileNet v{n}", YOLOV4_LITE, backbone)
            for n, backbone in MOBILENETS.items()
        ),
        *(
            ModelSpec(f"yolov4-mobilenetv{n}", f"YOLOv4's dense neck on MobileNet v{n}", YOLOV4, backbone)
            for n, backbone in MOBILENETS.items()
        ),
        ModelSpec("yolov4", "YOLOv4 on CSPDarknet-53", YOLOV4, CSP_DARKNET),
        ModelSpec("yolov3", "YOLOv3 on Darknet-53", YOLOV3, DARKNET),
        ModelSpec("yolov3-spp3", "YOLOv3 with an SPP block at each scale", YOLOV3_SPP3, DARKNET),
        ModelSpec("yolov3-tiny", "YOLOv3 of 13 convolutions", YOLOV3_TINY, TINY_DARKNET),
        ModelSpec("ssd300", "SSD on VGG-16", SSD, VGG),
        ModelSpec("faster-rcnn", "Faster R-CNN on ResNet-50 with an FPN", FASTER_RCNN, RESNET),
        ModelSpec("efficientdet-d0", "EfficientDet on EfficientNet-B0", EFFICIENTDET, EFFICIENTNET),
        ModelSpec("centernet", "CenterNet on ResNet-50", CENTERNET, RESNET),
    )
}
DEFAULT_MODEL = "kestrel"  # the starter model's architecture


def model_spec(name: str) -> ModelSpec:
    if name not in MODELS:
        raise Refusal(f"There is no model called {name!r}. The models are {', '.join(MODELS)}.")
    return MODELS[name]
