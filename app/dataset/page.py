"""What the project holds, how it is split, and what is wrong with it."""

from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QComboBox, QListWidget, QSpinBox

from app import theme
from app.annotate.side_lists import swatch
from app.dataset.charts import INPUTS, Charts, Inputs
from app.jobs import Job, Worker
from app.page import Page, add_action, add_separator
from app.session import Session
from app.tables import Table
from app.widgets import (
    ElidedLabel,
    EmptyState,
    ProgressRow,
    action_button,
    button,
    column,
    counted,
    holding,
    label,
    panel,
    plain_tip,
    row,
    tool,
)
from uavdetect.errors import Refusal
from uavdetect.health.findings import find_problems
from uavdetect.health.inventory import DEFAULT_TEST, DEFAULT_VAL, ClipCounts, Finding, Inventory, take_inventory
from uavdetect.health.view import NetworkView, network_view, position_heat, training_inputs
from uavdetect.models.table import DEFAULT_MODEL, MODELS
from uavdetect.progress import Progress
from uavdetect.project.split_lists import SPLITS

MAX_LISTED = 2000  # problems


class DatasetPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.inventory: Inventory | None = None
        self.findings: list[Finding] = []
        self.view: NetworkView | None = None
        self._clips: list[ClipCounts] = []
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

        self.classes, self.clips = Table(["Boxes", *SPLITS]), Table(["Clip", "Labelled", "Boxes", "Split"])
        self.problems = QListWidget()
        self.problems.setWordWrap(True)
        self.problems.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.classes.setSelectionMode(Table.SelectionMode.NoSelection)
        self.clips.setSelectionMode(Table.SelectionMode.ExtendedSelection)
        self.clips.itemSelectionChanged.connect(self._refresh)
        self.clips.itemDoubleClicked.connect(self._open_clip)
        self.problems.itemClicked.connect(self._open_problem)
        self.problems.itemActivated.connect(self._open_problem)
        self.model = QComboBox()
        self.model.addItems(list(MODELS))
        self.model.setCurrentText(DEFAULT_MODEL)
        self.model.currentTextChanged.connect(self._look)
        self.shares = [_percent(share) for share in (DEFAULT_VAL, DEFAULT_TEST)]
        self.charts, self.inputs = Charts(), Inputs()
        self.total, self.seen, self.verdict = ElidedLabel("heading"), ElidedLabel("muted"), ElidedLabel("muted")
        self.progress = ProgressRow(None)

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
        checking = row(label("Problems", "heading"), (self.verdict, 1), tool(again))
        right = column(
            (panel(seeing, (self.charts, 1), inputs, self.inputs), 5),
            (panel(checking, self.problems, self.progress), 2),
        )
        self._main = holding(row(left, (right, 1), spacing=10))
        self._no_project = self.no_project_view("This page shows what a project's labels hold.")
        self._no_labels = EmptyState(
            "chart-scatter-plot",
            "No labels yet",
            "Once you have labelled some pictures, this page counts them, splits them and checks them.",
            button("Annotate", partial(session.page_wanted.emit, "Annotate"), primary=True),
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
        if self.isVisible() and (project := self.session.project):
            self.progress.begin("Reading the labels")
            self.session.store.when_saved(lambda: self._start(take_inventory(project)))

    def _start(self, work: Generator[Any, None, None]) -> None:
        if self._job:
            self._job.abandon()
        self.findings = []
        self.problems.clear()
        self.verdict.clear()
        self._job = Job(self, work, self._heard, self.banner.show_problem, self._ended)

    def _heard(self, event: Progress | Inventory | Finding) -> None:
        if isinstance(event, Progress):
            self.progress.advance(event)
        elif isinstance(event, Inventory):
            self._change(event, lambda: None)
        else:
            self.findings.append(event)
            if len(self.findings) <= MAX_LISTED:
                self.problems.addItem(event.message)

    def _ended(self) -> None:
        self._job = None
        if self.inventory:
            self.progress.hide()
            found, listed = (
                len(self.findings),
                f" The first {MAX_LISTED:,} are listed." * (len(self.findings) > MAX_LISTED),
            )
            self.verdict.setText(f"{found:,} found.{listed} Click one to see its picture." if found else "None found.")

    def _change(self, inventory: Inventory, work: Callable[[], object]) -> None:
        """Do something to the splits, and then count and check again."""

        def count() -> tuple:
            work()
            return inventory.class_counts(), inventory.clip_counts()

        if self._job and self.inventory:
            self._job.abandon()
        self.inventory = None
        self._refresh()
        self._worker.call(count, partial(self._counted, self._turn, inventory))

    def _counted(self, turn: int, inventory: Inventory, counts: tuple[dict, list[ClipCounts]]) -> None:
        if turn != self._turn:
            return
        self.inventory, self._clips = inventory, counts[1]
        self.show_view(self._main if inventory.samples or inventory.findings else self._no_labels)
        pictures, colours = sum(each.pictures for each in self._clips), self.session.colours(counts[0])
        self.total.setText(
            f"{len(inventory.samples):,} of {pictures:,} labelled, in {counted(len(self._clips), 'clip')}"
        )
        self.classes.clear()
        for name, by_split in counts[0].items():
            self.classes.add_row(name, *by_split.values()).setIcon(0, swatch(colours[name]))
        chosen, scrolled = self.clips.chosen_rows, self.clips.verticalScrollBar().value()
        self.clips.clear()
        for place, clip in enumerate(self._clips):
            split = " + ".join(clip.splits) + " (auto)" * (bool(clip.splits) and not clip.listed)
            item = self.clips.add_row(clip.name or "pictures", clip.labelled, sum(clip.boxes.values()), split)
            held = ", ".join(f"{count:,} {name}" for name, count in clip.boxes.items())
            item.setToolTip(0, plain_tip(f"{clip.name}\n{counted(clip.pictures, 'picture')}\n{held}".strip()))
            item.setIcon(
                0, swatch(colours[max(clip.boxes, key=clip.boxes.__getitem__)] if clip.boxes else theme.LIGHT.faint)
            )
            item.setSelected(place in chosen)
            if not clip.listed:
                item.setForeground(3, QColor(theme.colours().muted))
        self.clips.doItemsLayout()
        self.clips.verticalScrollBar().setValue(scrolled)
        self._refresh()
        self._look()
        self.progress.begin("Checking")
        self._start(find_problems(inventory))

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
            self.seen.setToolTip(f"This model rarely finds a target under {view.smallest:g} px.")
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

    def _move(self, split: Any) -> None:
        if inventory := self.inventory:
            self._change(
                inventory, partial(inventory.move, [self._clips[n].name for n in self.clips.chosen_rows], split)
            )

    def _open_clip(self) -> None:
        if self.inventory:
            self.session.picture_wanted.emit(
                self.inventory.clips[self._clips[self.clips.currentIndex().row()].name][0], None
            )

    def _open_problem(self) -> None:
        if picture := self.findings[self.problems.currentIndex().row()].picture:
            self.session.picture_wanted.emit(picture, None)


def _percent(share: float) -> QSpinBox:
    box = QSpinBox(suffix="%", maximum=45)
    box.setValue(round(100 * share))
    return box
