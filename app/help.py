"""The Help menu: the keys, what this computer can run, and the desktop icon."""

from collections.abc import Callable, Generator, Iterator, Mapping
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QDialog, QMenu, QPlainTextEdit, QWidget

from app.banner import Banner
from app.children import Outcome, run_command
from app.jobs import Job
from app.page import add_action
from app.tables import Table
from app.widgets import Part, button, column, panel, row


class HelpMenu(QMenu):
    def __init__(self, window: QWidget, banner: Banner, open_page: Callable[[], Mapping[str, QWidget]]) -> None:
        """`open_page` gives that page by its name, if there is one."""
        super().__init__("&Help", window)
        keys = add_action(
            window, "Keys", "F1", lambda: _show_keys(window, {**open_page(), "Everywhere": window}), "keyboard-outline"
        )
        system = add_action(window, "System", "Shift+F1", partial(_show_system, window), "information-outline")
        shortcut = add_action(window, "Add to the menu and the desktop", [], partial(self._make_shortcut, banner))
        self.addActions([keys, system, shortcut])

    def offer_shortcut(self, banner: Banner) -> None:
        offer = "Add it", partial(self._make_shortcut, banner)
        banner.show_note("UAV Detect can have an icon in your menu and on your desktop.", offer)

    def _make_shortcut(self, banner: Banner) -> None:
        def work() -> Generator[str, None, None]:
            from uavdetect.system.shortcut import make_shortcut

            yield f"Added {' and '.join(map(str, make_shortcut()))}."

        Job(self, work(), banner.show_note, banner.show_problem)


def keys_of(owner: QWidget) -> Iterator[tuple[str, str]]:
    """Each action's keys and what it does, also of the menus within."""
    for action in owner.actions():
        if isinstance(menu := action.menu(), QMenu):
            yield from keys_of(menu)
        elif keys := [key.toString(QKeySequence.SequenceFormat.NativeText) for key in action.shortcuts()]:
            yield " or ".join(keys), action.text().rstrip("…")


def _show_keys(window: QWidget, owners: dict[str, QWidget]) -> None:
    tables = []
    for title, owner in owners.items():
        tables.append(table := Table([title, ""], wide=0))
        for keys, text in keys_of(owner):
            table.add_row(text, keys)
    _shown(window, "Keys", (row(*(panel(table) for table in tables)), 1))


def _show_system(window: QWidget) -> None:
    def heard(outcome: Outcome | None) -> None:
        if outcome:
            text.setPlainText("\n".join(outcome.results or outcome.messages))

    text = QPlainTextEdit("Looking…", readOnly=True)
    text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    copy = button("Copy", lambda: QGuiApplication.clipboard().setText(text.toPlainText()))
    dialog = _shown(window, "System", (panel(text), 1), row(None, copy), height=380)
    dialog.finished.connect(Job(window, run_command("doctor"), heard, text.setPlainText).abandon)


def _shown(window: QWidget, title: str, *parts: Part, height: int = 640) -> QDialog:
    dialog = QDialog(window)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(title)
    dialog.setLayout(column(*parts, margin=12))
    dialog.resize(900, height)
    dialog.show()
    return dialog
