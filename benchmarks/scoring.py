"""Time COCO's scores on 100,000 made-up detections beside pycocotools, each from its own form in memory."""

import contextlib
import io
import statistics
import time

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from uavdetect.boxes import Boxes, around
from uavdetect.evaluation.coco import coco_scores, xywh
from uavdetect.evaluation.pictures import PictureScores
from uavdetect.rows import rows_of

CLASSES = np.array(["airplane", "bird", "drone", "helicopter"], object)
DETECTIONS, ROUNDS = 100_000, 3


def scene(pictures: int) -> tuple[list[Boxes], list[Boxes]]:
    rng, truths, found, count = np.random.default_rng(0), [], [], DETECTIONS // pictures
    for _ in range(pictures):
        true = Boxes.of(around(rng.uniform(0, 600, (2, 2)), rng.uniform(6, 40, (2, 2))), rng.choice(CLASSES, 2))
        near = true.xyxy[rng.integers(2, size=count)] + rng.normal(0, 1, (count, 4)).clip(-2, 2)
        near[4:] += np.tile(rng.normal(0, 50, (count - 4, 2)), 2)
        truths.append(true)
        found.append(Boxes.of(near, rng.choice(CLASSES, count), rng.random(count)))
    return truths, found


def items(pictures: list[Boxes]) -> list[dict]:
    rows = rows_of(pictures, list(CLASSES))
    columns = zip(
        rows["picture"].tolist(), rows["kind"].tolist(), xywh(rows).tolist(), rows["score"].tolist(), strict=True
    )
    return [
        {
            "id": n,
            "image_id": image,
            "category_id": kind,
            "bbox": box,
            "score": score,
            "area": box[2] * box[3],
            "iscrowd": 0,
        }
        for n, (image, kind, box, score) in enumerate(columns, 1)
    ]


def peer(pictures: int, true: list[dict], found: list[dict]) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        known = COCO()
        known.dataset = {"info": {}, "images": [{"id": n} for n in range(pictures)], "annotations": true}
        known.dataset["categories"] = [{"id": kind} for kind in range(len(CLASSES))]
        known.createIndex()
        run = COCOeval(known, known.loadRes(found), "bbox")
        run.evaluate(), run.accumulate(), run.summarize()
    return run.stats[0]


def race(pictures: int) -> None:
    truths, found = scene(pictures)
    listed = items(truths), items(found)

    def every_score() -> float:
        scores = PictureScores(truths, found, 0.25)
        scores.voc_map(), scores.voc_map("centre"), scores.confusion, scores.recall_by_size("iou")
        return scores.coco.map50_95

    ways = {
        "pycocotools": lambda: peer(pictures, *listed),
        "COCO's scores": lambda: coco_scores(truths, found).map50_95,
        "all our picture scores": every_score,
    }
    seconds, values = {name: [] for name in ways}, {}
    for name, work in [*ways.items()] * ROUNDS:
        began = time.perf_counter()
        values[name] = work()
        seconds[name].append(time.perf_counter() - began)
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        ratio = medians["pycocotools"] / median
        print(f"{pictures:>6,} pictures, {name:<23}{median:7.3f} s {ratio:6.1f}x  {values[name]:.8f}")


if __name__ == "__main__":
    race(1000)
    race(20_000)
