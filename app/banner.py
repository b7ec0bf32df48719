"""Where a page or the window tells of problems and outcomes."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QPushButton, QSizePolicy

from app import theme
from app.widgets import button, counted, label, row, tool

MAX_PROBLEMS_SHOWN = 4
RECOUNT_MILLISECONDS = 100


class Banner(QFrame):
    """A message in place, with buttons for what to do about it."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.buttons: list[QPushButton] = []
        self._button_row = row()
        self._problems: dict[str, None] = {}  # in order, each once
        self._outcome: tuple[str, tuple] = "", ()
        self._recount = QTimer(self, singleShot=True, interval=RECOUNT_MILLISECONDS)
        self._recount.timeout.connect(self._show_problems)
        dismiss = QAction("Dismiss", self)
        theme.set_icon(dismiss, "close")
        dismiss.triggered.connect(self.clear)
        layout = row((self.text, 1), self._button_row, tool(dismiss))
        layout.setContentsMargins(12, 6, 6, 6)
        self.setLayout(layout)
        self.hide()

    def show_problem(self, message: str, *offers: tuple[str, Callable[[], object]]) -> None:
        """Problems pile up until dismissed, so that one file's does not hide another's."""
        self._problems[message] = None
        if len(self._problems) > MAX_PROBLEMS_SHOWN + 1 and not offers:  # thousands may come at once
            if not self._recount.isActive():
                self._recount.start()
        else:
            self._show_problems(*offers)

    def show_note(self, message: str, *offers: tuple[str, Callable[[], object]]) -> None:
        if not self._problems:
            self._show(message, False, offers)

    def show_outcome(self, message: str, repairs: list[str], *offers: tuple[str, Callable[[], object]]) -> None:
        """How a job ended, above any problems that it had."""
        if repairs:
            message += f" {counted(len(repairs), 'repair')} made on the way."
            offers = (*offers, ("List the repairs", partial(self._list, "Repairs", repairs)))
        if message:
            self._outcome = message, offers
            self._show_problems() if self._problems else self._show(message, False, offers)

    def clear(self) -> None:
        self._outcome = "", ()
        self._problems.clear()
        self._recount.stop()
        self.text.clear()
        self.hide()

    def _show_problems(self, *offers: tuple[str, Callable[[], object]]) -> None:
        lines = list(islice(self._problems, MAX_PROBLEMS_SHOWN))
        if len(self._problems) > len(lines):
            lines.append(f"…and {len(self._problems) - len(lines)} more.")
            offers = (*offers, ("Show all", partial(self._list, "Problems", self._problems)))
        self._show("\n".join([self._outcome[0], *lines]).strip(), True, (*offers, *self._outcome[1]))

    def _list(self, title: str, lines: Iterable[str]) -> None:
        text = QPlainTextEdit("\n".join(lines), self)
        text.setWindowFlag(Qt.WindowType.Dialog)
        text.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        text.setWindowTitle(title)
        text.setReadOnly(True)
        text.resize(800, 400)
        text.show()

    def _show(self, message: str, problem: bool, offers: tuple[tuple[str, Callable[[], object]], ...]) -> None:
        for old in self.buttons:
            old.hide()
            old.deleteLater()
        self.buttons = [button(text, work) for text, work in offers]
        for new in self.buttons:
            self._button_row.addWidget(new)
        self.text.setText(message)
        self.setProperty("problem", problem)
        self.style().polish(self)
        self.show()
