"""Reading a folder or file of labels, whatever its format, and finding each sheet's picture."""

from __future__ import annotations

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from uavdetect.conventions import Corners, Format
from uavdetect.errors import USER_ERRORS, BadFile, describe
from uavdetect.labels import collection
from uavdetect.labels.collection import OnePicture, OtherKind, read_collection
from uavdetect.labels.sheet import Sheet
from uavdetect.labels.voc import read_voc, stated_picture
from uavdetect.labels.yolo import NAME_FILES, label_names_of, names_file_of, read_names
from uavdetect.names import in_natural_order, picture_names, walk_files
from uavdetect.pictures import picture_header
from uavdetect.progress import Problem, Progress, Repaired
from uavdetect.project.catalogue import Picture, list_pictures
from uavdetect.project.clips import CLIPS_FOLDER, Clips
from uavdetect.project.folder import SETTINGS_FILE, Project
from uavdetect.project.index import Index
from uavdetect.project.labelling import read_labelling
from uavdetect.project.notes import NOTES_FOLDER, PROPOSALS_FOLDER
from uavdetect.project.sequences import sequences

OWN_FILES = (SETTINGS_FILE, f"{CLIPS_FOLDER}/", f"{NOTES_FOLDER}/", f"{PROPOSALS_FOLDER}/", "runs/", "ImageSets/")
LAST_NUMBER = re.compile(r"(\d+)\D*$")
Read = Sheet | Progress | Problem | Repaired


