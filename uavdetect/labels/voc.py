"""Pascal VOC XML as LabelImg reads and writes it. Corners are taken and given unshifted."""

from pathlib import Path

import numpy as np
from lxml import etree

from uavdetect.boxes import Boxes, Size
from uavdetect.errors import BadFile
from uavdetect.files import MAX_TEXT_MEGABYTES
from uavdetect.labels.fields import format_number, parse_class_name, parse_number
from uavdetect.labels.sheet import Annotation, stated_size
from uavdetect.labels.xml import Element, parse, printable, read_xml

CORNERS = ("xmin", "ymin", "xmax", "ymax")
YES = ("1", "yes", "true")


def read_voc(path: Path, markup: bool = True) -> Annotation:
    """The boxes as the file has them; `Annotation.mended` fits them to the picture. Saving needs the `markup`."""
    root, content = _read_root(path)
    rows = []
    for item in root.iterchildren("object"):
        try:
            rows.append((*_read_object(item), etree.tostring(item, with_tail=False) if markup else None))
        except ValueError as error:
            raise BadFile(path, f"has a damaged box at line {item.sourceline}: {error}") from None
    corners, names, difficult, items = zip(*rows, strict=True) if rows else ((),) * 4
    boxes = Boxes.of(corners, names, difficult=difficult, markup=items)
    sides = _texts(root, "size")
    size = stated_size(sides.get("width"), sides.get("height"))
    return Annotation(boxes, root.get("verified", "").strip().lower() in YES, content if markup else None, size)


def stated_picture(path: Path) -> list[str]:
    """Return as much as an XML says of its picture's path: some folders, and last the file name."""
    root, _ = _read_root(path)
    named = [root.findtext(tag, "").strip() for tag in ("folder", "filename")]
    full = root.findtext("path", "").strip().replace("\\", "/").split("/")
    return full if full[-2:] == named else named


def format_voc(annotation: Annotation, picture: Path, size: Size, name: str | None = None) -> bytes:
    """`name` is the picture's path within its project."""
    root = parse(annotation.markup) if annotation.markup else etree.Element("annotation")
    if annotation.verified:
        root.set("verified", "yes")
    elif "verified" in root.attrib:
        del root.attrib["verified"]
    _set(root, "folder", printable(picture.parent.name))
    _set(root, "filename", printable(picture.name))
    # A full path would tell whoever gets the labels about the user's disk, and LabelImg never reads it.
    _default(root, "path", printable(name or picture.name))
    _default(_child(root, "source"), "database", "Unknown")
    dimensions = _child(root, "size")
    _set(dimensions, "width", str(size[0]))
    _set(dimensions, "height", str(size[1]))
    _default(dimensions, "depth", "3")
    _default(root, "segmented", "0")
    for item in root.findall("object"):
        root.remove(item)
    root.extend([_format_object(annotation.boxes, row, size) for row in range(len(annotation.boxes))])
    etree.indent(root, "\t")
    return etree.tostring(root, encoding="utf-8", xml_declaration=False) + b"\n"


def _read_root(path: Path) -> tuple[Element, bytes]:
    root, content = read_xml(path, MAX_TEXT_MEGABYTES)
    if root.tag != "annotation":
        raise BadFile(path, f"is not a VOC label file: it starts with <{root.tag}>, not <annotation>")
    return root, content


def _texts(element: Element, *within: str) -> dict[str, str]:
    """By tag, of the element's children or of those `within` one. The first of a tag counts.

    One pass is quicker than a `findtext` for each.
    """
    parents = element.iterchildren(*within, reversed=True) if within else [element]
    return {child.tag: child.text or "" for parent in parents for child in reversed(parent)}


def _read_object(item: Element) -> tuple[list[float], str, bool]:
    texts = _texts(item)
    name = parse_class_name(texts.get("name", ""))
    return _corners(item), name, texts.get("difficult", "").strip().lower() in YES


def _corners(item: Element) -> list[float]:
    texts = _texts(item, "bndbox")
    if not texts and (polygon := item.find("polygon")) is not None:
        # Roboflow writes <x1>, <y1>, …, and LabelMe <pt><x>.
        values = [
            parse_number(each.text or "") for each in polygon.iter("*") if each.tag.rstrip("0123456789") in ("x", "y")
        ]
        if len(values) >= 6:
            points = np.reshape(values, (-1, 2))
            return [*points.min(axis=0), *points.max(axis=0)]
    try:
        return [parse_number(texts[tag]) for tag in CORNERS]
    except KeyError as error:
        raise ValueError(f"<{error.args[0]}> is missing") from None


def _format_object(boxes: Boxes, row: int, size: Size) -> Element:
    corners = boxes.xyxy[row]
    item = parse(boxes.markup[row]) if boxes.markup[row] else etree.Element("object")
    moved = not boxes.markup[row] or _corners(item) != corners.tolist()
    _set(item, "name", boxes.labels[row])
    _default(item, "pose", "Unspecified")
    touches_edge = bool((corners[:2] <= 0).any() or (corners[2:] >= size).any())
    (_set if moved else _default)(item, "truncated", str(int(touches_edge)))
    _set(item, "difficult", str(int(boxes.difficult[row])))
    for tag, corner in zip(CORNERS, corners, strict=True):
        _set(_child(item, "bndbox"), tag, format_number(corner))
    return item


def _child(parent: Element, tag: str) -> Element:
    found = parent.find(tag)
    return etree.SubElement(parent, tag) if found is None else found


def _set(parent: Element, tag: str, text: str) -> None:
    _child(parent, tag).text = text


def _default(parent: Element, tag: str, text: str) -> None:
    if parent.find(tag) is None:
        _set(parent, tag, text)
