"""The names of the label formats and of the ways to count pixels. Settings need them without loading any reader."""

from typing import Literal

Format = Literal["voc", "yolo", "darknet", "coco", "createml", "csv", "mot", "cvat"]
FORMAT_TITLES: dict[Format, str] = {
    "voc": "Pascal VOC",
    "yolo": "YOLO, Ultralytics layout",
    "darknet": "YOLO, Darknet layout",
    "coco": "COCO",
    "createml": "CreateML",
    "csv": "CSV",
    "mot": "MOT, per clip",
    "cvat": "CVAT video XML, per clip",
}

# An object on pixel columns 100 to 107 is 100 to 108 for LabelImg, 101 to 108 for the VOC devkit, and 101 to 109 for
# supervision.
Corners = Literal["labelimg", "devkit", "supervision"]
SHIFTS: dict[Corners, tuple[int, ...]] = {"labelimg": (0, 0, 0, 0), "devkit": (1, 1, 0, 0), "supervision": (1, 1, 1, 1)}
