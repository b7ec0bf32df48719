"""Mean average precision by COCO's rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from hotcoco import COCO, COCOeval

from uavdetect.boxes import Boxes, xywh
from uavdetect.rows import UNKNOWN, rows_of

MAX_DETECTIONS = 100  # of a class in a picture


@dataclass(frozen=True)
class Scores:
    """From 0 to 1. A class with no true box is left out of the means."""

    map50: float
    map50_95: float
    ap50: dict[str, float]


def true_classes(truths: Sequence[Boxes]) -> list[str]:
    return sorted({label for boxes in truths for label in boxes.labels[~boxes.difficult].tolist()})


def coco_scores(truths: Sequence[Boxes], detections: Sequence[Boxes]) -> Scores:
    """Score picture by picture. Classes match by name; a difficult box is neither a hit nor a miss."""
    classes = true_classes(truths)
    truth, found = (rows[rows["kind"] != UNKNOWN] for rows in (rows_of(truths, classes), rows_of(detections, classes)))
    if not len(found):
        return Scores(0.0, 0.0, dict.fromkeys(classes, 0.0))
    known = COCO.from_arrays(
        [{"id": index, "width": 0, "height": 0, "file_name": ""} for index in range(len(truths))],
        [{"id": index, "name": name} for index, name in enumerate(classes)],
        truth["picture"].astype(int),
        truth["kind"].astype(int),
        xywh(truth["xyxy"]),
        iscrowd=truth["difficult"].astype(int),
    )
    run = COCOeval(
        known,
        known.load_res(np.column_stack([found["picture"], xywh(found["xyxy"]), found["score"], found["kind"]])),
        "bbox",
    )
    run.params.area_rng, run.params.area_rng_lbl, run.params.max_dets = [[0, 1e10]], ["all"], [MAX_DETECTIONS]
    run.evaluate()
    run.accumulate()
    assert run.eval is not None
    precision = np.asarray(run.eval["precision"])[:, :, :, 0, -1]  # IoU threshold, recall, class
    ap50 = dict(zip(classes, precision[0].mean(axis=0).tolist(), strict=True))
    return Scores(float(precision[0].mean()), float(precision.mean()), ap50)
