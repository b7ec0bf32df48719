"""COCO JSON: boxes are x, y, width and height in pixels."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from uavdetect.boxes import NO_TRACK, Boxes, xywh
from uavdetect.errors import BadFile
from uavdetect.labels.fields import complaint, json_text, parse_class_name, parse_numbers, parse_track, tidy
from uavdetect.labels.sheet import Annotation, Sheet, stated_size

# Filled item by item: encoding a large set in one call takes twice the memory, and holds up a window.
DOCUMENT = '{{"info": {{}}, "images": [{}], "annotations": [{}], "categories": [{}]}}'


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "categories"} <= document.keys()


def read_coco(document: Any, path: Path) -> tuple[list[Sheet], list[str]]:
    """Return the sheets, and the classes in the order of their ids. Ids may be numbers or text."""
    where = "the categories"
    try:
        names = {str(each["id"]): parse_class_name(json_text(each["name"])) for each in document["categories"]}
        where = "the images"
        images = {str(each["id"]): each for each in document["images"]}
        if len(images) < len(document["images"]):
            raise ValueError("two have the same id")
        rows = defaultdict(list)
        for position, item in enumerate(document.get("annotations") or (), 1):
            where = f"annotation {position}"
            image, kind = str(item["image_id"]), str(item["category_id"])
            if image not in images or kind not in names:
                raise ValueError(f"there is no {f'category {kind}' if image in images else f'image {image}'}")
            track = item.get("track_id", (item.get("attributes") or {}).get("track_id"))
            rows[image].append(
                (_corners(item), names[kind], 1.0, parse_track(track, first=0), bool(item.get("iscrowd")))
            )
        where = "the images"
        sheets = [
            Sheet(
                json_text(image["file_name"]),
                Annotation(
                    Boxes.of(*zip(*rows[key], strict=True)),
                    stated_size=stated_size(image.get("width"), image.get("height")),
                ),
                path,
            )
            for key, image in images.items()
        ]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise BadFile(path, f"cannot be read at {where}: {complaint(error)}") from None
    return sheets, [names[key] for key in sorted(names, key=lambda key: (len(key), key))]


def format_coco(sheets: Iterable[Sheet], classes: Sequence[str]) -> bytes:
    """A difficult box is a crowd, which COCO's scoring likewise ignores."""
    ids = {name: number for number, name in enumerate(classes, 1)}
    images: list[str] = []
    items: list[str] = []
    for number, sheet in enumerate(sheets, 1):
        (width, height), boxes = sheet.size or (0, 0), sheet.boxes
        images.append(json.dumps({"id": number, "file_name": sheet.name, "width": width, "height": height}))
        columns = tidy(xywh(boxes.xyxy)), boxes.labels, boxes.difficult, boxes.tracks
        for bbox, label, difficult, track in zip(*(column.tolist() for column in columns), strict=True):
            item = {"id": len(items) + 1, "image_id": number, "category_id": ids[label], "bbox": bbox}
            item |= {"area": round(bbox[2] * bbox[3], 4), "iscrowd": int(difficult)}
            items.append(json.dumps(item if track == NO_TRACK else item | {"track_id": track - 1}))
    categories = [json.dumps({"id": number, "name": name}) for name, number in ids.items()]
    return DOCUMENT.format(*map(", ".join, (images, items, categories))).encode()


def _corners(item: dict) -> np.ndarray:
    if not item.get("bbox") and isinstance(item.get("segmentation"), list) and item["segmentation"]:
        points = parse_numbers([value for polygon in item["segmentation"] for value in polygon]).reshape(-1, 2)
        return np.concatenate([points.min(axis=0), points.max(axis=0)])
    x, y, width, height = parse_numbers(item["bbox"], count=4)
    return tidy(np.array([x, y, x + width, y + height]))
