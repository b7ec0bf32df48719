"""The one way to a project's labels: every page reads and edits through it, and they share one undo history."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from app.jobs import Worker
from app.log import explained
from uavdetect.errors import USER_ERRORS, BadFile
from uavdetect.progress import Progress
from uavdetect.project.catalogue import Picture
from uavdetect.project.edits import Edit, History, Reader, Step, save_edit, trash_picture
from uavdetect.project.folder import ClassList, Project
from uavdetect.project.labelling import Labelling, read_labelling, read_proposals
from uavdetect.project.notes import NOTHING
from uavdetect.project.survey import Mark

REPORT_EVERY = 100  # pictures


class LabelStore(QObject):
    """Reads and saves share one queue, so a picture is never read before its last edit is written."""

    changed = Signal(object)  # the Step that was just made, undone or redone
    marked = Signal(object)  # Mark by picture name, once saved
    overruled = Signal(object)  # a Picture whose file on disk won over an edit
    settled = Signal()  # it is no longer busy
    advanced = Signal(object)  # Progress of a long save, and None at its end
    problem = Signal(str)
    _failed = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project: Project | None = None
        self.classes: list[str] = []  # stored with the next edit, so that their ids are fixed
        self.history = History()
        self.worker = Worker(self, self.problem.emit)
        self.unsaved: dict[str, Edit] = {}  # edits whose save failed, by picture file; only the worker changes it
        self._plans = 0
        self._failed.connect(self._not_saved)

    @property
    def is_busy(self) -> bool:
        """While a step is being worked out, what is on screen may be out of date."""
        return self._plans > 0

    def open(self, project: Project | None) -> None:
        self.project, self.history = project, History()
        self.worker.call(self.unsaved.clear)

    def read(self, picture: Picture) -> Labelling:
        """Runs on the worker's thread."""
        unsaved = self.unsaved.get(picture.file)
        return unsaved.after if unsaved else read_labelling(picture)

    def edit(self, edit: Edit) -> Step:
        self.history.record(step := Step((edit,)))
        self._apply(step)
        return step

    def perform(
        self,
        plan: Callable[[Reader], Iterable[Edit]],
        then: Callable[[Step], object] = lambda _: None,
        joins: Step | None = None,
        classes: tuple[ClassList, ClassList] | None = None,
    ) -> None:
        """Work out a step from the labels as they are saved, and make it."""

        def done(step: Step | None) -> None:
            self._plans -= 1
            if step and history is self.history:
                if step.edits or step.classes:
                    history.record(step, joins)
                    self._apply(step)
                then(step)
            self.settled.emit()

        def failed(error: Exception) -> None:
            self.problem.emit(explained(error))
            done(None)

        history = self.history
        self._plans += 1
        self.worker.call(lambda: Step(tuple(plan(self.read)), classes), done, failed)

    def undo(self) -> Step | None:
        return self._apply(self.history.undo()) if self.history.done and not self.is_busy else None

    def redo(self) -> Step | None:
        return self._apply(self.history.redo()) if self.history.undone and not self.is_busy else None

    def trash(self, pictures: list[Picture], then: Callable[[], object]) -> None:
        def trashed(error: Exception | None) -> None:
            for picture in pictures:
                self.history.forget(picture)
            if error:
                self.problem.emit(explained(error))
            then()

        def work() -> None:
            for picture in pictures:
                trash_picture(picture)
                self.unsaved.pop(picture.file, None)

        self.worker.call(work, trashed, trashed)

    def when_saved(self, then: Callable[[], object]) -> None:
        """For work that reads the label files on another thread, and must see the saves that are queued."""
        self.worker.call(lambda: None, lambda _: then())

    def retry_saves(self) -> None:
        self.worker.call(lambda: self._save(Step(tuple(self.unsaved.values()))), self.marked.emit)

    def flush(self) -> int:
        """Wait for every save, and return the number of pictures whose edits could not be saved."""
        written = threading.Event()
        self.retry_saves()
        self.worker.call(written.set)
        if self.worker.isRunning():
            written.wait()
        return len(self.unsaved)

    def _apply(self, step: Step) -> Step:
        self.worker.call(partial(self._save, step), self.marked.emit)
        self.changed.emit(step)
        if project := self.project:
            self.worker.call(partial(_remember, project, step, self.classes))
        return step

    def _save(self, step: Step) -> dict[str, Mark]:
        marks = {}
        for position, edit in enumerate(step.edits, 1):
            if earlier := self.unsaved.pop(edit.picture.file, None):
                edit = replace(edit, before=earlier.before)
            try:
                save_edit(edit)
            except USER_ERRORS as error:
                self._failed.emit(edit.picture, error)
                if isinstance(error, BadFile):
                    continue
                self.unsaved[edit.picture.file] = edit
            try:
                proposals = read_proposals(edit.picture)
            except USER_ERRORS:
                proposals = NOTHING
            marks[edit.picture.name] = Mark.of(edit.after, proposals)
            if position % REPORT_EVERY == 0:
                self.advanced.emit(Progress("Saving", position, len(step.edits)))
        if len(step.edits) >= REPORT_EVERY:
            self.advanced.emit(None)
        return marks

    def _not_saved(self, picture: Picture, error: Exception) -> None:
        if isinstance(error, BadFile):  # the file on disk wins
            self.history.forget(picture)
            self.problem.emit(explained(error))
            self.overruled.emit(picture)
        else:
            self.problem.emit(f"Not saved: {explained(error)} The edit is kept here; Ctrl+S on Annotate tries again.")


def _remember(project: Project, step: Step, classes: list[str]) -> None:
    project.remember_label_folder()
    if step.classes:
        project.change_classes(*step.classes)
    elif project.is_adopted:
        project.add_classes(classes)