class Source:
    """A folder of pictures with a label file each (VOC, YOLO), or files that label many. Each picture is given once.

    `classes` is complete when `read` has ended. It keeps the source's own order, and so its ids.
    """

    def __init__(self, path: Path, corners: Corners = "labelimg", markup: bool = True) -> None:
        """Without `markup`, the tags of VOC files that we do not know are left behind, which is far quicker."""
        if not path.exists():
            raise BadFile(path, "does not exist")
        self.path, self.corners, self._markup = path.resolve(), corners, markup
        self.folder = self.path if self.path.is_dir() else self.path.parent
        self.classes: list[str] = []
        self.project: Project | None = None
        self._given: set[str] = set()
        self._by_name: dict[str, list[str]] | None = None

    def read(self) -> Generator[Read, None, None]:
        found = False
        for event in self._read():
            if isinstance(event, Sheet) and event.annotation:
                self._meet(list(event.boxes.labels))
                yield from (Repaired(f"{_whose(event)}: {repair}.") for repair in event.annotation.repairs)
            found |= isinstance(event, Problem) or (isinstance(event, Sheet) and event.annotation is not None)
            yield event
        if not found:
            raise BadFile(self.path, "holds no labels in VOC, YOLO, COCO, CreateML, CSV, MOT or CVAT format")

    def _read(self) -> Iterator[Read]:
        if self.path.is_file() and self.path.name not in NAME_FILES:
            yield from self._collections([self.path], chosen=True)
            return
        self.project = Project(self.folder)
        self._meet(self.project.settings.classes)
        pictures = list_pictures(self.project)
        if any(picture.labelled for picture in pictures):
            yield from self._pictures(self.project, pictures)
            strays = collection_files(self.folder, (".xml",), but={picture.label_file for picture in pictures})
            yield from self._collections(strays, voc_only=True)
            return
        for picture in pictures:  # YOLO text that has no class list is refused by name
            if text := next(filter(Path.is_file, map(Path, label_names_of(picture.file))), None):
                names_file_of(text, self.folder)
        yield from self._collections(collection_files(self.folder))

    def _pictures(self, project: Project, pictures: list[Picture]) -> Iterator[Read]:
        if yolo := next((picture.yolo for picture in pictures if picture.yolo), None):
            with suppress(*USER_ERRORS):  # reading the picture reports it
                self._meet([name for _, name in sorted(read_names(Path(yolo[1])).items())])
        done, top = 0, f"{self.folder.as_posix().rstrip('/')}/"
        with Index(project.root, pictures) as index:
            as_indexed = not self._markup and self.corners == "labelimg"
            read = index.labelling if as_indexed else partial(read_labelling, corners=self.corners)
            for sequence in sequences(Clips(project), pictures):
                clip = PurePosixPath(sequence.name).as_posix().strip("./").replace("/", "_") or self.folder.name
                video_size = sequence.clip.size if sequence.clip else None
                for frame, picture in sequence.pictures.items():
                    yield Progress(picture.name, done := done + 1, len(pictures))
                    name = picture.file.removeprefix(top) if picture.file.startswith(top) else picture.name
                    try:
                        annotation = read(picture).annotation
                    except USER_ERRORS as error:
                        yield Problem(describe(error))
                        continue
                    self._given.update([name] if annotation else [])
                    yield Sheet(name, annotation, _origin(picture), picture.path, clip, frame, video_size)

    def _collections(self, files: list[Path], chosen: bool = False, voc_only: bool = False) -> Iterator[Read]:
        for position, path in enumerate(files):
            yield Progress(path.name, position, len(files))
            try:
                kind, sheets = self._sheets_in(path, chosen)
            except USER_ERRORS as error:
                yield Problem(describe(error))
                continue
            for sheet in sheets if kind == "voc" or not voc_only else ():
                try:
                    sheet = self._placed(sheet)
                    if sheet.name in self._given:
                        raise BadFile(path, f"labels {sheet.name} a second time; give the one file that you mean")
                    self._given.add(sheet.name)
                    yield sheet
                except USER_ERRORS as error:
                    yield Problem(describe(error))

    def _sheets_in(self, path: Path, chosen: bool) -> tuple[Format | None, list[Sheet]]:
        try:
            found = read_collection(path)
        except OnePicture:  # its picture is elsewhere, or gone
            name = PurePosixPath(stated_picture(path)[-1].replace("\\", "/"))
            return "voc", [Sheet(f"{path.stem}{name.suffix or '.jpg'}", read_voc(path), path)]
        except OtherKind:
            if chosen:
                raise
            return None, []
        self._meet(found.classes)
        by_frame = {sheet.frame: sheet for sheet in found.sheets if sheet.frame is not None}
        return found.format, _frames(path, by_frame) if by_frame else found.sheets

    def _placed(self, sheet: Sheet) -> Sheet:
        """With its picture, its name relative to the source, and its boxes fitted to that picture."""
        assert sheet.annotation
        picture = sheet.picture or (self._find(sheet.name, sheet.origin) if sheet.frame is None else None)
        if picture and picture.is_relative_to(self.folder):
            name = picture.relative_to(self.folder).as_posix()
        else:  # a name from a file must not lead out of the folder that it is written to
            parts = [part for part in sheet.name.replace("\\", "/").split("/") if part.strip(". ")]
            stays = sheet.name[:1] not in "/\\" and ":" not in sheet.name and ".." not in sheet.name
            name = "/".join(parts if stays else parts[-1:]).replace(":", "_")
        if not name or not name.isprintable():
            raise BadFile(sheet.origin, f"names the picture {sheet.name!r}, which is no file name")
        header = picture_header(picture) if picture else (sheet.size, 1)
        return replace(
            sheet, name=name, picture=picture, annotation=sheet.annotation.shifted(self.corners, -1).mended(*header)
        )

    def _find(self, stated: str, label_file: Path) -> Path | None:
        """Only in the source's folder, or from an `annotations` folder in the one above."""
        top = self.folder.parent if self.folder.name.lower() == "annotations" else self.folder
        if self._by_name is None:
            self._by_name = defaultdict(list)
            for name in picture_names(top):
                self._by_name[_plain(name.rpartition("/")[2])].append(name)
                self._by_name[f"/{name}"].append(name)
        # The usual case, without weighing up the thousand other clips' pictures of that name.
        if exact := self._by_name.get(f"/{(label_file.parent.relative_to(top) / stated).as_posix()}"):
            return top / exact[0]
        for spelling in (stated, unquote(stated)):  # VoTT writes names as in a web address
            parts = _plain(spelling.replace("\\", "/")).split("/")
            if rivals := self._by_name.get(parts[-1]):
                break
        else:
            return None
        near = _plain(label_file.parent.relative_to(top).as_posix()).split("/")

        def likeness(name: str) -> tuple[int, int, bool, bool]:
            own = _plain(name).split("/")
            ending = [*(a == b for a, b in zip(own[::-1], parts[::-1], strict=False)), False].index(False)
            start = [*(a == b for a, b in zip(own, near, strict=False)), False].index(False)
            return ending, start, len(own) > 1 and own[-2] in _plain(label_file.stem), len(own) == ending + start

        best, *others = sorted(rivals, key=likeness, reverse=True)
        if others and likeness(others[0]) == likeness(best):
            raise BadFile(label_file, f"names {stated}, which could be {best} or {others[0]}")
        return top / best

    def _meet(self, names: list[str]) -> None:
        self.classes += [name for name in dict.fromkeys(names) if name not in self.classes]


