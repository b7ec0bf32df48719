"""Bringing another program's labels, and their pictures, into a project."""

import filecmp
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from uavdetect.conventions import Corners
from uavdetect.errors import USER_ERRORS, BadFile, describe
from uavdetect.exchange.source import Source
from uavdetect.files import content_digest, write_atomically
from uavdetect.labels.sheet import Sheet
from uavdetect.labels.voc import format_voc
from uavdetect.names import distinct_name
from uavdetect.pictures import picture_header
from uavdetect.progress import Problem, Progress, Repaired
from uavdetect.project.catalogue import Picture, list_pictures, new_picture
from uavdetect.project.clips import Clips
from uavdetect.project.folder import Project
from uavdetect.project.notes import NOTHING, write_notes
from uavdetect.project.split_lists import Split, assign_split


@dataclass(frozen=True)
class Imported:
    pictures: int  # that were added, or that got their labels
    boxes: int


def import_labels(
    project: Project, source: Path, split: Split | None = None, corners: Corners = "labelimg"
) -> Generator[Progress | Problem | Repaired | Imported, None, None]:
    """Add the pictures that the project lacks, and label those that it has but has not labelled.

    No label file is ever replaced. Class names that differ from the project's only in case take its spelling.
    """
    shelf, keys, boxes_added = _Shelf(project), [], 0
    homeless: dict[Path, list[Sheet]] = {}
    matched: set[Path] = set()
    try:
        for sheet in Source(source, corners).read():
            if not isinstance(sheet, Sheet):
                yield sheet
                continue
            try:
                picture, is_new = shelf.place_for(sheet)
                if picture is None:
                    homeless.setdefault(sheet.origin, []).append(sheet)
                    continue
                matched.add(sheet.origin)
                labelled = sheet.annotation is not None and not picture.label_path.exists()
                if labelled:  # first: a picture that is there is never redone
                    boxes_added += _write_labels(project, shelf.clips, picture, sheet)
                if is_new and sheet.picture:
                    write_atomically(picture.path, sheet.picture.read_bytes(), durable=False)
                    shelf.add(picture)
                keys += [picture.key] * (is_new or labelled)
            except USER_ERRORS as error:
                yield Problem(describe(error))
    finally:
        if split:
            assign_split(project, keys, split)
    for origin, sheets in homeless.items():
        if sheets[0].frame is None:
            more = f" and {len(sheets) - 1} more" if len(sheets) > 1 else ""
            yield Problem(f"{origin} labels {sheets[0].name}{more}, which could not be found.")
        elif (clip := shelf.clips.by_name.get(sheets[-1].clip or "")) and (sheets[-1].frame or 0) >= clip.frame_count:
            yield Problem(
                f"{origin} has boxes for frame {sheets[-1].frame}, but {clip.name} has {clip.frame_count} frames."
            )
        elif origin not in matched:  # of a clip's frames, only some were extracted
            yield Problem(f"{origin} labels a video. Give it as the label file when you extract that video's frames.")
    yield Imported(len(keys), boxes_added)


class _Shelf:
    """The project's pictures, by what a sheet may know of them."""

    def __init__(self, project: Project) -> None:
        self.project, self.clips = project, Clips(project)
        self._by_file: dict[Path, Picture] = {}
        self._by_stem: dict[str, list[Picture]] = {}
        for picture in list_pictures(project):
            self.add(picture)

    def add(self, picture: Picture) -> None:
        self._by_file[picture.path] = picture
        self._by_stem.setdefault(picture.path.stem.casefold(), []).append(picture)

    def place_for(self, sheet: Sheet) -> tuple[Picture | None, bool]:
        """Return the project's picture for a sheet, and whether it is yet to be copied in."""
        own = sheet.picture
        if own is None:
            namesakes = self._by_stem.get(PurePosixPath(sheet.name).stem.casefold(), [])
            if len(namesakes) > 1:
                raise BadFile(sheet.origin, f"names {sheet.name}, and the project has several of that name")
            return (namesakes[0] if namesakes else None), False
        if own in self._by_file:
            return self._by_file[own], False
        usual = own.stem if sheet.origin.name != "gt.txt" else f"{sheet.clip}_{sheet.frame:06d}"
        stem = distinct_name(usual, content_digest(own), self._by_stem)
        twins = (twin for name in (usual, stem) for twin in self._by_stem.get(name.casefold(), ()))
        if twin := next((twin for twin in twins if filecmp.cmp(twin.path, own, shallow=False)), None):
            return twin, False
        return new_picture(self.project, f"{stem}{own.suffix}"), True


def _write_labels(project: Project, clips: Clips, picture: Picture, sheet: Sheet) -> int:
    assert sheet.annotation
    annotation, (size, orientation) = sheet.annotation, picture_header(sheet.picture or picture.path)
    if sheet.picture is None and sheet.frame is not None and (origin := clips.origin(picture)):
        width, height = origin[0].size  # the frame may have been resized
        annotation = annotation.mended(origin[0].size)
        annotation = replace(
            annotation, boxes=annotation.boxes.scaled(size[0] / width, size[1] / height), stated_size=size
        )
    boxes = annotation.mended(size, orientation).boxes
    boxes = boxes.changed(slice(None), labels=project.adopt_classes(boxes.labels))
    xml = format_voc(replace(annotation, boxes=boxes), picture.path, size, picture.name)
    write_atomically(picture.label_path, xml, durable=False)
    write_notes(picture.notes_path, boxes, NOTHING, durable=False)
    return len(boxes)
