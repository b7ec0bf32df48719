"""What the pages share: the open project and its classes."""

from collections.abc import Iterable

from PySide6.QtCore import QObject, Signal

from uavdetect.palette import class_colours
from uavdetect.project.folder import Project


class Session(QObject):
    project_opened = Signal()
    pictures_changed = Signal()
    classes_changed = Signal()
    project_wanted = Signal(bool)  # true for a new one
    page_wanted = Signal(str)
    detection_wanted = Signal(object)  # with this model

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project: Project | None = None
        self.classes: list[str] = []  # the project's own, then those met in its label files

    def open(self, project: Project, classes: Iterable[str] = ()) -> None:
        self.project, self.classes = project, []
        self.meet_classes([*project.classes, *classes])
        self.project_opened.emit()

    def meet_classes(self, names: Iterable[str]) -> None:
        if new := [name for name in dict.fromkeys(names) if name not in self.classes]:
            self.classes = [*self.classes, *new]
            self.classes_changed.emit()

    def colours(self, more: Iterable[str] = ()) -> dict[str, str]:
        return class_colours([*self.classes, *more])
