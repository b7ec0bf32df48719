"""Editing labels: undo and redo, and saves that never overwrite what they have not read."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace

from send2trash import send2trash

from uavdetect.boxes import Size
from uavdetect.errors import BadFile
from uavdetect.files import write_atomically
from uavdetect.labels.voc import Annotation, format_voc, read_voc
from uavdetect.project.catalogue import Picture

MAX_UNDO_STEPS = 10_000


class ChangedMeanwhile(BadFile):
    """Another program wrote the label file after we read it."""


@dataclass(frozen=True)
class Edit:
    """One picture's labels before and after. None is "not looked at": no file."""

    picture: Picture
    size: Size
    before: Annotation | None
    after: Annotation | None

    def reversed(self) -> Edit:
        return replace(self, before=self.after, after=self.before)


class History:
    """One undo stack for all pictures. `undo` and `redo` return the edit to apply."""

    def __init__(self) -> None:
        self.done: deque[Edit] = deque(maxlen=MAX_UNDO_STEPS)
        self.undone: list[Edit] = []

    def record(self, edit: Edit) -> None:
        self.done.append(edit)
        self.undone.clear()

    def undo(self) -> Edit:
        self.undone.append(self.done.pop())
        return self.undone[-1].reversed()

    def redo(self) -> Edit:
        self.done.append(self.undone.pop())
        return self.done[-1]

    def forget(self, picture: Picture) -> None:
        self.done = deque((edit for edit in self.done if edit.picture.file != picture.file), MAX_UNDO_STEPS)
        self.undone = [edit for edit in self.undone if edit.picture.file != picture.file]


def read_labels(picture: Picture) -> Annotation | None:
    return read_voc(picture.label_path) if picture.label_path.exists() else None


def save_edit(edit: Edit) -> None:
    """Write `edit.after`, provided that the file still says `edit.before`. A damaged file is refused."""
    path = edit.picture.label_path
    on_disk = read_labels(edit.picture)
    if not _same(on_disk, edit.before):
        raise ChangedMeanwhile(path, "was changed by another program, so the last edit was not saved over it")
    if edit.after is None:
        path.unlink(missing_ok=True)
    else:
        after = replace(edit.after, markup=on_disk.markup) if on_disk else edit.after
        write_atomically(path, format_voc(after, edit.picture.path, edit.size, edit.picture.name))


def trash_picture(picture: Picture) -> None:
    """Move a picture and its labels to the system's trash."""
    send2trash([path for path in (picture.path, picture.label_path) if path.exists()])


def _same(first: Annotation | None, second: Annotation | None) -> bool:
    """Equal, to the decimals that a file holds."""
    if first is None or second is None:
        return first is second
    ours, theirs = first.boxes, second.boxes
    return (
        first.verified == second.verified
        and len(ours) == len(theirs)
        and bool((abs(ours.xyxy - theirs.xyxy) < 1e-5).all())
        and ours.changed(slice(None), xyxy=theirs.xyxy) == theirs
    )
