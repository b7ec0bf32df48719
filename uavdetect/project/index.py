"""Reading the labels of a whole project. Only the files that have changed since the last time are opened."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain, islice
from pathlib import Path

from uavdetect.boxes import Boxes
from uavdetect.errors import BadFile
from uavdetect.files import content_digest, fetch_head, stamp_of
from uavdetect.labels.sheet import Annotation
from uavdetect.project.catalogue import Picture
from uavdetect.project.labelling import Labelling, read_annotation
from uavdetect.project.memo import Reading, memo_of
from uavdetect.project.notes import NOTHING, read_notes

AHEAD = 64  # pictures


class Index(AbstractContextManager):
    """It gives what the functions in `labelling` give, less the XML's markup, so nothing from it may be saved."""

    def __init__(self, root: Path, pictures: Iterable[Picture] = ()) -> None:
        """`pictures` are those whose labels will be asked for, in about that order."""
        self._class_lists = cache(stamp_of)
        self._memo = memo = memo_of(root.as_posix())
        files = ((each.yolo[0] if each.yolo else each.label_file, each.file) for each in pictures if each.labelled)
        self._unknown, self._misses = (pair for pair in files if pair[0] not in memo), 0

    def __exit__(self, *_: object) -> None:
        self._memo.save()

    def annotation(self, picture: Picture) -> Annotation | None:
        def read() -> Reading:
            self._read_ahead()
            if not (found := read_annotation(picture, markup=False)) or not found.stated_size:
                raise BadFile(picture.label_file, "was removed as it was read")
            return found.boxes, [found.verified, *found.stated_size, *found.repairs]

        if os.access(picture.label_file, os.F_OK):
            boxes, facts = self._memo.get(read, picture.label_file, stamp_of(picture.label_file, picture.file))
        elif picture.yolo:
            text, names = picture.yolo
            boxes, facts = self._memo.get(read, text, stamp_of(text, picture.file, besides=self._class_lists(names)))
        else:
            return None
        return Annotation(boxes, facts[0], None, (facts[1], facts[2]), tuple(facts[3:]))

    def labelling(self, picture: Picture) -> Labelling:
        return Labelling.of(self.annotation(picture), *self._notes(picture.notes_file))

    def proposals(self, picture: Picture) -> Boxes:
        return self._notes(picture.proposals_file)[0]

    def digest(self, picture: Picture) -> str:
        file = picture.file
        return self._memo.get(lambda: (NOTHING, [content_digest(Path(file))]), file, stamp_of(file))[1][0]

    def _read_ahead(self) -> None:
        """A disk fetches many small files at once far sooner than one after another."""
        if self._misses % AHEAD == 0:
            for file in chain.from_iterable(islice(self._unknown, AHEAD if self._misses else 2 * AHEAD)):
                fetch_head(file)
        self._misses += 1

    def _notes(self, file: str) -> tuple[Boxes, Boxes]:
        def read() -> Reading:
            noted, dismissed = read_notes(Path(file))
            return Boxes.join([noted, dismissed]) if len(dismissed) else noted, [len(noted)]

        if not os.access(file, os.F_OK):
            return NOTHING, NOTHING
        boxes, (count,) = self._memo.get(read, file, stamp_of(file))
        return (boxes, NOTHING) if count == len(boxes) else (boxes[:count], boxes[count:])
