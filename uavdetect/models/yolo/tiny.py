"""Tiny-YOLOv3: 13 convolutions and two scales. timm has no weights for it, so it starts from random ones."""

from itertools import pairwise

from torch import nn

from uavdetect.models.backbones import Backbone
from uavdetect.models.blocks import ACTIVATIONS, conv, dense
from uavdetect.models.info import ModelInfo
from uavdetect.models.table import BackboneSpec
from uavdetect.models.yolo.model import Yolo
from uavdetect.models.yolo.yolov3 import PyramidNeck


class TinyYoloV3(Yolo):
    def __init__(self, info: ModelInfo, backbone: BackboneSpec) -> None:
        act = ACTIVATIONS[info.activation]
        stages = nn.Sequential(dense(3, 16, act))
        for inputs, outputs in pairwise((16, 32, 64, 128, 256, 512)):
            stages.append(nn.Sequential(nn.MaxPool2d(2), dense(inputs, outputs, act)))
        stages.append(nn.Sequential(nn.ZeroPad2d((0, 1, 0, 1)), nn.MaxPool2d(2, 1), dense(512, 1024, act)))
        neck = PyramidNeck([conv(1024, 256, act), nn.Identity()], (256, 128), act)
        towers = (dense(384, 256, act), 256), (dense(256, 512, act), 512)
        super().__init__(info, Backbone({"stages": stages}), neck, towers)
