"""torchvision's Faster R-CNN with an FPN. Its proposals vary in number, so it detects in PyTorch."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torchvision.models.detection import fasterrcnn_resnet50_fpn

from uavdetect.models.anchored import decoded, image_list, softmax_candidates, targets_by_picture
from uavdetect.models.blocks import Normalise
from uavdetect.models.info import ModelInfo
from uavdetect.models.table import BackboneSpec
from uavdetect.models.trainable import ClassRows, SinglePass

# torchvision's 512 and 1,000 suit crowded photographs. A sky holds few targets, and the box head is costly.
TRAINING_PROPOSALS, PROPOSALS = 64, 300


class FasterRcnn(SinglePass):
    def __init__(self, info: ModelInfo, backbone: BackboneSpec) -> None:
        super().__init__(info)
        self.normalise = Normalise(info.mean, info.std)
        detector = fasterrcnn_resnet50_fpn(
            weights_backbone=None,
            num_classes=len(info.classes) + 1,
            box_batch_size_per_image=TRAINING_PROPOSALS,
            rpn_post_nms_top_n_test=PROPOSALS,
        )
        self.backbone, self.neck = detector.backbone.body, detector.backbone.fpn
        self.proposer, self.head = detector.rpn, detector.roi_heads

    def class_layers(self) -> Iterator[tuple[nn.Module, ClassRows]]:
        return ((layer, ClassRows(leading=1)) for layer in self.head.box_predictor.children())

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        images, targets = image_list(self.normalise(batch["pictures"])), targets_by_picture(batch)
        features = self.neck(self.backbone(images.tensors))
        proposals, first = self.proposer(images, features, targets)
        second = self.head(features, proposals, images.image_sizes, targets)[1]
        return {
            "proposal": first["loss_objectness"] + first["loss_rpn_box_reg"],
            "box": second["loss_box_reg"],
            "class": second["loss_classifier"],
        }

    def candidates(self, pictures: Tensor) -> Tensor:
        images = image_list(self.normalise(pictures))
        features = self.neck(self.backbone(images.tensors))
        proposals = self.proposer(images, features)[0]
        pooled = self.head.box_roi_pool(features, proposals, images.image_sizes)
        logits, offsets = self.head.box_predictor(self.head.box_head(pooled))
        of_likeliest = offsets.unflatten(1, (-1, 4))[torch.arange(len(logits)), logits[:, 1:].argmax(1) + 1]
        rows = softmax_candidates(decoded(of_likeliest, torch.cat(proposals), self.head.box_coder.weights), logits)
        parts = rows.split([len(each) for each in proposals])
        return torch.stack([pad(part, (0, 0, 0, PROPOSALS - len(part)), value=-torch.inf) for part in parts])
