"""The picture being labelled: loading it ahead of time, and editing it through the label store."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from PySide6.QtCore import QObject, QSize, Signal
from PySide6.QtGui import QImage

from app.canvas.view import Prepared, prepare
from app.log import explained
from app.session import Session
from uavdetect.boxes import Boxes, Size
from uavdetect.errors import USER_ERRORS, describe
from uavdetect.labels.sheet import Annotation
from uavdetect.pictures import read_picture
from uavdetect.project.catalogue import Picture
from uavdetect.project.edits import Edit, Reader, Step
from uavdetect.project.labelling import Labelling, read_proposals
from uavdetect.project.notes import NOTHING
from uavdetect.project.survey import Mark, Status

CACHED_PICTURES = 6
DECODERS = ThreadPoolExecutor(2)


@dataclass(frozen=True)
class Loaded:
    picture: Picture
    prepared: Prepared | None = None
    labelling: Labelling = Labelling()  # noqa: RUF009  (it is immutable)
    all_proposals: Boxes = NOTHING
    problem: str | None = None  # a picture with one cannot be edited

    @property
    def image(self) -> QImage:
        return self.prepared.image if self.prepared else QImage()

    @property
    def bgr(self) -> np.ndarray:
        assert self.prepared
        return self.prepared.pixels[..., :3]

    @property
    def size(self) -> Size:
        return self.image.width(), self.image.height()

    @property
    def annotation(self) -> Annotation | None:
        return self.labelling.annotation

    @property
    def boxes(self) -> Boxes:
        return self.labelling.boxes

    @cached_property
    def proposals(self) -> Boxes:
        return self.labelling.open_among(self.all_proposals)

    @property
    def mark(self) -> Mark:
        return Mark(Status.DAMAGED) if self.problem else Mark.of(self.labelling, self.all_proposals)


class Editor(QObject):
    picture_changed = Signal()
    labels_changed = Signal()
    jump_wanted = Signal(object)  # Picture

    def __init__(self, parent: QObject, session: Session, room: Callable[[], QSize]) -> None:
        """`room` gives the view's size in device pixels, for which pictures are shrunk in advance."""
        super().__init__(parent)
        self.session, self.store, self.worker = session, session.store, session.store.worker
        self.current: Loaded | None = None
        self._room = room
        self._wanted: Picture | None = None
        self._loading = False
        self._waiting: deque[Callable[[], object]] = deque()
        self._decoded: dict[tuple[str, int], Future[Prepared]] = {}  # only the worker's thread uses it
        self.store.changed.connect(self._follow_step)
        self.store.overruled.connect(self._reload)
        self.store.settled.connect(self._settled)

    @property
    def editable(self) -> bool:
        return self.current is not None and self.current.problem is None and not self._is_behind

    def reset(self) -> None:
        self._waiting.clear()
        self.open(None)

    def open(self, picture: Picture | None, following: Sequence[Picture] = ()) -> None:
        """Show a picture, and decode those that are likely to follow."""
        self._wanted, self._loading, room = picture, True, self._room()
        if picture is None:
            self._loaded(None, None)
            return
        self.worker.call(lambda: self._wanted is picture and self._load(picture, room), partial(self._loaded, picture))
        self.worker.call(lambda: self._wanted is picture and [self._decoding(each, room) for each in following])

    def refresh_proposals(self) -> None:
        """Without loading again, which would cut short a drag."""

        def show(picture: Picture, proposals: Boxes) -> None:
            if self.current and self.current.picture is picture:
                self.current = replace(self.current, all_proposals=proposals)
                self.labels_changed.emit()

        if picture := self._wanted:
            self.worker.call(partial(read_proposals, picture), partial(show, picture))

    def when_ready(self, work: Callable[[], object], is_move: bool = False) -> None:
        """Keys pressed while a picture loads act on it once it is there. A mere move on need not wait."""
        if self._waiting or (self._is_behind and not is_move):
            self._waiting.append(work)
        else:
            work()

    def deferring(self, work: Callable[[], object]) -> Callable[[], None]:
        """`work` as an action's: it goes through `when_ready`."""
        return partial(self.when_ready, work)

    def ask(self, work: Callable[[Reader], object], then: Callable) -> None:
        """Read other pictures' labels. Keys pressed meanwhile wait their turn."""

        def answered(act: Callable[[], object]) -> None:
            if self._wanted is asker:
                self._loading = False
                act()
                self._settled()

        asker, self._loading = self._wanted, True
        self._waiting.appendleft(lambda: None)  # holds back moves too
        self.worker.call(
            partial(work, self.store.read),
            lambda answer: answered(partial(then, answer)),
            lambda error: answered(partial(self.store.problem.emit, explained(error))),
        )

    def set_boxes(self, boxes: Boxes) -> Step | None:
        return self.change(self.current.labelling.with_boxes(boxes)) if self.current else None

    def change(self, after: Labelling) -> Step | None:
        current = self.current
        if current and self.editable and after != current.labelling:
            return self.store.edit(Edit(current.picture, current.labelling, after))
        return None

    def toggle_verified(self) -> None:
        if self.current:
            annotation = self.current.annotation or Annotation()
            self.change(
                replace(self.current.labelling, annotation=replace(annotation, verified=not annotation.verified))
            )

    def save(self) -> None:
        """Retry failed saves. On an untouched picture, record that it was checked and is empty."""
        self.store.retry_saves()
        if self.current and self.current.annotation is None:
            self.set_boxes(NOTHING)

    def undo(self) -> None:
        self._show_step(self.store.undo())

    def redo(self) -> None:
        self._show_step(self.store.redo())

    @property
    def _is_behind(self) -> bool:
        return self._loading or self.store.is_busy

    def _show_step(self, step: Step | None) -> None:
        if step and step.edits and not any(self._is_wanted(edit.picture) for edit in step.edits):
            self.jump_wanted.emit(step.edits[0].picture)

    def _reload(self, picture: Picture) -> None:
        if self._is_wanted(picture):
            self.open(self._wanted)

    def _is_wanted(self, picture: Picture) -> bool:
        return self._wanted is not None and self._wanted.file == picture.file

    def _follow_step(self, step: Step) -> None:
        if edit := next((edit for edit in reversed(step.edits) if self._is_wanted(edit.picture)), None):
            if self._loading or not self.current:  # the load in the queue was asked for before this save
                self._wanted = edit.picture._replace()
                self.open(self._wanted)
                return
            self.current = replace(self.current, labelling=edit.after)
        self.labels_changed.emit()

    def _decoding(self, picture: Picture, room: QSize) -> Future[Prepared]:
        key = picture.file, picture.path.stat().st_mtime_ns if picture.path.exists() else 0
        future = self._decoded.pop(key, None) or DECODERS.submit(
            lambda: prepare(read_picture(picture.path, "bgr24"), room)
        )
        self._decoded[key] = future
        if len(self._decoded) > CACHED_PICTURES:
            self._decoded.pop(next(iter(self._decoded))).cancel()
        return future

    def _load(self, picture: Picture, room: QSize) -> Loaded:
        loaded = Loaded(picture)
        try:
            loaded = Loaded(picture, self._decoding(picture, room).result())
            return Loaded(picture, loaded.prepared, self.store.read(picture), read_proposals(picture))
        except USER_ERRORS as error:
            return replace(loaded, problem=describe(error))

    def _loaded(self, picture: Picture | None, loaded: Loaded | None) -> None:
        if picture is not self._wanted or (picture and not loaded):
            return
        self.current, self._loading = loaded, False
        if loaded:
            self.session.meet_classes(loaded.boxes.labels)
        self.picture_changed.emit()
        self._catch_up()

    def _settled(self) -> None:
        self.labels_changed.emit()
        self._catch_up()

    def _catch_up(self) -> None:
        while self._waiting and not self._is_behind:
            self._waiting.popleft()()
