"""Pascal VOC XML as LabelImg reads and writes it. Corners are taken and given unshifted."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from lxml import etree

from uavdetect.boxes import Boxes, Size, ordered
from uavdetect.errors import BadFile
from uavdetect.files import MAX_TEXT_MEGABYTES, require_file
from uavdetect.labels.fields import format_number, parse_class_name, parse_number

CORNERS = ("xmin", "ymin", "xmax", "ymax")
YES = ("1", "yes", "true")
Element = etree._Element


@dataclass(frozen=True)
class Annotation:
    """One picture's labels. With no boxes it means "checked, empty"."""

    boxes: Boxes = field(default_factory=Boxes.of)
    verified: bool = False
    markup: bytes | None = field(default=None, compare=False)  # the file as read, for the tags that we do not know


def read_voc(path: Path) -> Annotation:
    root, content = _read_root(path)
    rows = []
    for item in root.iterfind("object"):
        try:
            rows.append(_read_object(item))
        except ValueError as error:
            raise BadFile(path, f"has a damaged box at line {item.sourceline}: {error}") from None
    corners, names, difficult, markup = zip(*rows, strict=True) if rows else ((),) * 4
    boxes = Boxes.of(ordered(np.reshape(corners, (-1, 4))), names, difficult=difficult, markup=markup)
    return Annotation(boxes, root.get("verified", "").lower() in YES, content)


def stated_picture(path: Path) -> list[str]:
    """Return as much as an XML says of its picture's path: some folders, and last the file name."""
    root, _ = _read_root(path)
    named = [root.findtext(tag, "").strip() for tag in ("folder", "filename")]
    full = root.findtext("path", "").strip().replace("\\", "/").split("/")
    return full if full[-2:] == named else named


def format_voc(annotation: Annotation, picture: Path, size: Size, name: str | None = None) -> bytes:
    """`name` is the picture's path within its project."""
    root = _parse(annotation.markup) if annotation.markup else etree.Element("annotation")
    if annotation.verified:
        root.set("verified", "yes")
    elif "verified" in root.attrib:
        del root.attrib["verified"]
    _set(root, "folder", _printable(picture.parent.name))
    _set(root, "filename", _printable(picture.name))
    # A full path would tell whoever gets the labels about the user's disk, and LabelImg never reads it.
    _default(root, "path", _printable(name or picture.name))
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


def _parse(content: bytes) -> Element:
    root = etree.fromstring(content, etree.XMLParser(resolve_entities=False, no_network=True))
    if namespace := root.nsmap.get(None):  # LabelImg would find none of the tags in a default namespace
        for element in list(root.iter(f"{{{namespace}}}*")):
            element.tag = etree.QName(element).localname
        etree.cleanup_namespaces(root)
    return root


def _read_root(path: Path) -> tuple[Element, bytes]:
    require_file(path, MAX_TEXT_MEGABYTES)
    content = path.read_bytes()
    try:
        root = _parse(content.lstrip())
    except etree.XMLSyntaxError as error:
        raise BadFile(path, f"is not well-formed XML: {error.msg}") from None
    if root.tag != "annotation":
        raise BadFile(path, f"is not a VOC label file: it starts with <{root.tag}>, not <annotation>")
    if next(root.iter(etree.Entity), None) is not None:
        raise BadFile(path, "uses XML entities, which are not read")
    return root, content.lstrip()


def _read_object(item: Element) -> tuple[list[float], str, bool, bytes]:
    corners = []
    for tag in CORNERS:
        text = item.findtext(f"bndbox/{tag}")
        if text is None:
            raise ValueError(f"<{tag}> is missing")
        corners.append(parse_number(text))
    difficult = item.findtext("difficult", "").strip().lower() in YES
    return corners, parse_class_name(item.findtext("name", "")), difficult, etree.tostring(item, with_tail=False)


def _format_object(boxes: Boxes, row: int, size: Size) -> Element:
    corners = boxes.xyxy[row]
    item = _parse(boxes.markup[row]) if boxes.markup[row] else etree.Element("object")
    moved = not boxes.markup[row] or _read_object(item)[0] != corners.tolist()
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


def _printable(name: str) -> str:
    """A file name may hold bytes that XML cannot."""
    return "".join(letter if letter.isprintable() else "_" for letter in name)
