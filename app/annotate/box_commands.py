"""Everything that changes a picture's boxes, by mouse or key."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QPointF, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QInputDialog

from app.annotate.editor import Editor
from app.annotate.side_lists import CLASS_KEYS
from app.canvas.box_tool import BoxTool
from app.page import Page, add_action, add_separator
from uavdetect.boxes import Boxes, centres, clip, shifted_within, sides
from uavdetect.labels.fields import parse_class_name

SUGGESTED_CLASSES = ["drone", "bird", "airplane", "helicopter"]
ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
DUPLICATE_SHIFT = 2
CLOSE_ZOOM, CLOSE_SHARE = 16.0, 0.25  # "zoom to the target": on the pointer, and a box's share of the view


class BoxCommands(QObject):
    changed = Signal()  # the selection, the mode or the current class

    def __init__(self, page: Page, editor: Editor, tool: BoxTool) -> None:
        super().__init__(page)
        self.page, self.editor, self.tool = page, editor, tool
        self._class = SUGGESTED_CLASSES[0]
        tool.drawn.connect(self._add)
        tool.reshaped.connect(lambda row, xyxy: editor.set_boxes(self.boxes.changed(row, xyxy=xyxy)))
        tool.picked.connect(self.select)

        self.draw = add_action(page, "Draw a box", "W", self._start_drawing, "vector-square-plus", checkable=True)
        add_action(page, "Cancel drawing", "Esc", self._escape)
        self.rename = self._on_box("Rename…", "Ctrl+E", self._ask_name, "rename-box-outline")
        self.duplicate = self._on_box("Duplicate", "Ctrl+D", self._duplicate, "content-duplicate")
        self.difficult = self._on_box("Difficult", "X", self._toggle_difficult, "help-box-outline", checkable=True)
        self.delete = self._on_box("Delete the box", ["Del", "Backspace"], self._delete, "delete-outline")
        add_action(page, "Select the next box", "S", partial(editor.when_ready, self._select_next))
        self.close_up = add_action(
            page, "Zoom to the target, or back", "Z", partial(editor.when_ready, self._zoom_to_target), "crosshairs-gps"
        )
        # Keys that come in families stay out of the menu.
        for key, shift in ARROWS.items():
            add_action(tool.view, f"Move {key}", key, self._for_selected(partial(self._nudge, shift)))
            add_action(tool.view, f"Resize {key}", f"Shift+{key}", self._for_selected(partial(self._stretch, shift)))
        for position, key in enumerate(CLASS_KEYS):
            add_action(tool.view, f"Class {key}", key, partial(editor.when_ready, partial(self.choose_class, position)))
        self.add_class = add_action(page, "Add a class…", "Ctrl+Shift+N", self._ask_new_class, "plus")
        add_separator(page)

    @property
    def boxes(self) -> Boxes:
        return self.editor.current.boxes if self.editor.current else Boxes.of()

    @property
    def classes(self) -> list[str]:
        return self.page.session.classes or SUGGESTED_CLASSES

    @property
    def current_class(self) -> str:
        return self._class if self._class in self.classes else self.classes[0]

    def select(self, row: int | None) -> None:
        self.tool.selected = row if row is not None and 0 <= row < len(self.boxes) else None
        self.changed.emit()

    def choose_class(self, position: int) -> None:
        """The class for new boxes, and for the selected one."""
        if position < len(self.classes):
            self._use_class(self.classes[position])

    def take_boxes(self, others: Boxes) -> None:
        """Add another picture's boxes to those that are here, less any that are here already."""
        if not self.editor.current:
            return
        others, own = others.clipped(self.editor.current.size), self.boxes
        known = ((others.xyxy[:, None] == own.xyxy).all(axis=2) & (others.labels[:, None] == own.labels)).any(axis=1)
        if not known.all():
            self.page.session.meet_classes(others.labels)
            self.editor.set_boxes(Boxes.join([own, others[~known]]))
            self.select(len(own))

    def _on_box(
        self, text: str, keys: str | Sequence[str], work: Callable[[int], object], icon: str, checkable: bool = False
    ) -> QAction:
        return add_action(self.page, text, keys, self._for_selected(work), icon, checkable)

    def _for_selected(self, work: Callable[[int], object]) -> Callable[[], None]:
        def run() -> None:
            if self.tool.selected is not None and self.editor.editable:
                self.tool.abort_drag()
                work(self.tool.selected)

        return partial(self.editor.when_ready, run)

    def _start_drawing(self) -> None:
        self.tool.hidden = False
        self._set_drawing(True)

    def _set_drawing(self, drawing: bool) -> None:
        self.tool.set_drawing(drawing)
        self.draw.setChecked(drawing)
        self.select(None)

    def _escape(self) -> None:
        self._set_drawing(False)

    def _add(self, xyxy: np.ndarray) -> None:
        self.page.session.meet_classes(self.classes)
        self._set_drawing(False)
        self.editor.set_boxes(Boxes.join([self.boxes, Boxes.of(xyxy, self.current_class)]))
        self.select(len(self.boxes) - 1)

    def _use_class(self, name: str) -> None:
        self._class = name
        if self.tool.selected is not None:
            self.editor.set_boxes(self.boxes.changed(self.tool.selected, labels=name))
        self.changed.emit()

    def _ask_name(self, row: int) -> None:
        shown = self.classes.index(self.boxes.labels[row])
        text, accepted = QInputDialog.getItem(self.page, "Rename the box", "Class", self.classes, shown)
        if accepted and (name := self._new_class(text)):
            self._use_class(name)

    def _ask_new_class(self) -> None:
        text, accepted = QInputDialog.getText(self.page, "Add a class", "Name")
        if accepted and (name := self._new_class(text)):
            self._class = name
            self.changed.emit()

    def _new_class(self, text: str) -> str | None:
        session = self.page.session
        try:
            name = parse_class_name(text)
        except ValueError as error:
            self.page.banner.show_problem(f"That name cannot be used: {error}.")
            return None
        if name not in session.classes and session.project:
            session.meet_classes([*self.classes, name])
            self.editor.worker.call(partial(session.project.add_classes, session.classes))
        return name

    def _duplicate(self, row: int) -> None:
        assert self.editor.current
        copy, size = self.boxes[[row]], self.editor.current.size
        shift = np.where(copy.xyxy[0, 2:] + DUPLICATE_SHIFT <= size, DUPLICATE_SHIFT, -DUPLICATE_SHIFT)
        self.editor.set_boxes(Boxes.join([self.boxes, copy.changed(0, xyxy=shifted_within(copy.xyxy[0], shift, size))]))
        self.select(len(self.boxes) - 1)

    def _toggle_difficult(self, row: int) -> None:
        self.editor.set_boxes(self.boxes.changed(row, difficult=not self.boxes.difficult[row]))

    def _delete(self, row: int) -> None:
        self.select(None)
        self.editor.set_boxes(self.boxes.without(row))

    def _nudge(self, shift: tuple[int, int], row: int) -> None:
        assert self.editor.current
        xyxy = shifted_within(self.boxes.xyxy[row], shift, self.editor.current.size)
        self.editor.set_boxes(self.boxes.changed(row, xyxy=xyxy))

    def _stretch(self, shift: tuple[int, int], row: int) -> None:
        assert self.editor.current
        xyxy = clip(self.boxes.xyxy[row] + (0, 0, *shift), self.editor.current.size)
        if (sides(xyxy) >= 1).all():
            self.editor.set_boxes(self.boxes.changed(row, xyxy=xyxy))

    def _select_next(self) -> None:
        if len(self.boxes):
            self.select(0 if self.tool.selected is None else (self.tool.selected + 1) % len(self.boxes))

    def _zoom_to_target(self) -> None:
        view = self.tool.view
        if not view.is_fitted:
            view.fit()
        elif self.tool.selected is None:
            view.zoom_to(CLOSE_ZOOM)
        else:
            xyxy = self.boxes.xyxy[self.tool.selected]
            zoom = CLOSE_SHARE * min(view.width(), view.height()) / max(sides(xyxy).max(), 1)
            view.look_at(QPointF(*centres(xyxy)), max(zoom, view.zoom))
