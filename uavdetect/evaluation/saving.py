"""An evaluation for other programs: CSV, JSON, and COCO's files for checking it."""

import json
from dataclasses import asdict
from pathlib import Path

from uavdetect.boxes import xywh
from uavdetect.dataset.samples import all_labels
from uavdetect.evaluation.evaluation import Evaluation
from uavdetect.evaluation.matching import RULES
from uavdetect.evaluation.pictures import BACKGROUND, SIZE_NAMES
from uavdetect.evaluation.tables import TEXT, Summary
from uavdetect.files import write_atomically
from uavdetect.labels.coco import format_coco
from uavdetect.labels.sheet import Annotation, Sheet
from uavdetect.labels.tables import format_csv


def write_csv(evaluation: Evaluation, summary: Summary, path: Path) -> None:
    """One score a line."""
    lines: list[tuple] = [("split", "table", "model", "case", "score", "value", "rule")]
    for table in summary.tables:
        count = sum(form == TEXT for _, form in table.columns)
        for row in table.rows:
            whose = evaluation.split, table.title, row[0], " ".join(map(str, row[1:count]))
            for title, value in zip(table.titles[count:], row[count:], strict=True):
                lines.append((*whose, title, "" if value is None else round(float(value), 6), table.rule))
    write_atomically(path, format_csv(lines))


def as_json(evaluation: Evaluation, given: list[Path]) -> list[dict]:
    found = []
    differences = [None, *evaluation.map_differences], [None, *evaluation.pass_differences(), *[None] * len(given)]
    for path, each, by_map, by_passes in zip(given, evaluation.models, *differences, strict=False):
        scores, video = each.pictures, each.video
        precision, recall = scores.precision_and_recall()
        found.append(
            {
                "model": str(path),
                "mAP50": scores.coco.map50,
                "mAP50_95": scores.coco.map50_95,
                "AP50": scores.coco.ap50,
                "split": evaluation.split,
                "pictures": len(evaluation.samples),
                "threshold": scores.threshold,
                "precision": precision,
                "recall": recall,
                "voc_mAP": {rule: scores.voc_map(rule) for rule in RULES},
                "recall_by_size": {
                    rule: dict(zip(SIZE_NAMES, scores.recall_by_size(rule), strict=True)) for rule in RULES
                },
                "confusion": {"classes": [*scores.names, BACKGROUND], "counts": scores.confusion.tolist()},
                "parameters": each.parameters,
                "megabytes": each.megabytes,
                "fps": each.fps,
                "video": video
                and {
                    "target": evaluation.target,
                    "hours": video.hours,
                    "at_threshold": asdict(video.at(scores.threshold)),
                    "at_budget": asdict(video.at(video.threshold_for(evaluation.budget))),
                },
                "difference": {"mAP50": by_map and asdict(by_map), "passes": by_passes and asdict(by_passes)},
                "notes": evaluation.notes,
            }
        )
    return found


def write_coco(evaluation: Evaluation, folder: Path) -> None:
    samples = evaluation.samples
    classes = evaluation.models[0].pictures.classes
    others = sorted(set(all_labels(samples)) - set(classes))
    sheets = (
        Sheet(each.picture.name, Annotation(each.boxes, stated_size=each.size), each.picture.path) for each in samples
    )
    write_atomically(folder / "truth.json", format_coco(sheets, classes + others))
    for number, each in enumerate(evaluation.models, 1):
        rows = each.pictures.found[each.pictures.found["kind"] < len(classes)]
        columns = (
            (rows["picture"] + 1).tolist(),
            (rows["kind"] + 1).tolist(),
            xywh(rows["xyxy"]).tolist(),
            rows["score"].tolist(),
        )
        items = [
            dict(zip(("image_id", "category_id", "bbox", "score"), row, strict=True))
            for row in zip(*columns, strict=True)
        ]
        write_atomically(folder / f"detections-{number}.json", json.dumps(items).encode())
