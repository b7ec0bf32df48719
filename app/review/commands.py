"""Edits to the boxes that are selected on the wall, and to a whole class."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QMenu, QMessageBox

from app.dialogs import ask_class
from app.page import Page, add_action
from app.review.wall import Wall
from app.session import CLASS_KEYS
from app.widgets import counted
from uavdetect.assist import review


class WallCommands(QObject):
    renaming = Signal(str)  # the class on the wall, to this name

    def __init__(self, page: Page, wall: Wall, whole_class: Callable[[], list[review.Item]]) -> None:
        """`whole_class` gives every box of the class that is on the wall."""
        super().__init__(page)
        self._page, self._wall, self._whole_class = page, wall, whole_class
        self._session, self._store = page.session, page.session.store
        self.relabel = add_action(page, "Relabel…", "Ctrl+E", self._ask_label)
        self.remove = add_action(page, "Remove", ["Del", "Backspace"], self._remove)
        self.open = add_action(page, "Show in Annotate", ["Return", "Enter"], self._open)
        trash = add_action(page, "Move the pictures to the trash…", "Ctrl+Shift+D", self._trash)
        self.on_selection = [self.relabel, self.remove, self.open, trash]
        self.rename = add_action(page, "Rename or merge the class…", "F2", self._ask_rename)
        for position, key in enumerate(CLASS_KEYS):
            add_action(wall, f"Class {key}", key, partial(self._relabel_as, position))
        wall.doubleClicked.connect(self.open.trigger)
        wall.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        wall.customContextMenuRequested.connect(
            lambda at: QMenu.exec(self.on_selection, wall.mapToGlobal(at), None, page)
        )

    def _relabel_as(self, position: int) -> None:
        if position < len(self._session.classes):
            self._store.perform(partial(review.relabel, self._wall.chosen, self._session.classes[position]))

    def _ask_label(self) -> None:
        chosen = self._wall.chosen
        title = f"Relabel {counted(len(chosen), 'box', 'boxes')}"
        if name := ask_class(self._page, title, self._session.classes, chosen[0].label):
            self._store.perform(partial(review.relabel, chosen, name))

    def _remove(self) -> None:
        self._store.perform(partial(review.remove, self._wall.chosen))

    def _open(self) -> None:
        item = self._wall.chosen[0]
        self._session.picture_wanted.emit(item.picture, np.array(item.xyxy))

    def _trash(self) -> None:
        pictures = list(dict.fromkeys(item.picture for item in self._wall.chosen))
        question = f"Move {counted(len(pictures), 'picture')} to the trash, with all their labels?"
        if QMessageBox.question(self._page, "Move to the trash", question) == QMessageBox.StandardButton.Yes:
            self._store.trash(pictures, self._session.pictures_changed.emit)

    def _ask_rename(self) -> None:
        session, items = self._session, self._whole_class()
        if not items or not session.project:
            return
        old = items[0].label
        new = ask_class(self._page, "Rename the class, or choose one to merge it into", session.classes, old)
        if new and new != old:
            listed = session.project.class_list
            before = listed._replace(names=tuple(dict.fromkeys([*listed.names, *session.classes])))
            self.renaming.emit(new)
            self._store.perform(
                partial(review.rename_class, items, old, new), classes=(before, before.renamed(old, new))
            )
