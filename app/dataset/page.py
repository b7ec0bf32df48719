"""What the project holds, how it is split, and what is wrong with it."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QSpinBox

from app.dataset.charts import INPUTS, Charts, Inputs
from app.dataset.clip_table import ClipTable
from app.dataset.problems import Problems
from app.jobs import Job, Worker
from app.log import explained
from app.page import Page, add_action, add_separator
from app.session import Session
from app.tables import Table
from app.theme import swatch
from app.widgets import (
    ElidedLabel,
    action_button,
    column,
    counted,
    holding,
    label,
    panel,
    row,
    tool,
)
from uavdetect.errors import Refusal
from uavdetect.health.inventory import DEFAULT_TEST, DEFAULT_VAL, ClipCounts, Inventory, take_inventory
from uavdetect.health.view import NetworkView, network_view, position_heat, training_inputs
from uavdetect.models.table import DEFAULT_MODEL, MODELS
from uavdetect.progress import Progress
from uavdetect.project.split_lists import SPLITS, Split

DRAWING_MILLISECONDS = 150


class DatasetPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.inventory: Inventory | None = None
        self.view: NetworkView | None = None
        self._job: Job | None = None
        self._stale, self._seed = True, 0
        self._turn = 0  # counts changes, so that counts from before one are not shown
        self._worker = Worker(self, self.banner.show_problem)

        self.divide = add_action(self, "Split new clips", "Ctrl+Shift+S", partial(self._divide, False))
        self.divide.setToolTip(
            "Put the clips that are on no list into train, val and test, balanced by class (Ctrl+Shift+S)"
        )
        add_action(self, "Split train and val again", "Ctrl+Alt+S", partial(self._divide, True))
        self.moves = [
            add_action(self, f"Move the clips to {split}", key, partial(self._move, split))
            for split, key in zip(SPLITS, "123", strict=True)
        ]
        add_separator(self)
        shuffle = add_action(self, "Show other training inputs", "S", self._shuffle, "shuffle-variant")
        again = add_action(self, "Check again", "F5", self._outdated, "refresh")

        self.classes, self.clips, self.problems = Table(["Boxes", *SPLITS]), ClipTable(), Problems(self, again)
        self.classes.setSelectionMode(Table.SelectionMode.NoSelection)
        self.clips.itemSelectionChanged.connect(self._refresh)
        self.clips.itemDoubleClicked.connect(self._open_clip)
        self.model = QComboBox()
        self.model.addItems(list(MODELS))
        self.model.setCurrentText(DEFAULT_MODEL)
        self.model.currentTextChanged.connect(self._look)
        self.shares = [_percent(share) for share in (DEFAULT_VAL, DEFAULT_TEST)]
        self.charts, self.inputs = Charts(), Inputs()
        self.total, self.seen = ElidedLabel("heading"), ElidedLabel("muted")

        moves = [action_button(action, text=split) for action, split in zip(self.moves, SPLITS, strict=True)]
        left = panel(
            self.total,
            (self.classes, 1),
            (self.clips, 3),
            row(label("Move to"), *moves, None),
            row(label("Val"), self.shares[0], label("Test"), self.shares[1], None, action_button(self.divide, True)),
            width=440,
        )
        seeing = row(label("As seen by", "heading"), self.model, (self.seen, 1))
        inputs = row(label("Training inputs", "heading"), None, tool(shuffle))
        right = column((panel(seeing, (self.charts, 1), inputs, self.inputs), 5), (self.problems, 2))
        self._main = holding(row(left, (right, 1), spacing=10))
        self._no_project = self.no_project_view("This page shows what a project's labels hold.")
        self._no_labels = self.no_labels_view(
            "chart-scatter-plot",
            "No labels yet",
            "Once you have labelled some pictures, this page counts them, splits them and checks them.",
        )
        session.project_opened.connect(self._project_opened)
        session.pictures_changed.connect(self._outdated)
        session.store.changed.connect(self._outdated)
        self._project_opened()

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self._outdated()

    def _project_opened(self) -> None:
        self.banner.clear()
        self.show_view(self._main if self.session.project else self._no_project)
        self._outdated()

    def _outdated(self) -> None:
        if self._job:
            self._job.abandon()
        self._turn += 1
        self._job, self.inventory, self._stale = None, None, not self.isVisible()
        self._refresh()
        self.problems.clear("Reading the labels")
        if self.isVisible() and self.session.project:
            self.session.store.when_saved(partial(self._read, self._turn))

    def _read(self, turn: int) -> None:
        if turn == self._turn and (project := self.session.project):
            work = take_inventory(project)
            self._job = Job(self, work, self._heard, self._failed, partial(setattr, self, "_job", None))

    def _failed(self, message: str) -> None:
        self.problems.progress.hide()
        self.banner.show_problem(message, ("Check again", self._outdated))

    def _heard(self, event: Progress | Inventory) -> None:
        if isinstance(event, Progress):
            self.problems.progress.advance(event)
        else:
            self._change(event, lambda: None)

    def _change(self, inventory: Inventory, work: Callable[[], object]) -> None:
        """Do something to the splits, and then count and check again."""

        def count() -> tuple:
            work()
            return inventory.class_counts(), inventory.clip_counts()

        self.problems.clear("Counting")
        self.inventory = None
        self._refresh()
        self._worker.call(count, partial(self._counted, self._turn, inventory), lambda e: self._failed(explained(e)))

    def _counted(self, turn: int, inventory: Inventory, counts: tuple[dict, list[ClipCounts]]) -> None:
        if turn != self._turn:
            return
        self.inventory, (by_class, clips) = inventory, counts
        self.show_view(self._main if inventory.samples or inventory.findings else self._no_labels)
        pictures, colours = sum(each.pictures for each in clips), self.session.colours(by_class)
        self.total.setText(f"{len(inventory.samples):,} of {pictures:,} labelled, in {counted(len(clips), 'clip')}")
        self.classes.clear()
        for name, by_split in by_class.items():
            self.classes.add_row(name, *by_split.values()).setIcon(0, swatch(colours[name]))
        self.clips.show_clips(clips, colours)
        self._refresh()
        self._look()
        # Once the charts are drawn, since both at once would leave the window little time.
        self._worker.call(
            lambda: None, lambda _: QTimer.singleShot(DRAWING_MILLISECONDS, self, partial(self._check, inventory))
        )

    def _check(self, inventory: Inventory) -> None:
        if self.inventory is inventory:
            self.problems.check(inventory)

    def _look(self) -> None:
        def work() -> tuple[NetworkView | None, np.ndarray, list]:
            assert inventory
            view, inputs = network_view(inventory, model), []
            with suppress(Refusal):  # the list of problems names the pictures
                inputs = training_inputs(inventory, view.info, INPUTS, seed) if view else []
            return view, position_heat(inventory.samples), inputs

        inventory, model, seed = self.inventory, self.model.currentText(), self._seed
        if inventory:
            self._worker.call(work, self._looked)

    def _looked(self, result: tuple[NetworkView | None, np.ndarray, list]) -> None:
        self.view = view = result[0]
        colours = self.session.colours(view.info.classes if view else ())
        self.charts.draw(view, result[1], colours)
        self.inputs.show_inputs(result[2], colours)
        if view:
            scale = "Full resolution" if view.info.full_resolution else f"At {view.info.input_size} px"
            lost = f"{counted(view.too_small, 'box', 'boxes')} under {view.smallest:g} px"
            self.seen.setText(f"{scale} · {lost} · mean anchor IoU {view.anchor_iou:.2f}")
            self.seen.tip = f"This model rarely finds a target under {view.smallest:g} px."
        else:
            self.seen.setText("No training picture has a box.")

    def _shuffle(self) -> None:
        self._seed += 1
        self._look()

    def _refresh(self) -> None:
        self.divide.setEnabled(self.inventory is not None)
        for action in self.moves:
            action.setEnabled(self.inventory is not None and bool(self.clips.selectedItems()))

    def _divide(self, again: bool) -> None:
        if inventory := self.inventory:
            val, test = (box.value() / 100 for box in self.shares)
            self._change(inventory, partial(inventory.divide, val, test, again))

    def _move(self, split: Split) -> None:
        if inventory := self.inventory:
            self._change(inventory, partial(inventory.move, self.clips.chosen, split))

    def _open_clip(self) -> None:
        if self.inventory and self.clips.chosen:
            self.session.picture_wanted.emit(self.inventory.clips[self.clips.chosen[0]][0], None)


def _percent(share: float) -> QSpinBox:
    box = QSpinBox(suffix="%", maximum=45)
    box.setValue(round(100 * share))
    return box
