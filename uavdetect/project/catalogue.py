"""Listing a project's pictures, each with a label file that no other picture shares."""

import contextlib
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from uavdetect.errors import USER_ERRORS
from uavdetect.labels.voc import stated_picture
from uavdetect.labels.yolo import NAME_FILES, label_names_of, names_file_of
from uavdetect.names import PICTURE_ENDINGS, in_natural_order, natural_key, walk_files
from uavdetect.project.folder import FRAMES_FOLDER, Project
from uavdetect.project.notes import NOTES_FOLDER, PROPOSALS_FOLDER

ALL_ZEROS = str.maketrans("123456789", "0" * 9)


class Picture(NamedTuple):
    """Paths are kept as text, since making 100,000 `Path` objects would double the time to open a folder."""

    name: str  # relative to the picture folder, with forward slashes
    file: str
    label_file: str  # need not exist yet
    labelled: bool  # when the folder was listed
    root: str  # the project's folder
    yolo: tuple[str, str] | None = None  # its YOLO text, and the class list for that

    @property
    def path(self) -> Path:
        return Path(self.file)

    @property
    def label_path(self) -> Path:
        return Path(self.label_file)

    @property
    def notes_file(self) -> str:
        return f"{self.root}/{NOTES_FOLDER}/{self.name}.json"

    @property
    def proposals_file(self) -> str:
        return f"{self.root}/{PROPOSALS_FOLDER}/{self.name}.json"

    @property
    def notes_path(self) -> Path:
        return Path(self.notes_file)

    @property
    def proposals_path(self) -> Path:
        return Path(self.proposals_file)

    def own_files(self) -> list[Path]:
        """Some may not exist."""
        yolo = [Path(self.yolo[0])] if self.yolo else []
        return [self.path, self.label_path, self.notes_path, self.proposals_path, *yolo]

    @property
    def key(self) -> str:
        """The picture's line in a split list."""
        return self.name.rpartition(".")[0].removeprefix(f"{FRAMES_FOLDER}/")


def list_pictures(project: Project) -> list[Picture]:
    """Return every picture, sorted naturally."""
    return _pictures(project, list(walk_files(project.picture_folder.as_posix())), _label_folder_files(project))


def first_picture(project: Project) -> Picture | None:
    """The first that `list_pictures` gives, several times sooner: only it and its namesakes are looked into."""
    files = list(walk_files(project.picture_folder.as_posix()))
    names = [name for name in files if name.lower().endswith(PICTURE_ENDINGS)]
    if not names:
        return None
    # Among names of one shape and length, such as a clip's frames, plain order is natural order.
    shapes: dict[str, str] = {}
    for name, shape in zip(names, "\0".join(names).translate(ALL_ZEROS).split("\0"), strict=True):
        if name < shapes.setdefault(shape, name):
            shapes[shape] = name
    start = min(shapes.values(), key=natural_key).rpartition("/")[2].partition(".")[0].casefold()
    own, labels = (
        [name for name in each if start in name.casefold()] for each in (files, _label_folder_files(project))
    )
    return _pictures(project, own, labels)[0]


def _label_folder_files(project: Project) -> list[str]:
    return list(walk_files(project.new_label_folder.as_posix()))


def _pictures(project: Project, files: list[str], label_files: list[str]) -> list[Picture]:
    root, top = project.root.as_posix(), project.picture_folder.as_posix()
    labels = project.label_folder.as_posix() if project.label_folder else None
    extracted = project.new_label_folder.as_posix()
    names = in_natural_order(name for name in files if name.lower().endswith(PICTURE_ENDINGS))
    others = [f"{top}/{name}" for name in files if name[-4:].lower() in (".xml", ".txt")]
    others += [f"{extracted}/{name}" for name in label_files]
    # Keyed with a lower-case ending, so that `a.XML` is found.
    existing = {f"{file[:-4]}.xml": file for file in others if file[-4:].lower() == ".xml"}
    texts = _yolo_files(project, others)

    def places(name: str) -> list[str]:
        """Where the label may lie. The first three are where a new one goes, as the name is less and less unique."""
        stem = name.rpartition(".")[0]
        base, beside = stem.rpartition("/")[2], f"{top}/{stem}.xml"
        if not labels:
            first = f"{extracted}/{base}.xml" if stem == f"{FRAMES_FOLDER}/{base}" else beside
            return [first, beside, f"{top}/{name}.xml"]
        twin = stem.partition("/")[2] or stem  # `images/day/a.jpg` with `annotations/day/a.xml`
        return [f"{labels}/{base}.xml", f"{labels}/{stem}.xml", f"{labels}/{name}.xml", f"{labels}/{twin}.xml", beside]

    # Only pictures whose names begin alike can want one file. Case-folded, as some disks are.
    beginnings = [name.rpartition("/")[2].partition(".")[0].casefold() for name in names]
    namesakes = Counter(beginnings)
    options = {name: places(name) for name, start in zip(names, beginnings, strict=True) if namesakes[start] > 1}
    claims: dict[str, list[str]] = defaultdict(list)
    for name, files in options.items():
        for file in existing.keys() & files:
            claims[file].append(name)
    owners = {file: _owner(rivals, existing[file], top) for file, rivals in claims.items()}
    wanted = Counter(file for files in options.values() for file in {file.casefold() for file in files[:3]})
    taken = {file.casefold() for file in existing}

    def picture(name: str) -> Picture:
        path, yolo = f"{top}/{name}", None
        for text in label_names_of(path) if texts else ():
            yolo = yolo or texts.get(text)
        files = options.get(name) or places(name)
        for file in (files[2], files[1], *files) if existing else ():
            if file in existing and owners.get(file, name) == name:
                return Picture(name, path, existing[file], True, root, yolo)
        for file in files[:2]:
            if wanted.get(folded := file.casefold(), 1) == 1 and folded not in taken:
                return Picture(name, path, file, bool(yolo), root, yolo)
        return Picture(name, path, files[2], bool(yolo), root, yolo)

    return list(map(picture, names))


def new_picture(project: Project, file_name: str) -> Picture:
    """A picture that is to be extracted or imported under a name that no other has."""
    path = project.root / FRAMES_FOLDER / file_name
    inside = path.is_relative_to(project.picture_folder)
    name = path.relative_to(project.picture_folder).as_posix() if inside else file_name
    label_file = project.new_label_folder / f"{path.stem}.xml"
    return Picture(name, path.as_posix(), label_file.as_posix(), False, project.root.as_posix())


def _yolo_files(project: Project, files: list[str]) -> dict[str, tuple[str, str]]:
    """Text files count as YOLO labels only where there is a class list for them."""
    twin = project.picture_folder.with_name("labels").as_posix()
    if project.picture_folder.name.lower() in ("images", "jpegimages"):
        files = files + [f"{twin}/{name}" for name in walk_files(twin)]
    texts = [file for file in files if file[-4:].lower() == ".txt" and not file.endswith(NAME_FILES)]
    listed: dict[str, str] = {}
    for folder, file in {file.rpartition("/")[0]: file for file in texts}.items():
        with contextlib.suppress(*USER_ERRORS):
            listed[folder] = str(names_file_of(Path(file), project.root))
    return {f"{file[:-4]}.txt": (file, names) for file in texts if (names := listed.get(file.rpartition("/")[0]))}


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
