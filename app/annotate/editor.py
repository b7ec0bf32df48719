"""The picture being labelled: loading it, editing it with undo, and saving every edit off the UI thread."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from app.canvas.view import to_image
from app.jobs import Worker, explained
from app.session import Session
from uavdetect.boxes import Boxes, Size
from uavdetect.errors import USER_ERRORS, BadFile, describe
from uavdetect.labels.voc import Annotation
from uavdetect.pictures import read_picture
from uavdetect.project.catalogue import Picture
from uavdetect.project.edits import Edit, History, read_labels, save_edit, trash_picture
from uavdetect.project.survey import Status

CACHED_PICTURES = 5


@dataclass(frozen=True)
class Loaded:
    picture: Picture
    image: QImage
    annotation: Annotation | None = None
    problem: str | None = None  # a picture with one cannot be edited

    @property
    def size(self) -> Size:
        return self.image.width(), self.image.height()

    @property
    def boxes(self) -> Boxes:
        return self.annotation.boxes if self.annotation else Boxes.of()


class Editor(QObject):
    """Loads and saves share one queue, so a picture is never read before its last edit is written."""

    picture_changed = Signal()
    labels_changed = Signal()
    status_known = Signal(str, object)  # picture name, Status
    jump_wanted = Signal(object)  # Picture
    problem = Signal(str)

    def __init__(self, parent: QObject, session: Session) -> None:
        super().__init__(parent)
        self.session = session
        self.current: Loaded | None = None
        self.history = History()
        self.worker = Worker(self, self.problem.emit)
        # Edits whose save failed, by picture file. Only the worker's thread changes it.
        self.unsaved: dict[str, Edit] = {}
        self._wanted: Picture | None = None
        self._loading = False
        self._waiting: deque[Callable[[], object]] = deque()
        self._decode = lru_cache(CACHED_PICTURES)(lambda picture, modified: to_image(read_picture(picture.path)))

    @property
    def editable(self) -> bool:
        return self.current is not None and self.current.problem is None and not self._loading

    def reset(self) -> None:
        self.history = History()
        self._waiting.clear()
        self.worker.call(self.unsaved.clear)
        self.open(None)

    def open(self, picture: Picture | None, following: Picture | None = None) -> None:
        """Show a picture, and decode the one that is likely to follow."""
        self._wanted, self._loading = picture, True
        if picture is None:
            self._loaded(None, None)
            return
        self.worker.call(lambda: self._wanted is picture and self._load(picture), partial(self._loaded, picture))
        if following:
            self.worker.call(lambda: self._wanted is picture and self._image(following), failed=lambda _: None)

    def when_ready(self, work: Callable[[], object], is_move: bool = False) -> None:
        """Keys pressed while a picture loads act on it once it is there. A mere move on need not wait."""
        if self._waiting or (self._loading and not is_move):
            self._waiting.append(work)
        else:
            work()

    def ask_labels(self, picture: Picture, then: Callable[[Annotation | None], object]) -> None:
        """Read another picture's labels. Keys pressed meanwhile wait their turn."""

        def answered(annotation: Annotation | None) -> None:
            if self._wanted is asker:
                self._loading = False
                then(annotation)
                self._catch_up()

        def failed(error: Exception) -> None:
            self.problem.emit(explained(error))
            answered(None)

        asker, self._loading = self._wanted, True
        self._waiting.appendleft(lambda: None)  # holds back moves too
        self.worker.call(partial(self._labels, picture), answered, failed)

    def set_boxes(self, boxes: Boxes) -> None:
        if self.current:
            self._edit(replace(self.current.annotation or Annotation(), boxes=boxes))

    def toggle_verified(self) -> None:
        if self.current:
            annotation = self.current.annotation or Annotation()
            self._edit(replace(annotation, verified=not annotation.verified))

    def save(self) -> None:
        """Retry failed saves. On an untouched picture, record that it was checked and is empty."""
        self.worker.call(self.retry_saves, lambda _: self.labels_changed.emit())
        if self.current and self.current.annotation is None:
            self._edit(Annotation())

    def retry_saves(self) -> None:
        """Runs on the worker's thread."""
        for edit in list(self.unsaved.values()):
            self._write(edit)

    def undo(self) -> None:
        if self.history.done:
            self._apply(self.history.undo())

    def redo(self) -> None:
        if self.history.undone:
            self._apply(self.history.redo())

    def trash(self, picture: Picture, then: Callable[[], object]) -> None:
        def trashed(_: None) -> None:
            self.history.forget(picture)
            then()

        self.worker.call(partial(trash_picture, picture), trashed)

    def _edit(self, after: Annotation) -> None:
        current = self.current
        if current and self.editable and after != current.annotation:
            edit = Edit(current.picture, current.size, current.annotation, after)
            self.history.record(edit)
            self._apply(edit)

    def _apply(self, edit: Edit) -> None:
        project, classes = self.session.project, self.session.classes

        def save() -> None:
            self._write(edit)
            if project:
                project.remember_label_folder()
                if project.is_adopted:
                    project.add_classes(classes)

        self.worker.call(save, failed=partial(self._not_saved, edit))
        self.status_known.emit(edit.picture.name, Status.of(edit.after))
        if self.current and self.current.picture.file == edit.picture.file:
            self.current = replace(self.current, annotation=edit.after)
            self.labels_changed.emit()
        else:
            self.jump_wanted.emit(edit.picture)

    def _write(self, edit: Edit) -> None:
        if earlier := self.unsaved.pop(edit.picture.file, None):
            edit = replace(edit, before=earlier.before)
        try:
            save_edit(edit)
        except OSError:
            self.unsaved[edit.picture.file] = edit
            raise

    def _not_saved(self, edit: Edit, error: Exception) -> None:
        if isinstance(error, BadFile):  # the file on disk wins
            self.history.forget(edit.picture)
            self.problem.emit(explained(error))
            if self._wanted and self._wanted.file == edit.picture.file:
                self.open(edit.picture)
        else:
            self.problem.emit(f"Not saved: {explained(error)} The edit is kept here; Ctrl+S tries again.")

    def _image(self, picture: Picture) -> QImage:
        return self._decode(picture, picture.path.exists() and picture.path.stat().st_mtime_ns)

    def _labels(self, picture: Picture) -> Annotation | None:
        unsaved = self.unsaved.get(picture.file)
        return unsaved.after if unsaved else read_labels(picture)

    def _load(self, picture: Picture) -> Loaded:
        image = QImage()
        try:
            image = self._image(picture)
            return Loaded(picture, image, self._labels(picture))
        except USER_ERRORS as error:
            return Loaded(picture, image, problem=describe(error))

    def _loaded(self, picture: Picture | None, loaded: Loaded | None) -> None:
        if picture is not self._wanted or (picture and not loaded):
            return
        self.current, self._loading = loaded, False
        if loaded and not loaded.image.isNull():
            self.session.meet_classes(loaded.boxes.labels)
            status = Status.DAMAGED if loaded.problem else Status.of(loaded.annotation)
            self.status_known.emit(loaded.picture.name, status)
        self.picture_changed.emit()
        self._catch_up()

    def _catch_up(self) -> None:
        while self._waiting and not self._loading:
            self._waiting.popleft()()