def collection_files(
    folder: Path, endings: tuple[str, ...] = collection.ENDINGS, but: Container[str] = ()
) -> list[Path]:
    """The files below a folder that may label many pictures. MOT's text is known by its name."""
    top = folder.as_posix()
    names = (name for name in walk_files(top) if name.lower().endswith(endings) and f"{top}/{name}" not in but)
    names = (name for name in names if not name.lower().endswith(".txt") or name.lower().endswith("gt.txt"))
    return [folder / name for name in in_natural_order(names) if not name.startswith(OWN_FILES)]


def _frames(path: Path, by_frame: dict[int, Sheet]) -> list[Sheet]:
    """Give a clip's sheets their pictures, where MOT's `img1` or CVAT's `images` folder holds them."""
    home = path.parent.parent if path.parent.name.lower() == "gt" else path.parent
    clip = home.name if path.stem.lower() in ("gt", "annotations") else path.stem
    folder = next((home / name for name in ("img1", "images") if (home / name).is_dir()), None)
    names = in_natural_order(picture_names(folder)) if folder else []
    numbers = [int(match[1]) if (match := LAST_NUMBER.search(name)) else None for name in names]
    if None in numbers or len(set(numbers)) < len(numbers):
        numbers = list(range(len(names)))
    first = int(folder is not None and folder.name == "img1" and 0 not in numbers)  # MOT names its pictures from 1
    pictures = {(number or 0) - first: folder / name for number, name in zip(numbers, names, strict=True) if folder}
    if pictures and (missing := [n for n, sheet in by_frame.items() if n not in pictures and len(sheet.boxes)]):
        raise BadFile(path, f"has boxes for frame {missing[0]}, but {folder} holds no picture of it")
    any_sheet = next(iter(by_frame.values()))
    assert any_sheet.annotation
    empty = replace(any_sheet, annotation=replace(any_sheet.annotation, boxes=any_sheet.boxes[:0], repairs=()))
    # Without pictures, a gap is marked by its first frame, so that no track is drawn across it.
    frames = pictures.keys() or by_frame.keys() | {number + 1 for number in by_frame if number < max(by_frame)}
    return [
        replace(by_frame.get(n, empty), name=f"{clip}_{n:06d}.jpg", picture=pictures.get(n), clip=clip, frame=n)
        for n in sorted(frames)
    ]


def _origin(picture: Picture) -> Path:
    return Path(picture.yolo[0]) if picture.yolo and not os.path.exists(picture.label_file) else picture.label_path


def _plain(name: str) -> str:
    """macOS takes accents apart, and Windows ignores case."""
    return unicodedata.normalize("NFC", name).casefold()


def _whose(sheet: Sheet) -> str:
    return str(sheet.origin) if sheet.origin.stem == PurePosixPath(sheet.name).stem else f"{sheet.origin}, {sheet.name}"
