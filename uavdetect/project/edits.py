"""Editing labels: undo and redo, and saves that never overwrite what they have not read."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from send2trash import send2trash

from uavdetect.errors import BadFile
from uavdetect.files import write_atomically
from uavdetect.labels.sheet import Annotation
from uavdetect.labels.voc import format_voc
from uavdetect.pictures import picture_size
from uavdetect.project.catalogue import Picture
from uavdetect.project.folder import ClassList
from uavdetect.project.labelling import Labelling, read_annotation
from uavdetect.project.notes import write_notes

MAX_UNDO_STEPS = 10_000
Reader = Callable[[Picture], Labelling]


class ChangedMeanwhile(BadFile):
    """Another program wrote the label file after we read it."""


@dataclass(frozen=True)
class Edit:
    picture: Picture
    before: Labelling
    after: Labelling

    def reversed(self) -> Edit:
        return replace(self, before=self.after, after=self.before)


@dataclass(frozen=True)
class Step:
    """What one undo takes back."""

    edits: tuple[Edit, ...]
    classes: tuple[ClassList, ClassList] | None = None  # before and after

    def reversed(self) -> Step:
        classes = self.classes and (self.classes[1], self.classes[0])
        return Step(tuple(edit.reversed() for edit in reversed(self.edits)), classes)


class History:
    """One undo stack for all pictures. `undo` and `redo` return the step to apply."""

    def __init__(self) -> None:
        self.done: deque[Step] = deque(maxlen=MAX_UNDO_STEPS)
        self.undone: list[Step] = []

    def record(self, step: Step, joins: Step | None = None) -> None:
        """If `joins` is still the last step, the two become one."""
        if joins is not None and self.done and self.done[-1] is joins:
            step = Step((*self.done.pop().edits, *step.edits))
        self.done.append(step)
        self.undone.clear()

    def undo(self) -> Step:
        self.undone.append(self.done.pop())
        return self.undone[-1].reversed()

    def redo(self) -> Step:
        self.done.append(self.undone.pop())
        return self.done[-1]

    def forget(self, picture: Picture) -> None:
        def without(steps: Iterable[Step]) -> list[Step]:
            rest = (replace(s, edits=tuple(e for e in s.edits if e.picture.file != picture.file)) for s in steps)
            return [step for step in rest if step.edits or step.classes]

        self.done, self.undone = deque(without(self.done), MAX_UNDO_STEPS), without(self.undone)


def edits_of(
    pictures: Iterable[Picture], read: Reader, change: Callable[[Picture, Labelling], Labelling]
) -> Iterator[Edit]:
    """Yield an edit for each picture that `change` alters."""
    for picture in pictures:
        before = read(picture)
        if (after := change(picture, before)) is not before and after != before:
            yield Edit(picture, before, after)


def save_edit(edit: Edit, durable: bool = True) -> None:
    """Write `edit.after`, provided that the label file still says `edit.before`. A damaged file is refused."""
    picture, after = edit.picture, edit.after.annotation
    on_disk = read_annotation(picture)
    if not _same(on_disk, after):
        if not _same(on_disk, edit.before.annotation):
            raise ChangedMeanwhile(
                picture.label_path, "was changed by another program, so an edit was not saved over it"
            )
        if after is None and not picture.yolo:
            picture.label_path.unlink(missing_ok=True)
        else:  # removing the XML would bring a YOLO file's boxes back
            after = replace(after or Annotation(), markup=on_disk.markup) if on_disk else after or Annotation()
            xml = format_voc(after, picture.path, picture_size(picture.path), picture.name)
            write_atomically(picture.label_path, xml, durable)
    write_notes(picture.notes_path, edit.after.boxes, edit.after.dismissed, durable)


def trash_picture(picture: Picture) -> None:
    """Move a picture and all that is kept of it to the system's trash."""
    send2trash([path for path in picture.own_files() if path.exists()])


def _same(first: Annotation | None, second: Annotation | None) -> bool:
    """Equal in what a label file holds, to its decimals."""
    if first is None or second is None:
        return first is second
    ours, theirs = first.boxes, second.boxes
    return (
        first.verified == second.verified
        and len(ours) == len(theirs)
        and bool((abs(ours.xyxy - theirs.xyxy) < 1e-5).all())
        and bool(((ours.labels == theirs.labels) & (ours.difficult == theirs.difficult)).all())
    )
