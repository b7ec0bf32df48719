"""CVAT's own XML 1.1: tracks through a video, or boxes on pictures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from lxml import etree

from uavdetect.boxes import NO_TRACK, Boxes, around, centres, sides
from uavdetect.errors import BadFile
from uavdetect.labels.fields import MAX_FRAME, format_number, parse_class_name, parse_number, parse_numbers, tidy
from uavdetect.labels.sheet import Annotation, Sheet, stated_size
from uavdetect.labels.xml import Element, printable

CORNERS = ("xtl", "ytl", "xbr", "ybr")
SHAPES = ("box", "polygon")
MAX_BOXES = 2_000_000  # with those between keyframes


def read_cvat(root: Element, path: Path) -> tuple[list[Sheet], list[str]]:
    size = stated_size(*(root.findtext(f".//original_size/{side}") for side in ("width", "height")))
    sheets, rows, count = [], defaultdict(list), 0
    item = root
    try:
        classes = [parse_class_name(name.text or "") for name in root.iterfind("meta//labels/label/name")]
        for item in root.iterfind("image"):
            found = [_row(shape, shape.get("label", ""), NO_TRACK, True) for shape in item.iterchildren(*SHAPES)]
            own_size = stated_size(item.get("width"), item.get("height"))
            sheets.append(Sheet(item.get("name", ""), Annotation(_boxes(found), stated_size=own_size), path))
        for position, item in enumerate(root.iterfind("track")):
            for frame, row in _track(item, int(item.get("id", position)) + 1):
                if (count := count + 1) > MAX_BOXES:
                    raise ValueError(f"it holds more than the limit of {MAX_BOXES:,} boxes")
                rows[frame].append(row)
    except (ValueError, OverflowError) as error:
        raise BadFile(path, f"cannot be read in the <{item.tag}> at line {item.sourceline}: {error}") from None
    sheets += [Sheet("", Annotation(_boxes(rows[n]), stated_size=size), path, frame=n) for n in sorted(rows)]
    return sheets, classes


def format_cvat(sheets: Sequence[Sheet], classes: Sequence[str], clip: str) -> bytes:
    """Every box is a keyframe. A track is outside from the frame after any box that the next sheet does not follow."""
    root = etree.Element("annotations")
    etree.SubElement(root, "version").text = "1.1"
    task = etree.SubElement(etree.SubElement(root, "meta"), "task")
    for tag, text in (("name", printable(clip)), ("mode", "interpolation")):
        etree.SubElement(task, tag).text = text
    labels = etree.SubElement(task, "labels")
    for name in classes:
        etree.SubElement(etree.SubElement(labels, "label"), "name").text = name
    if size := sheets[0].size:
        original = etree.SubElement(task, "original_size")
        etree.SubElement(original, "width").text, etree.SubElement(original, "height").text = map(str, size)
    tracks: dict[tuple, Element] = {}
    used: set[int] = set()
    spare = max(int(sheet.boxes.tracks.max(initial=0)) for sheet in sheets)
    for sheet, following in pairwise([*sheets, None]):
        assert sheet and sheet.frame is not None
        boxes = sheet.boxes
        onward = set(zip(following.boxes.tracks, following.boxes.labels, strict=True)) if following else set()
        for xyxy, label, number in zip(boxes.xyxy, boxes.labels, boxes.tracks, strict=True):
            key = (number, label) if number != NO_TRACK else (number, len(tracks))
            if key not in tracks:
                shared = number == NO_TRACK or number in used  # a track has one label
                used.add(number)
                spare += shared
                tracks[key] = etree.SubElement(root, "track", id=str((spare if shared else number) - 1), label=label)
            fields = dict(zip(CORNERS, map(format_number, xyxy), strict=True)) | {"keyframe": "1", "occluded": "0"}
            for outside in range(1 if key in onward else 2):
                etree.SubElement(
                    tracks[key], "box", {"frame": str(sheet.frame + outside), "outside": str(outside)} | fields
                )
    etree.indent(root)
    return etree.tostring(root, encoding="utf-8", xml_declaration=True) + b"\n"


def _track(track: Element, number: int) -> Iterator[tuple[int, tuple]]:
    """CVAT interpolates between a track's boxes, and a file need not list those frames."""
    shapes = sorted(((int(each.get("frame", "")), each) for each in track.iterchildren(*SHAPES)), key=lambda p: p[0])
    for (frame, shape), (later, following) in pairwise([*shapes, (None, None)]):
        assert frame is not None and shape is not None
        if not 0 <= frame <= MAX_FRAME:
            raise ValueError(f"{frame} is not a frame number")
        if shape.get("outside") == "1":
            continue
        first, *rest = _row(shape, track.get("label", ""), number, shape.get("keyframe") != "0")
        yield frame, (first, *rest)
        if later is not None and following is not None and later > frame + 1:
            last = _corners(following)
            for between in range(frame + 1, later):
                yield (
                    between,
                    ((first + (last - first) * (between - frame) / (later - frame)).round(2), *rest[:-1], False),
                )


def _row(shape: Element, label: str, track: int, keyframe: bool) -> tuple:
    return _corners(shape), parse_class_name(label), track, keyframe


def _boxes(rows: list[tuple]) -> Boxes:
    corners, labels, tracks, keyframes = zip(*rows, strict=True) if rows else ((),) * 4
    return Boxes.of(corners, labels, tracks=tracks, makers=["person" if each else "follower" for each in keyframes])


def _corners(shape: Element) -> np.ndarray:
    """A polygon or a turned box becomes its upright bounding box."""
    if shape.tag == "polygon":
        points = parse_numbers(shape.get("points", "").replace(";", ",").split(",")).reshape(-1, 2)
        return np.concatenate([points.min(axis=0), points.max(axis=0)])
    xyxy = parse_numbers([shape.get(name, "") for name in CORNERS])
    if angle := np.radians(parse_number(shape.get("rotation", "0"))):
        cos, sin = abs(np.cos(angle)), abs(np.sin(angle))
        return tidy(around(centres(xyxy), sides(xyxy) @ np.array([[cos, sin], [sin, cos]])))
    return xyxy
