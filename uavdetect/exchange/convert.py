"""Writing a label set in another format."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from uavdetect.conventions import Corners, Format
from uavdetect.errors import USER_ERRORS, BadFile, describe
from uavdetect.exchange.source import Source
from uavdetect.files import replacing, write_atomically
from uavdetect.labels import mot
from uavdetect.labels.coco import format_coco
from uavdetect.labels.createml import format_createml
from uavdetect.labels.cvat import format_cvat
from uavdetect.labels.sheet import Sheet
from uavdetect.labels.tables import format_table
from uavdetect.labels.voc import format_voc
from uavdetect.labels.yolo import format_data_yaml, format_names, format_yolo
from uavdetect.progress import Problem, Progress, Repaired
from uavdetect.project.folder import FRAMES_FOLDER, LABELS_FOLDER
from uavdetect.project.split_lists import SPLITS, read_splits
from uavdetect.threads import release

ONE_FILE_ENDINGS: dict[Format, str] = {
    "coco": ".json",
    "createml": ".json",
    "csv": ".csv",
    "mot": ".txt",
    "cvat": ".xml",
}
LAYOUT_FOLDERS = ("images", FRAMES_FOLDER.lower())
File = tuple[str, bytes | Path]  # a name within the destination, and its content or a picture to copy


@dataclass(frozen=True)
class Converted:
    pictures: int
    boxes: int
    path: Path


def convert(
    source: Path, dest: Path, to: Format, corners: Corners = "labelimg", to_corners: Corners = "labelimg"
) -> Generator[Progress | Problem | Repaired | Converted, None, None]:
    """A `dest` with the format's own ending is that one label file. Any other is a new folder, with the pictures.

    Pictures that were not looked at are left out, since most formats would call them empty.
    """
    one_file = dest.suffix.lower() == ONE_FILE_ENDINGS.get(to) and not dest.is_dir()
    if not one_file and dest.exists() and (dest.is_file() or any(dest.iterdir())):
        raise BadFile(dest, "is not an empty folder, and nothing in it is overwritten; choose a new one")
    in_pixels = to not in ("yolo", "darknet")
    labels, sheets = Source(source, corners, markup=to == "voc"), []
    for event in labels.read():
        if not isinstance(event, Sheet):
            yield event
        elif event.annotation and not in_pixels and not event.size:
            yield Problem(f"{event.name} is missing, and YOLO labels need its size.")
        elif event.annotation:
            shifted = event.annotation.shifted(to_corners, int(in_pixels))
            sheets.append(event if shifted is event.annotation else replace(event, annotation=shifted))
    if one_file and dest.exists() and any(dest.samefile(origin) for origin in {sheet.origin for sheet in sheets}):
        raise BadFile(dest, "is what is being converted; choose another name")
    if not sheets:
        return
    files = list(_files(to, sheets, labels))
    if one_file:
        own = [content for name, content in files if isinstance(content, bytes) and not name.endswith(mot.NAMES_FILE)]
        if len(own) > 1:
            raise BadFile(source, f"holds {len(own)} clips, and each needs a file of its own; give a folder")
        if to == "mot":
            _write_beside(dest.with_name(mot.NAMES_FILE), format_names(labels.classes))
        write_atomically(dest, own[0])
    for position, (name, content) in enumerate(() if one_file else files):
        yield Progress(name, position, len(files))
        try:
            with replacing(dest / name, durable=False) as scratch:
                scratch.write_bytes(content) if isinstance(content, bytes) else shutil.copyfile(content, scratch)
        except USER_ERRORS as error:
            yield Problem(describe(error))
    yield Converted(len(sheets), sum(len(sheet.boxes) for sheet in sheets), dest)
    release(sheets)
    release(files)


def _files(to: Format, sheets: list[Sheet], source: Source) -> Iterator[File]:
    classes = source.classes
    if to in ("voc", "yolo", "darknet"):
        yield from _file_a_picture(to, sheets, source)
    elif to in ("mot", "cvat"):
        for clip, frames in _clips(sheets, source.path.stem).items():
            if to == "cvat":
                yield f"{clip}.xml", format_cvat(frames, classes, clip)
            else:
                yield f"{clip}/gt/gt.txt", mot.format_mot(frames, classes)
                yield f"{clip}/gt/{mot.NAMES_FILE}", format_names(classes)
    else:
        yield from ((sheet.name, sheet.picture) for sheet in sheets if sheet.picture)
        content = (
            format_coco(sheets, classes) if to == "coco" else (format_table if to == "csv" else format_createml)(sheets)
        )
        yield f"annotations{ONE_FILE_ENDINGS[to]}", content


def _file_a_picture(to: Format, sheets: list[Sheet], source: Source) -> Iterator[File]:
    pictures, labels = {"voc": (f"{FRAMES_FOLDER}/", f"{LABELS_FOLDER}/"), "yolo": ("images/", "labels/")}.get(
        to, ("", "")
    )
    known = read_splits(source.project) if source.project else {}
    listed: dict[str, list[str]] = defaultdict(list)
    for sheet, path in zip(sheets, _distinct_paths(sheets), strict=True):
        assert sheet.annotation
        stem = path.with_suffix("").as_posix()
        if sheet.picture:
            yield f"{pictures}{path}", sheet.picture
        if to == "voc":
            xml = format_voc(sheet.annotation, Path(pictures, path), sheet.size or (0, 0), f"{pictures}{path}")
            yield f"{labels}{stem}.xml", xml
        else:
            assert sheet.size
            yield f"{labels}{stem}.txt", format_yolo(sheet.boxes, source.classes, sheet.size)
        listed[known.get(stem, "")].append(stem if to == "voc" else f"./{pictures}{path}")
    if to != "voc" and len(listed) > ("" in listed):
        listed["train"] += listed.pop("", [])
    lists = {
        split: f"ImageSets/Main/{split}.txt" if to == "voc" else f"{split}.txt" for split in SPLITS if listed.get(split)
    }
    yield from ((name, format_names(listed[split])) for split, name in lists.items())
    if to == "yolo":
        yield "data.yaml", format_data_yaml(source.classes, {"train": "images", "val": "images"} | lists)
    else:
        yield "classes.txt", format_names(source.classes)


def _distinct_paths(sheets: list[Sheet]) -> list[PurePosixPath]:
    """Without the source's own layout folder, and with no two that would share a label file."""
    paths = [PurePosixPath(*(p for p in sheet.name.split("/") if p.lower() not in LAYOUT_FOLDERS)) for sheet in sheets]
    seen = Counter(["classes", *SPLITS])  # these name the lists
    for position, path in enumerate(paths):
        while seen[stem := paths[position].with_suffix("").as_posix().casefold()]:
            seen[stem] += 1
            paths[position] = path.with_stem(f"{path.stem}-{seen[stem]}")
        seen[stem] += 1
    return paths


def _clips(sheets: list[Sheet], default: str) -> dict[str, list[Sheet]]:
    """In the video's own pixels. Pictures with no frame number count in the order given."""
    clips: dict[str, list[Sheet]] = defaultdict(list)
    for sheet in sheets:
        frames = clips[sheet.clip or default]
        if sheet.annotation and sheet.size and (size := sheet.video_size):
            boxes = sheet.boxes.scaled(size[0] / sheet.size[0], size[1] / sheet.size[1])
            sheet = replace(sheet, annotation=replace(sheet.annotation, boxes=boxes, stated_size=size))
        frames.append(replace(sheet, frame=len(frames)) if sheet.frame is None else sheet)
    return clips


def _write_beside(path: Path, content: bytes) -> None:
    if path.exists() and path.read_bytes() != content:
        raise BadFile(path, "lists other classes, and is not overwritten; choose another folder")
    write_atomically(path, content)
