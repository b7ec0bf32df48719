"""CreateML JSON: a list of pictures, whose boxes are a centre and a size in pixels."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from uavdetect.boxes import Boxes, around, centres, sides
from uavdetect.errors import BadFile
from uavdetect.labels.fields import complaint, json_text, parse_class_name, parse_numbers, tidy
from uavdetect.labels.sheet import Annotation, Sheet

FIELDS = ("x", "y", "width", "height")


def is_createml(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and bool(first.keys() & {"image", "imagefilename"})


def read_createml(document: Any, path: Path) -> list[Sheet]:
    """Apple's own samples say `imagefilename` and `annotation`; LabelImg and Roboflow `image` and `annotations`."""
    sheets: list[Sheet] = []
    try:
        for entry in document:
            items = entry["annotation"] if "annotation" in entry else entry["annotations"]
            values = parse_numbers([item["coordinates"][name] for item in items for name in FIELDS]).reshape(-1, 4)
            labels = [parse_class_name(json_text(item["label"])) for item in items]
            boxes = Boxes.of(tidy(around(values[:, :2], values[:, 2:])), labels)
            name = entry.get("imagefilename") or entry["image"]
            sheets.append(Sheet(json_text(name), Annotation(boxes, entry.get("verified") is True), path))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise BadFile(path, f"cannot be read at picture {len(sheets) + 1}: {complaint(error)}") from None
    return sheets


def format_createml(sheets: Iterable[Sheet]) -> bytes:
    def entry(sheet: Sheet) -> dict:
        values = tidy(np.column_stack([centres(sheet.boxes.xyxy), sides(sheet.boxes.xyxy)])).tolist()
        items = [
            {"label": label, "coordinates": dict(zip(FIELDS, row, strict=True))}
            for label, row in zip(sheet.boxes.labels, values, strict=True)
        ]
        return {
            "image": sheet.name,
            "verified": bool(sheet.annotation and sheet.annotation.verified),
            "annotations": items,
        }

    return f"[{', '.join(json.dumps(entry(sheet)) for sheet in sheets)}]".encode()
