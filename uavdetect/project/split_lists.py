"""VOC's `ImageSets/Main/<split>.txt`: one picture key a line."""

from collections.abc import Iterable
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
    """List the pictures in one split, and take them out of the others."""
    moved = dict.fromkeys(keys)
    for name in (split, *(other for other in SPLITS if other != split)):
        before = _read(project, name)
        after = list(dict.fromkeys([*before, *moved])) if name == split else [k for k in before if k not in moved]
        if after != before:
            write_atomically(_path(project, name), "".join(f"{key}\n" for key in after).encode())


def _path(project: Project, split: Split) -> Path:
    return project.root / "ImageSets" / "Main" / f"{split}.txt"


def _read(project: Project, split: Split) -> list[str]:
    path = _path(project, split)
    return read_lines(path) if path.exists() else []
