"""Mean average precision by COCO's rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from hotcoco import COCO, COCOeval

from uavdetect.boxes import Boxes, sides


@dataclass(frozen=True)
class Scores:
    """From 0 to 1. A class with no true box is left out of the means."""

    map50: float
    map50_95: float
    ap50: dict[str, float]


def coco_scores(truths: Sequence[Boxes], detections: Sequence[Boxes]) -> Scores:
    """Score picture by picture. Classes match by name; a difficult box is neither a hit nor a miss."""
    classes = sorted({label for boxes in truths for label in boxes.labels[~boxes.difficult]})
    found = _annotations(detections, classes)
    if not found:
        return Scores(0.0, 0.0, dict.fromkeys(classes, 0.0))
    truth = COCO(
        {
            "images": [{"id": index + 1, "width": 0, "height": 0, "file_name": ""} for index in range(len(truths))],
            "categories": [{"id": index, "name": name} for index, name in enumerate(classes)],
            "annotations": _annotations(truths, classes),
        }
    )
    run = COCOeval(truth, truth.load_res(found), "bbox")
    run.evaluate()
    run.accumulate()
    assert run.eval is not None
    precision = np.asarray(run.eval["precision"])[:, :, :, 0, -1]  # IoU threshold, recall, class
    ap50 = dict(zip(classes, precision[0].mean(axis=0).tolist(), strict=True))
    return Scores(float(precision[0].mean()), float(precision.mean()), ap50)


def _annotations(pictures: Sequence[Boxes], classes: list[str]) -> list[dict]:
    rows: list[dict] = []
    for image, boxes in enumerate(pictures, 1):
        xywh = np.column_stack([boxes.xyxy[:, :2], sides(boxes.xyxy)]).tolist()
        for bbox, label, score, difficult in zip(xywh, boxes.labels, boxes.scores, boxes.difficult, strict=True):
            if label in classes:
                row = {"id": len(rows) + 1, "image_id": image, "category_id": classes.index(label), "bbox": bbox}
                rows.append(row | {"area": bbox[2] * bbox[3], "score": float(score), "iscrowd": int(difficult)})
    return rows
