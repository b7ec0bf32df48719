"""The Help menu's two windows: the keys, and what this computer can run."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QDialog, QMenu, QPlainTextEdit, QWidget

from app.children import Outcome, run_command
from app.jobs import Job
from app.tables import Table
from app.widgets import Part, button, column, panel, row


def keys_of(owner: QWidget) -> Iterator[tuple[str, str]]:
    """Each action's keys and what it does, also of the menus within."""
    for action in owner.actions():
        if isinstance(menu := action.menu(), QMenu):
            yield from keys_of(menu)
        elif keys := [key.toString(QKeySequence.SequenceFormat.NativeText) for key in action.shortcuts()]:
            yield " or ".join(keys), action.text().rstrip("…")


def show_keys(window: QWidget, owners: dict[str, QWidget]) -> QDialog:
    tables = []
    for title, owner in owners.items():
        tables.append(table := Table([title, ""], wide=0))
        for keys, text in keys_of(owner):
            table.add_row(text, keys)
    return _shown(window, "Keys", (row(*(panel(table) for table in tables)), 1))


def show_system(window: QWidget) -> QDialog:
    def heard(outcome: Outcome | None) -> None:
        if outcome:
            text.setPlainText("\n".join(outcome.results or outcome.messages))

    text = QPlainTextEdit("Looking…", readOnly=True)
    text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    copy = button("Copy", lambda: QGuiApplication.clipboard().setText(text.toPlainText()))
    dialog = _shown(window, "System", (panel(text), 1), row(None, copy), height=380)
    dialog.finished.connect(Job(window, run_command("doctor"), heard, text.setPlainText).abandon)
    return dialog


def _shown(window: QWidget, title: str, *parts: Part, height: int = 640) -> QDialog:
    dialog = QDialog(window)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(title)
    dialog.setLayout(column(*parts, margin=12))
    dialog.resize(900, height)
    dialog.show()
    return dialog
