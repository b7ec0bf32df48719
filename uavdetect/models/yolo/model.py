"""What every YOLO is: a backbone, a neck that gives a map a stride, and an anchor head."""

from collections.abc import Sequence

from torch import Tensor, nn

from uavdetect.models.blocks import Normalise
from uavdetect.models.info import ModelInfo
from uavdetect.models.trainable import SinglePass
from uavdetect.models.yolo.head import AnchorHead
from uavdetect.models.yolo.loss import yolo_losses


class Yolo(SinglePass):
    """`towers` holds, from the finest level, the layers before each output and their width."""

    def __init__(
        self, info: ModelInfo, backbone: nn.Module, neck: nn.Module, towers: Sequence[tuple[nn.Module, int]]
    ) -> None:
        super().__init__(info)
        self.normalise, self.backbone, self.neck = Normalise(info.mean, info.std), backbone, neck
        self.head = AnchorHead(towers, (8, 16, 32)[-len(towers) :], info.anchors, len(info.classes))

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        pictures = batch["pictures"]
        return yolo_losses(self.candidates(pictures), batch["targets"], self.head, pictures.shape[1:3])

    def candidates(self, pictures: Tensor) -> Tensor:
        return self.head(self.neck(self.backbone(self.normalise(pictures))))
