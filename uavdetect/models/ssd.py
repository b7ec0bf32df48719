"""torchvision's SSD300."""

from collections import OrderedDict
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torchvision.models.detection.anchor_utils import DefaultBoxGenerator
from torchvision.models.detection.ssd import SSD, SSDFeatureExtractorVGG
from torchvision.models.vgg import cfgs, make_layers
from torchvision.ops import box_iou

from uavdetect.models.anchored import decoded, image_list, softmax_candidates, targets_by_picture
from uavdetect.models.blocks import Normalise
from uavdetect.models.info import ModelInfo
from uavdetect.models.table import BackboneSpec
from uavdetect.models.trainable import ClassRows, SinglePass

# Those of `ssd300_vgg16`, which is not called because it first builds VGG's 120 M-parameter classifier.
ASPECTS = [[2], [2, 3], [2, 3], [2, 3], [2], [2]]
SCALES = [0.07, 0.15, 0.33, 0.51, 0.69, 0.87, 1.05]
STEPS = [8, 16, 32, 64, 100, 300]
MAP_SIDES = [38, 19, 10, 5, 3, 1]


class Ssd(SinglePass):
    anchors: Tensor

    def __init__(self, info: ModelInfo, backbone: BackboneSpec) -> None:
        super().__init__(info)
        self.normalise = Normalise(info.mean, info.std)
        vgg = make_layers(cfgs["D"])
        for layer in vgg:
            if isinstance(layer, nn.Conv2d):  # with no BN, PyTorch's own start fades to nothing over 13 layers
                nn.init.kaiming_normal_(layer.weight)
        boxes = DefaultBoxGenerator(ASPECTS, scales=SCALES, steps=STEPS)
        self.ssd = SSD(SSDFeatureExtractorVGG(vgg, highres=False), boxes, (300, 300), len(info.classes) + 1)
        # Not registered: the detector holds these same layers, in two parts.
        vars(self)["backbone"] = nn.Sequential(OrderedDict(features=vgg))
        maps = [torch.empty(1, 1, side, side) for side in MAP_SIDES]
        self.register_buffer("anchors", boxes(image_list(torch.empty(1, 3, 300, 300)), maps)[0], persistent=False)

    def class_layers(self) -> Iterator[tuple[nn.Module, ClassRows]]:
        layers = self.ssd.head.classification_head.module_list
        counts = self.ssd.anchor_generator.num_anchors_per_location()
        return ((layer, ClassRows(leading=1, repeats=count)) for layer, count in zip(layers, counts, strict=True))

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        targets = targets_by_picture(batch)
        nothing = torch.full((len(self.anchors),), -1, device=self.anchors.device)
        matches = [
            self.ssd.proposal_matcher(box_iou(each["boxes"], self.anchors)) if len(each["boxes"]) else nothing
            for each in targets
        ]
        losses = self.ssd.compute_loss(
            targets, self._outputs(batch["pictures"]), [self.anchors] * len(targets), matches
        )
        return {"box": losses["bbox_regression"], "class": losses["classification"]}

    def candidates(self, pictures: Tensor) -> Tensor:
        outputs = self._outputs(pictures)
        xyxy = decoded(outputs["bbox_regression"], self.anchors, self.ssd.box_coder.weights)
        return softmax_candidates(xyxy, outputs["cls_logits"])

    def _outputs(self, pictures: Tensor) -> dict[str, Tensor]:
        features = self.ssd.backbone(self.normalise(pictures))
        return {name: value.float() for name, value in self.ssd.head(list(features.values())).items()}
