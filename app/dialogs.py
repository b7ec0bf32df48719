"""Small questions."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QInputDialog, QMessageBox, QWidget

from app.page import MODEL_FILTER, Page
from app.widgets import button, column, label, row
from uavdetect.labels.fields import parse_class_name
from uavdetect.models.info import STARTER
from uavdetect.training.run import best_models

OTHER_MODEL = "A model file…"


def ask_form(parent: QWidget, title: str, fields: Mapping[str, QWidget], verb: str, note: str = "") -> bool:
    """The fields can be read until control returns to the event loop."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setMinimumWidth(560)
    form = QFormLayout()
    for name, field in fields.items():
        title_label = label(name)
        title_label.setMinimumHeight(28)  # level with its field
        form.addRow(title_label, field)
    accept = button(verb, dialog.accept, primary=True)
    buttons = row(None, button("Cancel", dialog.reject), accept)
    dialog.setLayout(column(form, label(note, "muted", wrap=True), buttons, spacing=14, margin=16))
    accept.setDefault(True)
    accepted = bool(dialog.exec())
    dialog.deleteLater()
    return accepted


def ask_class(page: Page, title: str, classes: list[str], shown: str) -> str | None:
    """One of `classes`, or a new name."""
    text, accepted = QInputDialog.getItem(
        page, title, "Class", classes, classes.index(shown) if shown in classes else 0
    )
    return class_name(page, text) if accepted else None


def class_name(page: Page, text: str) -> str | None:
    try:
        return parse_class_name(text)
    except ValueError as error:
        page.banner.show_problem(f"That name cannot be used: {error}.")
        return None


def ask_to_go_on(parent: QWidget, work: str, question: str, stop: Callable[[], object]) -> bool:
    """Before the window closes on work that can outlive it. Returns whether it may close."""
    box = QMessageBox(QMessageBox.Icon.Question, work, question, parent=parent)
    box.setInformativeText(f"{work} goes on with the window closed. A stopped run can be resumed.")
    going_on = box.addButton("Go on", QMessageBox.ButtonRole.AcceptRole)
    stopping = box.addButton("Stop", QMessageBox.ButtonRole.DestructiveRole)
    box.addButton(QMessageBox.StandardButton.Cancel)
    box.exec()
    if box.clickedButton() is stopping:
        stop()
    return box.clickedButton() in (going_on, stopping)


class ModelChoice(QComboBox):
    """The starter, the project's runs, or any model file."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(14)
        self.addItem("Starter model", str(STARTER))
        self.addItem(OTHER_MODEL)
        self.activated.connect(self._chosen)

    @property
    def path(self) -> Path:
        return Path(self.currentData() or STARTER)

    def list_models(self, choose_new: bool = False) -> None:
        project = self._page.session.project
        for model in best_models(project.runs_folder)[::-1] if project else ():
            if self.findData(str(model)) < 0:
                self.insertItem(1, model.parent.name, str(model))
                if choose_new:
                    self.setCurrentIndex(1)

    def showPopup(self) -> None:
        self.list_models()
        super().showPopup()

    def _chosen(self) -> None:
        if self.currentData() is None:
            if path := self._page.ask_file("Choose a model", MODEL_FILTER):
                self.insertItem(1, f"{path.parent.name} / {path.stem}", str(path))
            self.setCurrentIndex(int(path is not None))
