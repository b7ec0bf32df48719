"""What the pages share: the open project, its classes and its labels."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from uavdetect.palette import class_colours

if TYPE_CHECKING:
    from app.label_store import LabelStore
    from uavdetect.project.edits import Step
    from uavdetect.project.folder import Project

CLASS_KEYS = "1234567890"
SUGGESTED_CLASSES = ["drone", "bird", "airplane", "helicopter"]


class Session(QObject):
    project_opened = Signal()
    pictures_changed = Signal()
    classes_changed = Signal()
    project_wanted = Signal(bool)  # true for a new one
    page_wanted = Signal(str)
    picture_wanted = Signal(object, object)  # on the Annotate page: a Picture, and a box's corners or None
    import_wanted = Signal(object)  # of this Path
    detection_wanted = Signal(object)  # with this model

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project: Project | None = None
        self.picture_file = ""  # the last one on the Annotate page
        self.classes: list[str] = []  # the project's own, then those met in its label files

    @cached_property
    def store(self) -> "LabelStore":
        from app.label_store import LabelStore

        store = LabelStore(self)
        store.open(self.project)
        store.classes = self.classes
        store.changed.connect(self._follow_step)
        return store

    def open(self, project: "Project", classes: Iterable[str] = ()) -> None:
        self.project, self.classes = project, []
        self.store.open(project)
        self._set_classes([*project.classes, *classes])
        self.project_opened.emit()

    def meet_classes(self, names: Iterable[str]) -> None:
        if new := [name for name in dict.fromkeys(names) if name not in self.classes]:
            self._set_classes([*self.classes, *new])

    def colours(self, more: Iterable[str] = ()) -> dict[str, str]:
        return class_colours([*self.classes, *more])

    def _follow_step(self, step: "Step") -> None:
        if step.classes:
            before, after = step.classes
            since = [name for name in self.classes if name not in before.names]
            self._set_classes([*(name for name in after.names if name not in after.retired), *since])
        labels = [label for edit in step.edits for label in edit.after.boxes.labels]
        # The suggested classes were on screen with their number keys, which must keep their meaning.
        takes_suggestion = not self.classes and any(label in SUGGESTED_CLASSES for label in labels)
        self.meet_classes([*SUGGESTED_CLASSES * takes_suggestion, *labels])

    def _set_classes(self, names: list[str]) -> None:
        self.classes = self.store.classes = list(dict.fromkeys(names))
        self.classes_changed.emit()
