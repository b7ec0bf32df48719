"""YOLO text labels, in Darknet's layout and in Ultralytics'."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import yaml

from uavdetect.boxes import Boxes, Size, centres, sides
from uavdetect.errors import BadFile
from uavdetect.files import read_text
from uavdetect.labels.fields import parse_class_name, parse_number

NAME_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names", "classes.names", "_darknet.labels")
MAX_OVERSHOOT = 2  # of a coordinate past 1; more means that the file holds pixels, not fractions


def label_names_of(picture: str) -> list[str]:
    """Where a picture's text may lie: in the `labels` twin of the nearest `images` folder, or beside it."""
    folder, slash, name = picture.rpartition("/")
    return [f"{place}{slash}{name.rpartition('.')[0]}.txt" for place in _label_folders(folder)]


@lru_cache(64)
def _label_folders(folder: str) -> list[str]:
    parts = folder.split("/")
    for depth in reversed(range(len(parts))):
        if parts[depth].lower() in ("images", "jpegimages"):
            return ["/".join([*parts[:depth], "labels", *parts[depth + 1 :]]), folder]
    return [folder]


def names_file_of(label_file: Path, top: Path) -> Path:
    """The nearest class list, from the label's own folder up to two above `top`."""
    for folder in label_file.parents:
        if found := next((folder / name for name in NAME_FILES if (folder / name).is_file()), None):
            return found
        if folder == top.parent.parent:
            break
    raise BadFile(top, f"has YOLO labels but no class list ({', '.join(NAME_FILES)})")


def read_names(path: Path) -> dict[int, str]:
    """Return the class names by id."""
    try:
        if path.suffix.lower() in (".yaml", ".yml"):
            # The base loader keeps names such as `no` and `007` as text.
            document = yaml.load(read_text(path), yaml.BaseLoader)
            names = document.get("names") if isinstance(document, dict) else None
        else:
            names = read_text(path).rstrip().splitlines()
        numbered = dict(enumerate(names)) if isinstance(names, list) else names
        if not isinstance(numbered, dict) or not all(isinstance(name, str) for name in numbered.values()):
            raise ValueError("it has no list of names")
        return {int(number): parse_class_name(name) for number, name in numbered.items()}
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise BadFile(path, f"is not a class list: {' '.join(str(error).split())}") from None


def read_yolo(path: Path, names: dict[int, str], size: Size) -> Boxes:
    """A row is a class id and then a centre and size, or a polygon, as fractions of the picture."""
    corners, labels = [], []
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            kind, *values = map(parse_number, line.split())
            if kind not in names:
                raise ValueError(f"class {kind:g} is not in the class list")
            corners.append([value * side for value, side in zip(_corners(values), size * 2, strict=True)])
            labels.append(names[int(kind)])
        except ValueError as error:
            raise BadFile(path, f"cannot be read at line {line_number}: {error}") from None
    return Boxes.of(np.array(corners).round(2), labels)


def _corners(values: list[float]) -> tuple[float, ...]:
    """In plain Python, which for one row is several times as quick as NumPy."""
    if max(map(abs, values), default=0) > MAX_OVERSHOOT:
        raise ValueError("its numbers are not fractions of the picture")
    if len(values) in (4, 5):  # a fifth is a detector's confidence
        x, y, across, down = values[0], values[1], abs(values[2]) / 2, abs(values[3]) / 2
        return x - across, y - down, x + across, y + down
    if len(values) >= 6 and len(values) % 2 == 0:
        return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    raise ValueError(f"it has {len(values) + 1} numbers, which is neither a box nor a polygon")


def format_yolo(boxes: Boxes, classes: Sequence[str], size: Size) -> bytes:
    """Eight decimals keep a hundredth of a pixel in any picture."""
    fractions = np.column_stack([centres(boxes.xyxy), sides(boxes.xyxy)]) / (*size, *size)
    rows = zip(map(classes.index, boxes.labels), fractions, strict=True)
    return "".join(f"{kind} {' '.join(f'{value:.8f}' for value in row)}\n" for kind, row in rows).encode()


def format_names(classes: Sequence[str]) -> bytes:
    return "".join(f"{name}\n" for name in classes).encode()


def format_data_yaml(classes: Sequence[str], lists: Mapping[str, str]) -> bytes:
    return yaml.safe_dump({**lists, "names": dict(enumerate(classes))}, allow_unicode=True, sort_keys=False).encode()
