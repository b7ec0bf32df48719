"""See every box of a class or a track at once, and put the wrong ones right."""

from collections import deque
from collections.abc import Generator, Iterator
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox

from app.canvas.slider import slider
from app.jobs import Job
from app.pacing import Slices
from app.page import Page, add_action, add_separator
from app.review.commands import WallCommands
from app.review.tree import GroupTree
from app.review.wall import Wall
from app.session import CLASS_KEYS, Session
from app.widgets import (
    ElidedLabel,
    ProgressRow,
    action_button,
    column,
    counted,
    holding,
    label,
    panel,
    row,
    tool,
)
from uavdetect.assist import review
from uavdetect.assist.review import Crop, Group, Item
from uavdetect.progress import Problem, Progress
from uavdetect.project.edits import Edit, Step

PAGE = 2000  # crops on the wall at a time


class ReviewPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.store = session.store
        self._listed = review.Listed()
        self._unlisted: deque[Edit] = deque()  # the edits that it has yet to take in
        self._listing = Slices(self)
        self._group: Group = ()
        self._first = 0  # of the group's items, the first on the wall
        self._stale = True
        self._job: Job | None = None

        self.wall, self.tree = Wall(), GroupTree()
        self.commands = commands = WallCommands(self, self.wall, self._whole_class)
        commands.renaming.connect(lambda name: setattr(self, "_group", (name,)))
        add_separator(self)
        self.undo = add_action(self, "Undo", "Ctrl+Z", self.store.undo, "undo")
        self.redo = add_action(self, "Redo", ["Ctrl+Shift+Z", "Ctrl+Y"], self.store.redo, "redo")
        self.back = add_action(self, f"The {PAGE:,} before", "A", partial(self._turn, -1), "chevron-left")
        self.forward = add_action(self, f"The next {PAGE:,}", "D", partial(self._turn, 1), "chevron-right")

        self.wall.selectionModel().selectionChanged.connect(self._refresh)
        self.tree.chosen.connect(self.choose)
        self.odd_first = QCheckBox("Odd ones first")
        self.odd_first.setToolTip("Those that look least like the rest of their class")
        self.odd_first.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.odd_first.toggled.connect(self._show_wall)
        contrast = add_action(
            self,
            "Stretch the contrast",
            "C",
            lambda: self.wall.set_enhancing(contrast.isChecked()),
            "contrast-circle",
            True,
        )
        add_action(self, "Odd ones first", "O", self.odd_first.toggle)
        size = slider(192)
        size.setMinimum(48)
        size.setValue(self.wall.side)
        size.setFixedWidth(100)
        size.setToolTip("The size of the crops")
        size.valueChanged.connect(self.wall.set_side)
        self.count, self._keys = ElidedLabel("heading"), ElidedLabel("muted")
        self.progress = ProgressRow(None)
        top = row(
            (self.count, 1),
            tool(self.back),
            tool(self.forward),
            self.odd_first,
            tool(contrast),
            size,
            tool(self.undo),
            tool(self.redo),
        )
        below = row((self._keys, 1), *map(action_button, (commands.open, commands.relabel, commands.remove)))
        left = panel(label("Classes and tracks", "heading"), self.tree, action_button(commands.rename), width=290)
        self._main = holding(row(left, (column(top, (self.wall, 1), self.progress, below), 1), spacing=10))
        self._no_project = self.no_project_view("Reviewing needs a project with labelled pictures.")
        self._no_boxes = self.no_labels_view(
            "view-grid-outline",
            "No boxes yet",
            "Once you have labelled some pictures, every box is shown here, so that a wrong one stands out.",
        )
        session.project_opened.connect(self._project_opened)
        session.pictures_changed.connect(self._outdated)
        self.store.changed.connect(self._follow_step)
        self.store.overruled.connect(self._outdated)
        self._project_opened()

    def showEvent(self, event: QShowEvent) -> None:
        self.wall.setFocus()
        self._outdated()  # another program may have edited the labels

    def choose(self, group: Group) -> None:
        self._group, self._first = group, 0
        self._show_wall()

    def _project_opened(self) -> None:
        self.banner.clear()
        self._listed, self._group = review.Listed(), ()
        self._unlisted.clear()
        self.wall.crops.clear()
        self._regroup()
        self.show_view(self._main if self.session.project else self._no_project)
        self._outdated()

    def _outdated(self) -> None:
        if self._job:
            self._job.abandon()
        self._stale, self._job = True, None
        self._refresh()
        if self.isVisible() and self.session.project:
            self.progress.begin("Reading the labels")
            self.store.when_saved(self._read)

    def _read(self) -> None:
        if self._stale and self.session.project:
            self._start(review.all_items(self.session.project))

    def _start(self, work: Generator) -> None:
        if self._job:
            self._job.abandon()
        self._job = Job(self, work, self._heard, self.banner.show_problem, self._ended)

    def _heard(self, event: Progress | Problem | review.Listed | list[Crop]) -> None:
        if isinstance(event, Progress):
            self.progress.advance(event)
        elif isinstance(event, Problem):
            self.banner.show_problem(event.message)
        elif isinstance(event, review.Listed):
            self._listed, self._stale = event, False
            self._unlisted.clear()
            self.session.meet_classes(group[0] for group in event.groups)
            self._regroup()
        else:
            self.wall.add_crops(event)

    def _ended(self) -> None:
        self._job = None
        self.progress.hide()
        self._arrange(self._on_page())

    def _follow_step(self, step: Step) -> None:
        if self._stale or not self.isVisible():
            self._outdated()
        else:
            self._unlisted += step.edits
            self._listing.start(self._take_in_edits())

    def _take_in_edits(self) -> Iterator[None]:
        while self._unlisted:
            if (edit := self._unlisted.popleft()).picture not in self._listed:
                self._unlisted.clear()
                self._outdated()
                return
            self._listed.put(edit.picture, edit.after.boxes)
            yield
        self._regroup()

    def _whole_class(self) -> list[Item]:
        self._listing.finish()
        return list(self._listed.groups.get(self._group[:1], ()))

    def _regroup(self) -> None:
        groups = self._listed.groups
        classes = [name for name in self.session.classes if (name,) in groups]
        if self._group not in groups:
            self._group = self._group[:1] if self._group[:1] in groups else tuple(classes[:1])
        self.wall.colours = self.session.colours(group[0] for group in groups)
        self.tree.show_groups(groups, self.wall.colours, self._group)
        self._keys.setText(
            "   ".join(f"{key} {name}" for key, name in zip(CLASS_KEYS, self.session.classes, strict=False))
        )
        if self.session.project and not self._stale:
            self.show_view(self._main if classes else self._no_boxes)
        self._show_wall()

    def _on_page(self) -> list[Item]:
        items = self._listed.groups.get(self._group, [])
        self._first = min(self._first, max(0, len(items) - 1) // PAGE * PAGE)
        return items[self._first : self._first + PAGE]

    def _show_wall(self) -> None:
        items = self._on_page()
        self._arrange(items)
        if not self._stale and (missing := [item for item in items if item.place not in self.wall.crops]):
            self.progress.begin("Cutting the crops")
            self._start(review.crops_of(missing))

    def _arrange(self, items: list[Item]) -> None:
        cut = [item for item in items if item.place in self.wall.crops]
        oddness = review.oddness_of([self.wall.crops[item.place] for item in cut])
        self.wall.odd = {item.place for item, odd in zip(cut, oddness, strict=True) if odd > review.ODD}
        if self.odd_first.isChecked() and not self.wall.chosen_count:
            uncut = [item for item in items if item.place not in self.wall.crops]
            items = [cut[n] for n in np.argsort(-oddness, kind="stable")] + uncut
        elif self.odd_first.isChecked():  # nothing moves under a selection
            places = {item.place: place for place, item in enumerate(self.wall.items)}
            items = sorted(items, key=lambda item: places.get(item.place, -1))
        scrolled = self.wall.verticalScrollBar().value()
        self.wall.show_items(items)
        self.wall.doItemsLayout()
        self.wall.verticalScrollBar().setValue(scrolled)
        self._refresh()

    def _refresh(self) -> None:
        total, shown = len(self._listed.groups.get(self._group, ())), len(self.wall.items)
        chosen = self.wall.chosen_count
        span = f"{self._first + 1:,} to {self._first + shown:,} of " if total > PAGE else ""
        parts = (
            f"{span}{counted(total, 'box', 'boxes')}",
            self.wall.odd and f"{len(self.wall.odd):,} odd",
            chosen and f"{chosen:,} selected",
        )
        self.count.setText(
            f"{self._group[0]}: {' · '.join(str(part) for part in parts if part)}" if self._group else ""
        )
        for action in self.commands.on_selection:
            action.setEnabled(chosen > 0)
        self.commands.rename.setEnabled(bool(self._group) and not self._stale)
        self.back.setEnabled(self._first > 0)
        self.forward.setEnabled(self._first + PAGE < total)
        self.undo.setEnabled(bool(self.store.history.done))
        self.redo.setEnabled(bool(self.store.history.undone))

    def _turn(self, pages: int) -> None:
        self._first = max(0, self._first + pages * PAGE)
        self.wall.scrollToTop()
        self._show_wall()
