"""VOC's `ImageSets/Main/<split>.txt`: one picture key a line."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, get_args

from uavdetect.files import read_lines, write_atomically
from uavdetect.project.folder import Project

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)


def read_splits(project: Project) -> dict[str, Split]:
    """Return each listed picture's split. One that is listed twice counts as held out."""
    return {key: split for split in SPLITS for key in _read(project, split)}


def assign_split(project: Project, keys: Iterable[str], split: Split) -> None:
    assign_splits(project, dict.fromkeys(keys, split))


def assign_splits(project: Project, moved: Mapping[str, Split | None]) -> None:
    """List each picture in its split, or in none, and take it out of the others."""
    # Pictures are added first, so that a crash leaves a test picture listed twice and not unlisted.
    for leaving in (False, True):
        for name in SPLITS:
            before = _read(project, name)
            if leaving:
                after = [key for key in before if moved.get(key, name) == name]
            else:
                after = list(dict.fromkeys([*before, *(key for key, split in moved.items() if split == name)]))
            if after != before:
                write_atomically(_path(project, name), "".join(f"{key}\n" for key in after).encode())


def _path(project: Project, split: Split) -> Path:
    return project.root / "ImageSets" / "Main" / f"{split}.txt"


def _read(project: Project, split: Split) -> list[str]:
    path = _path(project, split)
    return read_lines(path) if path.exists() else []
