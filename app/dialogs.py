"""Small questions."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QDialog, QFormLayout, QInputDialog, QMessageBox, QWidget

from app.page import Page
from app.widgets import button, column, label, row
from uavdetect.labels.fields import parse_class_name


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
