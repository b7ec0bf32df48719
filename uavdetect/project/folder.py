"""The project folder and its settings file. Opening one writes nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from uavdetect.errors import BadFile
from uavdetect.files import read_lines
from uavdetect.labels.fields import parse_class_name
from uavdetect.names import picture_names
from uavdetect.records import Record

SETTINGS_FILE = "uavdetect.json"
FRAMES_FOLDER, LABELS_FOLDER = "JPEGImages", "Annotations"
LABEL_FOLDER_NAMES = ("annotations", "annotation", "labels", "xml", "xmls")
CLASS_FILES = ("classes.txt", "predefined_classes.txt")


class ProjectSettings(Record):
    classes: list[str] = []  # noqa: RUF012  (pydantic copies it). None is ever removed, so that ids stay the same.
    retired: list[str] = []  # noqa: RUF012  Those that were merged into another, and only hold their ids.
    pictures: str = FRAMES_FOLDER  # folders are relative to the project, unless they lie outside it
    labels: str | None = LABELS_FOLDER  # None: each XML lies beside its picture


class ClassList(NamedTuple):
    names: tuple[str, ...]
    retired: tuple[str, ...]

    def renamed(self, old: str, new: str) -> ClassList:
        """To a name that is taken, it is a merge."""
        retired = tuple(name for name in self.retired if name != new)
        if new in self.names:
            return ClassList(self.names, (*retired, old) if old in self.names else retired)
        names = self.names if old in self.names else (*self.names, old)
        return ClassList(tuple(new if name == old else name for name in names), retired)


class Project:
    """A VOC folder, or any folder of pictures that LabelImg can open."""

    def __init__(self, folder: Path, label_folder: Path | None = None) -> None:
        if not folder.is_dir():
            raise BadFile(folder, "is a file, not a project folder" if folder.exists() else "does not exist")
        folder = folder.resolve()
        self.root = folder.parent if folder.name == FRAMES_FOLDER else folder
        self._chosen_labels = label_folder
        self.settings = self._load_settings()

    @classmethod
    def create(cls, folder: Path) -> Project:
        """Open a project, making the folder and its settings file if they are missing."""
        if not folder.exists():
            folder.mkdir(parents=True)
        project = cls(folder)
        with project._changing_settings():
            pass
        return project

    @classmethod
    def holding(cls, path: Path, label_folder: Path | None = None) -> Project:
        """Open a folder, or the project that a picture belongs to."""
        if path.is_dir():
            return cls(path, label_folder)
        folders = path.absolute().parents
        owner = next((f for f in folders if f.name == FRAMES_FOLDER or (f / SETTINGS_FILE).exists()), None)
        if owner and path.resolve().is_relative_to((project := cls(owner, label_folder)).picture_folder):
            return project
        return cls(folders[0], label_folder)

    @property
    def is_adopted(self) -> bool:
        """Whether the folder has a settings file. Editing a plain LabelImg folder adds none."""
        return (self.root / SETTINGS_FILE).exists()

    @property
    def classes(self) -> list[str]:
        return [name for name in self.settings.classes if name not in self.settings.retired]

    @property
    def class_list(self) -> ClassList:
        return ClassList(tuple(self.settings.classes), tuple(self.settings.retired))

    @property
    def picture_folder(self) -> Path:
        return self.root / self.settings.pictures

    @property
    def label_folder(self) -> Path | None:
        return None if self.settings.labels is None else self.root / self.settings.labels

    @property
    def new_label_folder(self) -> Path:
        """For the labels of pictures that are extracted or imported."""
        return self.label_folder or self.root / LABELS_FOLDER

    @property
    def runs_folder(self) -> Path:
        return self.root / "runs"

    def add_classes(self, names: Iterable[str]) -> None:
        if new := [name for name in dict.fromkeys(names) if name not in self.classes]:
            with self._changing_settings() as settings:
                settings.classes = list(dict.fromkeys([*settings.classes, *new]))
                settings.retired = [name for name in settings.retired if name not in new]

    def change_classes(self, before: ClassList, after: ClassList) -> None:
        """Classes that were added since `before` stay."""
        with self._changing_settings() as settings:
            since = [name for name in settings.classes if name not in before.names]
            settings.classes, settings.retired = list(dict.fromkeys([*after.names, *since])), list(after.retired)

    def spelt(self, names: Iterable[str]) -> list[str]:
        """Class names as the project spells them: `Drone` joins `drone`."""
        classes = self.classes
        spelling = {name.casefold(): name for name in reversed(classes)}
        return [name if name in classes else spelling.setdefault(name.casefold(), name) for name in names]

    def adopt_classes(self, names: Iterable[str]) -> list[str]:
        """Add imported class names, and return them as they are spelt here."""
        self.add_classes(spelt := self.spelt(names))
        return spelt

    def use_label_folder(self, folder: Path) -> None:
        self._chosen_labels = folder
        self.remember_label_folder()

    def remember_label_folder(self) -> None:
        """Store a label folder that was given on opening, so that training finds the same labels."""
        if self._chosen_labels:
            with self._changing_settings():
                self._chosen_labels = None

    @contextmanager
    def _changing_settings(self) -> Iterator[ProjectSettings]:
        settings = self._load_settings()  # another program may have added classes meanwhile
        yield settings
        path = self.root / SETTINGS_FILE
        if not path.exists() or ProjectSettings.read(path) != settings:
            settings.write(path)
        self.settings = settings

    def _load_settings(self) -> ProjectSettings:
        path = self.root / SETTINGS_FILE
        settings = ProjectSettings.read(path) if path.exists() else self._guess_settings()
        if self._chosen_labels:
            chosen = self._chosen_labels.resolve()
            settings.labels = (chosen.relative_to(self.root) if chosen.is_relative_to(self.root) else chosen).as_posix()
        return settings

    def _guess_settings(self) -> ProjectSettings:
        class_file = next((path for name in CLASS_FILES if (path := self.root / name).is_file()), None)
        classes = read_class_file(class_file) if class_file else self._yolo_classes()
        is_voc = (self.root / FRAMES_FOLDER).is_dir()
        found = next((entry.name for entry in self._folders() if entry.name.lower() in LABEL_FOLDER_NAMES), None)
        if is_voc or not any(picture_names(self.root)):
            return ProjectSettings(classes=classes, labels=found or LABELS_FOLDER)
        return ProjectSettings(classes=classes, pictures=".", labels=found)

    def _yolo_classes(self) -> list[str]:
        """In the order of their ids, which an export must keep."""
        from uavdetect.labels.yolo import NAME_FILES, read_names

        for path in (self.root / name for name in NAME_FILES):
            with suppress(BadFile):  # it is missing, or is some other program's file
                return list(dict.fromkeys(name for _, name in sorted(read_names(path).items())))
        return []

    def _folders(self) -> list[Path]:
        # Sorted, so that "Annotations" wins over "labels".
        return sorted(path for path in self.root.glob("*/") if path.is_dir())


def read_class_file(path: Path) -> list[str]:
    """Read LabelImg's class file: one name a line."""
    try:
        return list(dict.fromkeys(map(parse_class_name, read_lines(path))))
    except ValueError as error:
        raise BadFile(path, f"is not a class list: {error}") from None
