"""MOT text: `frame,track,x,y,width,height,counted,class,visibility`, with frames and classes from 1."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from uavdetect.boxes import NO_TRACK, Boxes, xywh
from uavdetect.errors import BadFile
from uavdetect.files import read_text
from uavdetect.labels.fields import MAX_COLLECTION_MEGABYTES, format_number, parse_number, parse_track, tidy
from uavdetect.labels.sheet import Annotation, Sheet
from uavdetect.labels.yolo import read_names

NAMES_FILE = "labels.txt"  # as CVAT writes it
ONLY_CLASS = "drone"  # where the file names none, and has but one


def read_mot(path: Path) -> tuple[list[Sheet], list[str]]:
    names_file = path.with_name(NAMES_FILE)
    names = {number + 1: name for number, name in read_names(names_file).items()} if names_file.exists() else {}
    rows, kinds = defaultdict(list), set()
    for line_number, line in enumerate(read_text(path, MAX_COLLECTION_MEGABYTES).splitlines(), 1):
        if not line.strip(" \t,;"):
            continue
        try:
            values = [parse_number(cell.strip().strip('"')) for cell in _cells(line)]
            if len(values) < 6:
                raise ValueError(f"it has {len(values)} numbers, and a MOT row has at least 6")
            frame, track, x, y, width, height, counted, kind = (*values, 1, 1)[:8]
            if frame < 1 or not float(frame).is_integer():
                raise ValueError(f"{frame:g} is not a MOT frame number; they count from 1")
            kind = 1 if kind == -1 or len(values) == 10 else kind  # a tracker's output has a position there
            if names and kind not in names:
                raise ValueError(f"class {kind:g} is not in {NAMES_FILE}")
            kinds.add(kind)
            corners = tidy(np.array([x, y, x + width, y + height]))
            rows[int(frame) - 1].append((corners, names.get(int(kind), ONLY_CLASS), 1.0, track, counted == 0))
        except ValueError as error:
            raise BadFile(path, f"cannot be read at line {line_number}: {error}") from None
    if len(kinds) > 1 and not names:
        raise BadFile(path, f"has several classes but no {NAMES_FILE} beside it, with one name a line")
    first = 0 if any(row[3] == 0 for found in rows.values() for row in found) else 1
    sheets: list[Sheet] = []
    for frame, found in sorted(rows.items()):
        corners, labels, scores, tracks, difficult = zip(*found, strict=True)
        boxes = Boxes.of(corners, labels, scores, [parse_track(track, first) for track in tracks], difficult)
        repairs = (
            () if names or sheets else (f"there is no {NAMES_FILE} beside it, so its boxes are called {ONLY_CLASS}",)
        )
        sheets.append(Sheet("", Annotation(boxes, repairs=repairs), path, frame=frame))
    return sheets, list(names.values())


def _cells(line: str) -> list[str]:
    """A spreadsheet that writes decimal commas parts its cells by something else."""
    separator = next((each for each in ";\t," if each in line.strip() and f",{each}" not in line), None)
    return line.strip(" \t,;").split("," if separator is None and "," in line else separator)


def format_mot(sheets: Iterable[Sheet], classes: Sequence[str]) -> bytes:
    lines = []
    for sheet in sheets:
        assert sheet.frame is not None
        boxes = sheet.boxes
        for row, place in enumerate(xywh(boxes.xyxy)):
            track = -1 if boxes.tracks[row] == NO_TRACK else boxes.tracks[row]
            counted, kind = int(not boxes.difficult[row]), classes.index(boxes.labels[row]) + 1
            lines.append(f"{sheet.frame + 1},{track},{','.join(map(format_number, place))},{counted},{kind},1\n")
    return "".join(lines).encode()
