"""Importing and exporting labels from the File menu."""

from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit

from app.banner import Banner
from app.dialogs import ask_form
from app.drops import LABEL_ENDINGS
from app.jobs import Job
from app.session import Session
from app.widgets import ProgressRow, button, counted, holding, row
from uavdetect.conventions import FORMAT_TITLES
from uavdetect.progress import Problem, Progress, Repaired

CORNER_TITLES = {
    "labelimg": "From 0, as LabelImg and CVAT",
    "devkit": "From 1, as the VOC devkit",
    "supervision": "From 1, as supervision",
}
LABEL_FILTER = f"Labels ({' '.join(f'*{ending}' for ending in LABEL_ENDINGS)});;All files (*)"


class Exchange(ProgressRow):
    """Shows the progress of the one import or export that may run."""

    def __init__(self, session: Session, banner: Banner) -> None:
        super().__init__(lambda: self._job.cancel() if self._job else None)
        self.setContentsMargins(10, 6, 10, 0)
        self._session, self._banner = session, banner
        self._job: Job | None = None
        self._repairs: list[str] = []
        self._outcome = ""

    def ask_import(self) -> None:
        source, corners = QLineEdit(), _choice(CORNER_TITLES)
        source.setPlaceholderText("VOC, YOLO, COCO, CreateML, CSV, MOT or CVAT")

        def browse(folder: bool) -> None:
            if folder:
                chosen = QFileDialog.getExistingDirectory(source, "Choose the folder")
            else:
                chosen = QFileDialog.getOpenFileName(source, "Choose the label file", "", LABEL_FILTER)[0]
            source.setText(chosen or source.text())

        picker = holding(
            row((source, 1), button("Folder…", partial(browse, True)), button("File…", partial(browse, False)))
        )
        note = "The pictures are copied into the project. No label that it has is replaced."
        if (
            ask_form(self.window(), "Import labels", {"From": picker, "Corners count": corners}, "Import", note)
            and source.text()
        ):
            self.import_from(Path(source.text()), corners.currentData())

    def import_from(self, source: Path, corners: Any = "labelimg") -> None:
        from uavdetect.exchange.importing import import_labels

        if not self._session.project:
            self._session.project_wanted.emit(True)
        if project := self._session.project:
            self._start("Importing…", import_labels(project, source, corners=corners))

    def ask_export(self) -> None:
        from uavdetect.exchange.convert import convert

        if not (project := self._session.project):
            self._banner.show_note("Open a project first.")
            return
        kind, corners, dest = _choice(FORMAT_TITLES), _choice(CORNER_TITLES), QLineEdit()

        def suggest() -> None:
            if not dest.isModified():
                dest.setText(str(project.root.with_name(f"{project.root.name}-{kind.currentData()}")))

        def browse() -> None:
            if chosen := QFileDialog.getExistingDirectory(dest, "Choose or make an empty folder"):
                dest.setText(chosen)
                dest.setModified(True)

        kind.currentIndexChanged.connect(suggest)
        suggest()
        fields = {"Format": kind, "To": holding(row((dest, 1), button("Folder…", browse))), "Corners count": corners}
        note = (
            "A new folder gets the labelled pictures too. A name such as boxes.json or boxes.csv gets the labels alone."
        )
        if ask_form(self.window(), "Export labels", fields, "Export", note) and dest.text():
            self._session.store.flush()
            project.remember_label_folder()
            target = project.root.parent / Path(dest.text()).expanduser()
            self._start(
                "Exporting…", convert(project.root, target, kind.currentData(), to_corners=corners.currentData())
            )

    def _start(self, title: str, work: Generator[Any, None, None]) -> None:
        if self._job:
            self._banner.show_note("Wait for the import or export that is running.")
            return
        self._banner.clear()
        self._repairs, self._outcome = [], ""
        self.begin(title)
        self._job = Job(self, work, self._heard, self._banner.show_problem, partial(self._ended, title == "Importing…"))

    def _heard(self, event: Any) -> None:
        if isinstance(event, Progress):
            self.advance(event)
        elif isinstance(event, Problem):
            self._banner.show_problem(event.message)
        elif isinstance(event, Repaired):
            self._repairs.append(event.message)
        else:
            amount = f"{counted(event.pictures, 'picture')} and {counted(event.boxes, 'box', 'boxes')}"
            self._outcome = f"Exported {amount} to {event.path}." if hasattr(event, "path") else f"Imported {amount}."

    def _ended(self, imported: bool) -> None:
        self._job = None
        self.hide()
        self._banner.show_outcome(self._outcome, self._repairs)
        if imported and (project := self._session.project):
            self._session.meet_classes(project.classes)
            self._session.pictures_changed.emit()


def _choice(titles: dict) -> QComboBox:
    box = QComboBox()
    for value, title in titles.items():
        box.addItem(title, value)
    return box
