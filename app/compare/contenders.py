"""The row of models that are compared. The first is the one that the others are measured against."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from app.choices import ModelChoice
from app.page import Page, add_action
from app.widgets import holding, label, row, tool
from uavdetect.models.info import STARTER
from uavdetect.palette import LINES
from uavdetect.training.run import best_models

LETTERS = "ABCD"
FEWEST = 2


class Contenders(QWidget):
    changed = Signal()

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page, self.count, self._is_users = page, FEWEST, False
        self.choices, self._slots = [ModelChoice(page) for _ in LETTERS], []
        for letter, colour, choice in zip(LETTERS, LINES, self.choices, strict=False):
            tag = label(letter, "tag")
            tag.setStyleSheet(f"background: {colour}")
            choice.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            choice.chosen.connect(self._chosen)
            self._slots.append(holding(row(tag, (choice, 1), spacing=4)))
        self.add = add_action(page, "Add a model", "Ctrl+M", partial(self._resize, 1), "plus")
        self.remove = add_action(page, "Remove the last model", "Ctrl+Shift+M", partial(self._resize, -1), "minus")
        self.setLayout(
            row(*((slot, 1) for slot in self._slots), row(tool(self.add), tool(self.remove), spacing=2), spacing=12)
        )
        self._resize(0)
        page.session.project_opened.connect(self._project_opened)

    @property
    def paths(self) -> list[Path]:
        return [choice.path for choice in self.choices[: self.count]]

    def suggest(self) -> None:
        """Until the user chooses: the newest run against the one before, or against the starter."""
        project, before = self._page.session.project, self.paths
        if self._is_users:
            return
        newest = [*(best_models(project.runs_folder) if project else ()), *[STARTER] * len(LETTERS)]
        for choice, model in zip(self.choices, [newest[1], newest[0], *newest[2:]], strict=False):
            choice.blockSignals(True)
            choice.choose(model)
            choice.blockSignals(False)
        if self.paths != before:
            self.changed.emit()

    def _project_opened(self) -> None:
        self._is_users = False

    def _chosen(self) -> None:
        self._is_users = True
        self.changed.emit()

    def _resize(self, more: int) -> None:
        self.count += more
        for place, slot in enumerate(self._slots):
            slot.setVisible(place < self.count)
        self.add.setEnabled(self.count < len(LETTERS))
        self.remove.setEnabled(self.count > FEWEST)
        self.changed.emit()
