"""Boxes as CSV: `image,label,xmin,ymin,xmax,ymax` for pictures, and `frame,…` for one clip."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from uavdetect.boxes import Boxes, Size
from uavdetect.errors import BadFile
from uavdetect.files import read_text
from uavdetect.labels.fields import MAX_COLLECTION_MEGABYTES, format_number, parse_class_name, parse_number
from uavdetect.labels.sheet import Annotation, Sheet, stated_size

BOX_COLUMNS = ("label", "xmin", "ymin", "xmax", "ymax")
# As TensorFlow's, Roboflow's and VoTT's exports name them.
SYNONYMS = {
    **dict.fromkeys(("filename", "file", "imagename", "imagepath", "path"), "image"),
    **dict.fromkeys(("class", "classname", "labelname", "category"), "label"),
    **{"x1": "xmin", "y1": "ymin", "x2": "xmax", "y2": "ymax"},
}
DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 20
FORMULA_STARTS = ("=", "+", "-", "@", "'")  # a spreadsheet would run such a cell, so it is written after a quote
PLAIN_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def read_table(path: Path, keys: tuple[str, ...] = ("image", "frame")) -> list[Sheet]:
    """A row with only its picture or frame marks an empty one."""
    text = read_text(path, MAX_COLLECTION_MEGABYTES)
    header_line, delimiter, names, key = _find_header(text, path, keys)
    places = [names.index(column) for column in (key, *BOX_COLUMNS)]
    size_places = [names.index(column) for column in ("width", "height") if column in names]
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows: dict[str | int, list[tuple[list[float], str]]] = defaultdict(list)
    sizes: dict[str | int, Size | None] = {}
    try:
        for cells in reader:
            if reader.line_num <= header_line or not "".join(cells).strip():
                continue
            if len(cells) <= max(places + size_places) or "".join(cells[len(names) :]).strip():
                raise ValueError(f"the row has {len(cells)} cells and the header {len(names)}")
            whose, label, *corners = (cells[place].strip() for place in places)
            if not whose:
                raise ValueError(f"the {key} is missing")
            owner = _frame_number(whose) if key == "frame" else _unquoted(whose)
            found = rows[owner]
            if "".join([label, *corners]):
                found.append(([_corner(cell, delimiter) for cell in corners], parse_class_name(_unquoted(label))))
                size = stated_size(*(cells[place] for place in size_places)) if len(size_places) == 2 else None
                x0, y0, x1, y1 = found[-1][0]
                if size != stated_size(x1 - x0, y1 - y0):  # some give the box's own width and height
                    sizes[owner] = size
    except (ValueError, csv.Error) as error:
        raise BadFile(path, f"cannot be read at line {reader.line_num}: {error}") from None
    sheets = []
    for owner, found in rows.items():
        boxes = Boxes.of([corners for corners, _ in found], [label for _, label in found])
        annotation = Annotation(boxes, stated_size=sizes.get(owner))
        sheets.append(
            Sheet(owner, annotation, path) if isinstance(owner, str) else Sheet("", annotation, path, frame=owner)
        )
    return sheets


def format_table(sheets: Iterable[Sheet]) -> bytes:
    def lines() -> Iterator[Sequence[object]]:
        yield ("image", *BOX_COLUMNS)
        for sheet in sheets:
            pairs = zip(sheet.boxes.labels, sheet.boxes.xyxy, strict=True)
            rows = [(label, *map(format_number, xyxy)) for label, xyxy in pairs]
            yield from ((sheet.name, *row) for row in rows or [("",) * len(BOX_COLUMNS)])

    return format_csv(lines())


def format_csv(lines: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_quoted(str(cell)) for cell in line] for line in lines)
    return text.getvalue().encode(errors="replace")


def _quoted(cell: str) -> str:
    return f"'{cell}" if cell.startswith(FORMULA_STARTS) and not PLAIN_NUMBER.fullmatch(cell) else cell


def _unquoted(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def _frame_number(cell: str) -> int:
    number = parse_number(cell)
    if number < 0 or not number.is_integer() or "," in cell:
        raise ValueError(f"{cell!r} is not a frame number")
    return int(number)


def _corner(cell: str, delimiter: str) -> float:
    if delimiter == "," and len(cell.partition(",")[2]) == 3:
        raise ValueError(f"the comma in {cell!r} could mark decimals or thousands; write plain numbers")
    return parse_number(cell)


def _find_header(text: str, path: Path, keys: tuple[str, ...]) -> tuple[int, str, list[str], str]:
    """Return the header's line number, its delimiter, its column names and the column that says whose a box is."""
    for line_number, line in enumerate(text.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES], 1):
        for delimiter in DELIMITERS:
            names = ["".join(filter(str.isalnum, cell)).lower() for cell in line.split(delimiter)]
            names = [name if SYNONYMS.get(name, name) in names else SYNONYMS[name] for name in names]
            if set(BOX_COLUMNS) <= set(names) and (key := next((key for key in keys if key in names), None)):
                return line_number, delimiter, names, key
    raise BadFile(path, f"has no header with the columns {' or '.join(keys)},{','.join(BOX_COLUMNS)}")
