"""Copying a folder of YOLO-labelled pictures into a project."""

import filecmp
from collections.abc import Generator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from uavdetect.errors import USER_ERRORS, BadFile, describe
from uavdetect.files import content_digest, distinct_name, natural_key, picture_names, write_atomically
from uavdetect.labels.voc import Annotation, format_voc
from uavdetect.labels.yolo import label_file_of, names_file_of, read_names, read_yolo
from uavdetect.pictures import picture_size
from uavdetect.progress import Problem, Progress
from uavdetect.project.catalogue import list_pictures
from uavdetect.project.folder import FRAMES_FOLDER, Project
from uavdetect.project.split_lists import Split, assign_split


@dataclass(frozen=True)
class Imported:
    pictures: int
    boxes: int


def import_yolo(
    project: Project, source: Path, split: Split | None = None
) -> Generator[Progress | Problem | Imported, None, None]:
    """Add the pictures that the project lacks."""
    source = source.resolve()
    pictures = [source / name for name in sorted(picture_names(source), key=natural_key)]
    if not any(map(label_file_of, pictures)):
        raise BadFile(source, "holds no pictures with YOLO labels" if source.exists() else "does not exist")
    names_in = cache(read_names)
    present = {Path(picture.name).stem.casefold(): picture.path for picture in list_pictures(project)}
    keys, boxes_added = [], 0
    try:
        for position, picture in enumerate(pictures):
            yield Progress(picture.name, position, len(pictures))
            try:
                size, label_file = picture_size(picture), label_file_of(picture)
                boxes = read_yolo(label_file, names_in(names_file_of(label_file, source)), size) if label_file else None
                stem = distinct_name(picture.stem, content_digest(picture), present)
                twins = (present.get(name.casefold()) for name in (picture.stem, stem))
                if any(twin and filecmp.cmp(twin, picture, shallow=False) for twin in twins):
                    continue
                copy = project.root / FRAMES_FOLDER / f"{stem}{picture.suffix}"
                label_path = project.new_label_folder / f"{stem}.xml"
                if boxes is not None and not label_path.exists():  # first: a picture that is there is never redone
                    boxes = boxes.changed(slice(None), labels=project.adopt_classes(boxes.labels))
                    write_atomically(label_path, format_voc(Annotation(boxes), copy, size), durable=False)
                    boxes_added += len(boxes)
                write_atomically(copy, picture.read_bytes(), durable=False)
                present[stem.casefold()] = copy
                keys.append(stem)
            except USER_ERRORS as error:
                yield Problem(describe(error))
    finally:
        if split:
            assign_split(project, keys, split)
    yield Imported(len(keys), boxes_added)
