"""See every box of a class or a track at once, and put the wrong ones right."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QMenu, QMessageBox

from app.annotate.side_lists import CLASS_KEYS, swatch
from app.canvas.player import slider
from app.dialogs import ask_class
from app.jobs import Job
from app.page import Page, add_action, add_separator
from app.review.wall import Wall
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
    row,
    tool,
)
from uavdetect.assist import review
from uavdetect.assist.review import Crop, Item
from uavdetect.boxes import NO_TRACK
from uavdetect.progress import Problem, Progress
from uavdetect.project.edits import Step

PAGE = 2000  # crops on the wall at a time
Group = tuple  # a class; or a class, a clip and a track


class ReviewPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.store = session.store
        self._items: dict[str, list[Item]] = {}  # by picture file, in order
        self._frames: dict[str, tuple[str, int]] = {}  # each of those pictures' clip and frame
        self._groups: dict[Group, list[Item]] = {}
        self._group: Group = ()
        self._first = 0  # of the group's items, the first on the wall
        self._stale = True
        self._job: Job | None = None

        self.relabel = add_action(self, "Relabel…", "Ctrl+E", self._ask_label)
        self.remove = add_action(self, "Remove", ["Del", "Backspace"], self._remove)
        self.open = add_action(self, "Show in Annotate", ["Return", "Enter"], self._open)
        self.trash = add_action(self, "Move the pictures to the trash…", "Ctrl+Shift+D", self._trash)
        self.rename = add_action(self, "Rename or merge the class…", "F2", self._ask_rename)
        add_separator(self)
        self.undo = add_action(self, "Undo", "Ctrl+Z", self.store.undo, "undo")
        self.redo = add_action(self, "Redo", ["Ctrl+Shift+Z", "Ctrl+Y"], self.store.redo, "redo")
        self.back = add_action(self, f"The {PAGE:,} before", "A", partial(self._turn, -1), "chevron-left")
        self.forward = add_action(self, f"The next {PAGE:,}", "D", partial(self._turn, 1), "chevron-right")

        self.wall, self.tree = Wall(), Table(["", ""])
        for position, key in enumerate(CLASS_KEYS):
            add_action(self.wall, f"Class {key}", key, partial(self._relabel_as, position))
        self.wall.doubleClicked.connect(self.open.trigger)
        self.wall.selectionModel().selectionChanged.connect(self._refresh)
        self.wall.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.wall.customContextMenuRequested.connect(
            lambda at: QMenu.exec(self.actions()[:4], self.wall.mapToGlobal(at), None, self)
        )
        self.tree.setRootIsDecorated(True)
        self.tree.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tree.itemClicked.connect(lambda item: self.choose(item.data(0, Qt.ItemDataRole.UserRole)))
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
        below = row((self._keys, 1), *map(action_button, (self.open, self.relabel, self.remove)))
        left = panel(label("Classes and tracks", "heading"), self.tree, action_button(self.rename), width=290)
        self._main = holding(row(left, (column(top, (self.wall, 1), self.progress, below), 1), spacing=10))
        self._no_project = self.no_project_view("Reviewing needs a project with labelled pictures.")
        self._no_boxes = EmptyState(
            "view-grid-outline",
            "No boxes yet",
            "Once you have labelled some pictures, every box is shown here, so that a wrong one stands out.",
            button("Annotate", partial(session.page_wanted.emit, "Annotate"), primary=True),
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
        self._group, self._first = tuple(group), 0
        self._show_wall()

    def _project_opened(self) -> None:
        self.banner.clear()
        self._items, self._group = {}, ()
        self.wall.crops.clear()
        self._regroup()
        self.show_view(self._main if self.session.project else self._no_project)
        self._outdated()

    def _outdated(self) -> None:
        self._stale = True
        if self.isVisible() and (project := self.session.project):
            self.progress.begin("Reading the labels")
            self.store.when_saved(lambda: self._start(review.all_items(project)))

    def _start(self, work: Iterable) -> None:
        if self._job:
            self._job.abandon()
        self._job = Job(self, work, self._heard, self.banner.show_problem, self._ended)  # type: ignore[arg-type]

    def _heard(self, event: Progress | Problem | review.Listed | list[Crop]) -> None:
        if isinstance(event, Progress):
            self.progress.advance(event)
        elif isinstance(event, Problem):
            self.banner.show_problem(event.message)
        elif isinstance(event, review.Listed):
            self._items, self._frames, self._stale = event.items, event.frames, False
            self.session.meet_classes(item.label for items in event.items.values() for item in items)
            self._regroup()
        else:
            self.wall.add_crops(event)

    def _ended(self) -> None:
        self._job = None
        self.progress.hide()
        self._arrange(self._on_page())

    def _follow_step(self, step: Step) -> None:
        if self._stale or not self.isVisible() or any(edit.picture.file not in self._frames for edit in step.edits):
            self._outdated()
            return
        for edit in step.edits:
            self._items[edit.picture.file] = review.items_in(edit.picture, *self._frames[edit.picture.file], edit.after)
        self._regroup()

    def _regroup(self) -> None:
        self._groups = defaultdict(list)
        for items in self._items.values():
            for item in items:
                self._groups[item.label,].append(item)
                self._groups[item.label, item.clip, item.track].append(item)
        classes = [name for name in self.session.classes if (name,) in self._groups]
        if self._group not in self._groups:
            self._group = self._group[:1] if self._group[:1] in self._groups else tuple(classes[:1])
        self.wall.colours = colours = self.session.colours(classes)
        rows = (self.tree.topLevelItem(n) for n in range(self.tree.topLevelItemCount()))
        unfolded, scrolled = (
            {each.text(0) for each in rows if each and each.isExpanded()},
            self.tree.verticalScrollBar().value(),
        )
        self.tree.clear()
        nodes = {(name,): self.tree.add_row(name, len(self._groups[name,])) for name in classes}
        for group, items in self._groups.items():
            if len(group) > 1:
                title = (group[1] or "pictures") + ("" if group[2] == NO_TRACK else f" #{group[2]}")
                nodes[group] = self.tree.add_row(title, len(items), parent=nodes[group[:1]])
        for group, node in nodes.items():
            node.setData(0, Qt.ItemDataRole.UserRole, group)
            if len(group) == 1:
                node.setIcon(0, swatch(colours[group[0]]))
                node.setExpanded(group[0] in unfolded)
        if self._group in nodes:
            self.tree.setCurrentItem(nodes[self._group])
        self.tree.verticalScrollBar().setValue(scrolled)
        self._keys.setText(
            "   ".join(f"{key} {name}" for key, name in zip(CLASS_KEYS, self.session.classes, strict=False))
        )
        if self.session.project and not self._stale:
            self.show_view(self._main if classes else self._no_boxes)
        self._show_wall()

    def _on_page(self) -> list[Item]:
        items = self._groups.get(self._group, [])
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
        if self.odd_first.isChecked() and not self.wall.selectedIndexes():
            items = [cut[n] for n in np.argsort(-oddness, kind="stable")] + [
                i for i in items if i.place not in self.wall.crops
            ]
        elif self.odd_first.isChecked():  # nothing moves under a selection
            places = {item.place: place for place, item in enumerate(self.wall.items)}
            items = sorted(items, key=lambda item: places.get(item.place, -1))
        scrolled = self.wall.verticalScrollBar().value()
        self.wall.show_items(items)
        self.wall.doItemsLayout()
        self.wall.verticalScrollBar().setValue(scrolled)
        self._refresh()

    def _refresh(self) -> None:
        total, shown, chosen = (
            len(self._groups.get(self._group, ())),
            len(self.wall.items),
            len(self.wall.selectedIndexes()),
        )
        span = f"{self._first + 1:,} to {self._first + shown:,} of " if total > PAGE else ""
        parts = (
            f"{span}{counted(total, 'box', 'boxes')}",
            self.wall.odd and f"{len(self.wall.odd):,} odd",
            chosen and f"{chosen:,} selected",
        )
        self.count.setText(
            f"{self._group[0]}: {' · '.join(str(part) for part in parts if part)}" if self._group else ""
        )
        for action in (self.relabel, self.remove, self.open, self.trash):
            action.setEnabled(chosen > 0)
        self.rename.setEnabled(bool(self._group))
        self.back.setEnabled(self._first > 0)
        self.forward.setEnabled(self._first + PAGE < total)
        self.undo.setEnabled(bool(self.store.history.done))
        self.redo.setEnabled(bool(self.store.history.undone))

    def _turn(self, pages: int) -> None:
        self._first = max(0, self._first + pages * PAGE)
        self.wall.scrollToTop()
        self._show_wall()

    def _relabel_as(self, position: int) -> None:
        if position < len(self.session.classes):
            self.store.perform(partial(review.relabel, self.wall.chosen, self.session.classes[position]))

    def _ask_label(self) -> None:
        chosen = self.wall.chosen
        if name := ask_class(
            self, f"Relabel {counted(len(chosen), 'box', 'boxes')}", self.session.classes, chosen[0].label
        ):
            self.store.perform(partial(review.relabel, chosen, name))

    def _remove(self) -> None:
        self.store.perform(partial(review.remove, self.wall.chosen))

    def _open(self) -> None:
        item = self.wall.chosen[0]
        self.session.picture_wanted.emit(item.picture, np.array(item.xyxy))

    def _trash(self) -> None:
        pictures = list(dict.fromkeys(item.picture for item in self.wall.chosen))
        question = f"Move {counted(len(pictures), 'picture')} to the trash, with all their labels?"
        if QMessageBox.question(self, "Move to the trash", question) == QMessageBox.StandardButton.Yes:
            self.store.trash(pictures, self.session.pictures_changed.emit)

    def _ask_rename(self) -> None:
        old, project = self._group[0], self.session.project
        new = ask_class(self, "Rename the class, or choose one to merge it into", self.session.classes, old)
        if project and new and new != old:
            listed = project.class_list
            before = listed._replace(names=tuple(dict.fromkeys([*listed.names, *self.session.classes])))
            pictures = dict.fromkeys(item.picture for item in self._groups[old,])
            self._group = (new,)
            self.store.perform(
                partial(review.rename_class, pictures, old, new), classes=(before, before.renamed(old, new))
            )
