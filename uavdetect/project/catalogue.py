"""Listing a project's pictures, each with a label file that no other picture shares."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from uavdetect.errors import USER_ERRORS
from uavdetect.files import natural_key
from uavdetect.labels.voc import stated_picture
from uavdetect.pictures import PICTURE_ENDINGS
from uavdetect.project.folder import FRAMES_FOLDER, LABELS_FOLDER, Project


class Picture(NamedTuple):
    """Paths are kept as text, since making 100,000 `Path` objects would double the time to open a folder."""

    name: str  # relative to the picture folder, with forward slashes
    file: str
    label_file: str  # need not exist yet
    labelled: bool  # when the folder was listed

    @property
    def path(self) -> Path:
        return Path(self.file)

    @property
    def label_path(self) -> Path:
        return Path(self.label_file)

    @property
    def key(self) -> str:
        """The picture's line in a split list."""
        return self.name.rpartition(".")[0].removeprefix(f"{FRAMES_FOLDER}/")


def list_pictures(project: Project) -> list[Picture]:
    """Return every picture, sorted naturally."""
    top = project.picture_folder.as_posix()
    labels = project.label_folder.as_posix() if project.label_folder else None
    extracted = labels or (project.root / LABELS_FOLDER).as_posix()
    files = list(_walk(top))
    names = sorted((name for name in files if name.lower().endswith(PICTURE_ENDINGS)), key=natural_key)
    xml_files = [f"{top}/{name}" for name in files] + [f"{extracted}/{name}" for name in _walk(extracted)]
    # Keyed with a lower-case ending, so that `a.XML` is found.
    existing = {f"{file[:-4]}.xml": file for file in xml_files if file[-4:].lower() == ".xml"}

    def places(name: str) -> list[str]:
        """Where the label may lie, without its ending. The first is where LabelImg would put a new one."""
        stem = name.rpartition(".")[0]
        base, beside = stem.rpartition("/")[2], f"{top}/{stem}"
        if labels:
            return [f"{labels}/{base}", f"{labels}/{stem}", f"{labels}/{stem.partition('/')[2] or stem}", beside]
        return [f"{extracted}/{base}", beside] if stem == f"{FRAMES_FOLDER}/{base}" else [beside]

    claims: dict[str, list[str]] = defaultdict(list)
    label_of = {}
    for name in names:
        options = places(name)
        own = f"{labels or top}/{name}.xml"  # given below to a picture that lost a contest
        found = (existing.get(file) for file in (own, *(f"{place}.xml" for place in options[1:] + options[:1])))
        label_of[name] = next(filter(None, found), f"{options[0]}.xml")
        claims[label_of[name].casefold()].append(name)

    for rivals in [rivals for rivals in claims.values() if len(rivals) > 1]:
        keeper = _keeper(rivals, label_of[rivals[0]], top)
        for name in rivals:
            if name != keeper and not _has_own_file(name, keeper, label_of):
                mirrored = f"{labels or top}/{name.rpartition('.')[0]}.xml"
                label_of[name] = f"{labels or top}/{name}.xml" if mirrored.casefold() in claims else mirrored
                claims[label_of[name].casefold()] = [name]

    present = set(existing.values())
    return [Picture(name, f"{top}/{name}", label_of[name], label_of[name] in present) for name in names]


def _has_own_file(name: str, keeper: str | None, label_of: dict[str, str]) -> bool:
    """`A.xml` beside `a.xml`, on a disk that tells them apart."""
    mine, theirs = label_of[name], label_of[keeper or name]
    return mine != theirs and os.path.exists(mine) and not (os.path.exists(theirs) and os.path.samefile(mine, theirs))


def _keeper(rivals: list[str], label_file: str, top: str) -> str | None:
    """Of the pictures that claim one label file, return the one that the file describes."""
    folder, filename = "", ""
    if os.path.exists(label_file):
        with contextlib.suppress(*USER_ERRORS):  # opening the picture reports the damage
            folder, filename = stated_picture(Path(label_file))
    elif len({name.rpartition("/")[0] for name in rivals}) > 1:
        return next((name for name in rivals if "/" not in name), None)
    return max(rivals, key=lambda name: (Path(top, name).parent.name == folder, Path(name).name == filename))


def _walk(top: str, prefix: str = "", above: frozenset[str] = frozenset()) -> Iterator[str]:
    """Yield the relative names of the files below a folder, less hidden ones. Links are followed, but not in circles."""
    real = os.path.realpath(top)
    if real in above or not os.path.isdir(top):
        return
    with os.scandir(top) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                continue
            if entry.is_dir():
                yield from _walk(entry.path, f"{prefix}{entry.name}/", above | {real})
            else:
                yield prefix + entry.name
