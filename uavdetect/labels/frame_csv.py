"""Per-frame boxes of one clip, as `frame,label,xmin,ymin,xmax,ymax` rows."""

import csv
import io
from collections import defaultdict
from pathlib import Path

import numpy as np

from uavdetect.boxes import Boxes, ordered
from uavdetect.errors import BadFile
from uavdetect.files import read_text
from uavdetect.labels.fields import parse_class_name, parse_number

COLUMNS = ("frame", "label", "xmin", "ymin", "xmax", "ymax")
DELIMITERS = ",;\t|"
MAX_MEGABYTES = 256
MAX_TITLE_LINES = 20


def read_frame_csv(path: Path) -> dict[int, Boxes]:
    """Return the boxes of each frame that has a row."""
    text = read_text(path, MAX_MEGABYTES)
    header_line, delimiter, names = _find_header(text, path)
    places = [names.index(column) for column in COLUMNS]
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows: dict[int, list[tuple[list[float], str]]] = defaultdict(list)
    try:
        for cells in reader:
            if reader.line_num <= header_line or not "".join(cells).strip():
                continue
            if len(cells) <= max(places) or "".join(cells[len(names) :]).strip():
                raise ValueError(f"the row has {len(cells)} cells and the header {len(names)}")
            frame, label, *corners = (cells[place] for place in places)
            number = parse_number(frame)
            if number < 0 or not number.is_integer() or "," in frame:
                raise ValueError(f"{frame!r} is not a frame number")
            if "".join([label, *corners]).strip():  # a row with only its frame number marks an empty frame
                rows[int(number)].append(([_corner(cell, delimiter) for cell in corners], parse_class_name(label)))
    except (ValueError, csv.Error) as error:
        raise BadFile(path, f"cannot be read at line {reader.line_num}: {error}") from None
    return {
        number: Boxes.of(ordered(np.array([corners for corners, _ in found])), [label for _, label in found])
        for number, found in rows.items()
    }


def _corner(cell: str, delimiter: str) -> float:
    if delimiter == "," and len(cell.strip().partition(",")[2]) == 3:
        raise ValueError(f"the comma in {cell!r} could mark decimals or thousands; write plain numbers")
    return parse_number(cell)


def _find_header(text: str, path: Path) -> tuple[int, str, list[str]]:
    """Return the header's line number, its delimiter and its column names."""
    for line_number, line in enumerate(text.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES], 1):
        for delimiter in DELIMITERS:
            names = ["".join(filter(str.isalpha, cell)).lower() for cell in line.split(delimiter)]
            if set(COLUMNS) <= set(names):
                return line_number, delimiter, names
    raise BadFile(path, f"has no header with the columns {','.join(COLUMNS)}")
