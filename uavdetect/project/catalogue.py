"""Listing a project's pictures, each with a label file that no other picture shares."""

import contextlib
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from uavdetect.errors import USER_ERRORS
from uavdetect.files import PICTURE_ENDINGS, natural_key, walk_files
from uavdetect.labels.voc import stated_picture
from uavdetect.project.folder import FRAMES_FOLDER, Project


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
    extracted = project.new_label_folder.as_posix()
    files = list(walk_files(top))
    names = sorted((name for name in files if name.lower().endswith(PICTURE_ENDINGS)), key=natural_key)
    xml_files = [f"{top}/{name}" for name in files] + [f"{extracted}/{name}" for name in walk_files(extracted)]
    # Keyed with a lower-case ending, so that `a.XML` is found.
    existing = {f"{file[:-4]}.xml": file for file in xml_files if file[-4:].lower() == ".xml"}

    def places(name: str) -> list[str]:
        """Where the label may lie. The first three are where a new one goes, as the name is less and less unique."""
        stem = name.rpartition(".")[0]
        base, beside = stem.rpartition("/")[2], f"{top}/{stem}.xml"
        if not labels:
            first = f"{extracted}/{base}.xml" if stem == f"{FRAMES_FOLDER}/{base}" else beside
            return [first, beside, f"{top}/{name}.xml"]
        twin = stem.partition("/")[2] or stem  # `images/day/a.jpg` with `annotations/day/a.xml`
        return [*(f"{labels}/{part}.xml" for part in (base, stem, name, twin)), beside]

    options = {name: places(name) for name in names}
    claims: dict[str, list[str]] = defaultdict(list)
    for name, files in options.items():
        for file in existing.keys() & files:
            claims[file].append(name)
    owners = {file: _owner(rivals, existing[file], top) for file, rivals in claims.items()}
    # Case-folded, as some disks are.
    wanted = Counter(file for files in options.values() for file in {file.casefold() for file in files[:3]})
    taken = {file.casefold() for file in existing}

    def picture(name: str) -> Picture:
        files = options[name]
        if found := next((file for file in (files[2], files[1], *files) if owners.get(file) == name), None):
            return Picture(name, f"{top}/{name}", existing[found], labelled=True)
        free = (file for file in files[:2] if wanted[file.casefold()] == 1 and file.casefold() not in taken)
        return Picture(name, f"{top}/{name}", next(free, files[2]), labelled=False)

    return list(map(picture, names))


def _owner(rivals: list[str], label_file: str, top: str) -> str:
    """Of the pictures that could own a label file, return the one that it describes."""
    if len(rivals) == 1:
        return rivals[0]
    stated: list[str] = []
    with contextlib.suppress(*USER_ERRORS):  # opening the picture reports the damage
        stated = stated_picture(Path(label_file))

    def likeness(name: str) -> tuple:
        parts = f"{top}/{name}".split("/")
        same_folders = [ours == theirs for ours, theirs in zip(parts[-2::-1], stated[-2::-1], strict=False)]
        mirrors = label_file[:-4].endswith((f"/{name}", f"/{name.rpartition('.')[0]}"))
        return mirrors and "/" in name, [*same_folders, False].index(False), parts[-1:] == stated[-1:], -len(parts)

    return max(rivals, key=likeness)
