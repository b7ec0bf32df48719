"""Exporting a model from the window. It runs the command, since the window never loads torch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QComboBox

from app.children import Outcome, run_command
from app.dialogs import ask_form
from app.jobs import Job
from app.page import Page, add_action
from app.widgets import ProgressRow
from uavdetect.models.info import model_stem

FORMATS = {"ONNX": ("onnx", ".onnx"), "OpenVINO": ("openvino", ".xml")}
INT8 = "OpenVINO, in INT8 if that is faster and as good on this project"


class Exporting(QObject):
    def __init__(self, page: Page, model: Callable[[], Path]) -> None:
        super().__init__(page)
        self._page, self._model = page, model
        self.job: Job | None = None
        self.action = add_action(page, "Export the model…", "Ctrl+Shift+E", self._ask)
        self.progress = ProgressRow(lambda: self.job.cancel() if self.job else None)

    def _ask(self) -> None:
        page, model, project, choice = self._page, self._model(), self._page.session.project, QComboBox()
        choice.addItems([*FORMATS, *[INT8] * bool(project)])
        note = "The result is checked against the original before it is written."
        if not ask_form(page, "Export the model", {"Format": choice}, "Export…", note):
            return
        to, ending = FORMATS.get(choice.currentText(), FORMATS["OpenVINO"])
        options = [f"--int8={project.root}"] if project and choice.currentText() == INT8 else []
        if path := page.ask_save((project.root if project else Path.home()) / f"{model_stem(model)}{ending}"):
            page.banner.clear()
            self.progress.begin("Exporting, which takes about a minute…")
            self.action.setEnabled(False)
            work = run_command("export", str(model), str(path), f"--to={to}", *options)
            self.job = Job(self, work, partial(self._heard, 1 + len(options)), page.banner.show_problem, self._ended)

    def _heard(self, notes: int, outcome: Outcome | None) -> None:
        if outcome and outcome.failed:
            self._page.banner.show_problem(outcome.messages[-1] if outcome.messages else "The export was stopped.")
        elif outcome:
            files = list(map(Path, outcome.results))
            names = ", ".join(path.name for path in files)
            self._page.banner.show_note(f"Wrote {names} into {files[0].parent}. {' '.join(outcome.messages[-notes:])}")

    def _ended(self) -> None:
        self.job = None
        self.progress.hide()
        self.action.setEnabled(True)
