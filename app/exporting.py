"""Exporting a model from the window. It runs the command, since the window never loads torch."""

import subprocess
import tempfile
from collections.abc import Callable, Generator
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QComboBox

from app.dialogs import ask_form
from app.jobs import Job
from app.page import Page, add_action
from app.widgets import ProgressRow
from uavdetect.errors import Refusal
from uavdetect.processes import start_module

FORMATS = {"ONNX": ("onnx", ".onnx"), "OpenVINO": ("openvino", ".xml")}
INT8 = "OpenVINO, in INT8 if that is faster and as good on this project"
POLL_SECONDS = 0.1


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
        name = model.parent.name if model.stem in ("best", "last") else model.stem
        if path := page.ask_save((project.root if project else Path.home()) / f"{name}{ending}"):
            page.banner.clear()
            self.progress.begin("Exporting, which takes about a minute…")
            self.action.setEnabled(False)
            work = _export([str(model), str(path), f"--to={to}", *options])
            self.job = Job(self, work, self._heard, page.banner.show_problem, self._ended)

    def _heard(self, outcome: str) -> None:
        if outcome:
            self._page.banner.show_note(outcome)

    def _ended(self) -> None:
        self.job = None
        self.progress.hide()
        self.action.setEnabled(True)


def _export(arguments: list[str]) -> Generator[str, None, None]:
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as said:
        child = start_module("uavdetect", ["export", *arguments], stdout=subprocess.PIPE, stderr=said, encoding="utf-8")
        try:
            while True:
                try:
                    files = [Path(line) for line in child.communicate(timeout=POLL_SECONDS)[0].splitlines()]
                    break
                except subprocess.TimeoutExpired:
                    yield ""
        finally:
            child.kill()
            child.wait()
        said.seek(0)
        lines = said.read().splitlines() or ["The export ended without a word."]
    if child.returncode:
        raise Refusal(lines[-1])
    notes = lines[-2:] if arguments[-1].startswith("--int8") else lines[-1:]
    yield f"Wrote {', '.join(path.name for path in files)} into {files[0].parent}. {' '.join(notes)}"
