"""Everything that changes a picture's boxes, by mouse or key."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QPointF, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QInputDialog

from app.annotate.editor import Editor
from app.canvas.box_tool import BoxTool
from app.dialogs import ask_class, class_name
from app.page import Page, add_action, add_menu
from app.session import CLASS_KEYS, SUGGESTED_CLASSES
from uavdetect.assist.speck import CLICK_REACH, box_at
from uavdetect.assist.tracks import accepted, rejected
from uavdetect.boxes import NO_TRACK, Boxes, centres, clip, shifted_within, sides
from uavdetect.pictures import as_grey

ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
DUPLICATE_SHIFT = 2
CLOSE_ZOOM, CLOSE_SHARE = 16.0, 0.25  # "zoom to the target": on the pointer, and a box's share of the view


class BoxCommands(QObject):
    changed = Signal()  # the selection, the mode or the current class
    keyframed = Signal(int, object)  # a track was corrected, by this Step
    said = Signal(str)

    def __init__(self, page: Page, editor: Editor, tool: BoxTool) -> None:
        super().__init__(page)
        self.page, self.editor, self.tool = page, editor, tool
        self._class = SUGGESTED_CLASSES[0]
        self.awaited: tuple[set[str], int, str] | None = None  # a new box in one of these files continues this track
        self.menu = menu = add_menu(page, "Box")
        # A drag may end just as a background step is being made, and must not be lost to it.
        tool.drawn.connect(lambda xyxy: editor.when_ready(partial(self._add, xyxy)))
        tool.clicked.connect(lambda point: editor.when_ready(partial(self._box_speck, point)))
        tool.reshaped.connect(lambda row, xyxy: editor.when_ready(partial(self._dragged, self.boxes[[row]], xyxy)))
        tool.picked.connect(self.select)

        self.draw = add_action(menu, "Draw", "W", self._start_drawing, "vector-square-plus", checkable=True)
        self.draw.setToolTip("Drag a box, or click a speck to have it boxed (W)")
        add_action(menu, "Cancel drawing", "Esc", self._escape)
        self.rename = self._on_box("Rename…", "Ctrl+E", self._ask_name, "rename-box-outline")
        self.duplicate = self._on_box("Duplicate", "Ctrl+D", self._duplicate, "content-duplicate")
        self.difficult = self._on_box("Difficult", "X", self._toggle_difficult, "help-box-outline", checkable=True)
        self.delete = add_action(
            menu, "Delete the box", ["Del", "Backspace"], editor.deferring(self._delete), "delete-outline"
        )
        add_action(menu, "Select the next box", "S", editor.deferring(self._select_next))
        self.close_up = add_action(
            tool.view,
            "Zoom to the target, or back",
            "Z",
            editor.deferring(self._zoom_to_target),
            "crosshairs-gps",
        )
        # Keys that come in families stay out of the menu.
        for key, shift in ARROWS.items():
            add_action(tool.view, f"Move {key}", key, self._for_selected(partial(self._nudge, shift)))
            add_action(tool.view, f"Resize {key}", f"Shift+{key}", self._for_selected(partial(self._stretch, shift)))
        for position, key in enumerate(CLASS_KEYS):
            add_action(tool.view, f"Class {key}", key, editor.deferring(partial(self.choose_class, position)))
        self.add_class = add_action(menu, "Add a class…", "Ctrl+Shift+N", self._ask_new_class, "plus")

    @property
    def boxes(self) -> Boxes:
        return self.editor.current.boxes if self.editor.current else Boxes.of()

    @property
    def proposals(self) -> Boxes:
        return self.editor.current.proposals if self.editor.current else Boxes.of()

    @property
    def classes(self) -> list[str]:
        return self.page.session.classes or SUGGESTED_CLASSES

    @property
    def current_class(self) -> str:
        return self._class if self._class in self.classes else self.classes[0]

    def select(self, row: int | None) -> None:
        self.tool.row = row if row is not None and 0 <= row < len(self.boxes) + len(self.proposals) else None
        self.changed.emit()

    def choose_class(self, position: int) -> None:
        """The class for new boxes, and for the selected one."""
        if position < len(self.classes):
            self._use_class(self.classes[position])

    def take_boxes(self, same_clip: bool, others: Boxes) -> None:
        """Add another picture's boxes to those that are here, less any that are here already."""
        if not self.editor.current:
            return
        others, own = others.clipped(self.editor.current.size), self.boxes
        known = ((others.xyxy[:, None] == own.xyxy).all(axis=2) & (others.labels[:, None] == own.labels)).any(axis=1)
        tracks = np.where(same_clip & ~np.isin(others.tracks, own.tracks), others.tracks, NO_TRACK)
        others = others.changed(slice(None), tracks=tracks, makers="person")
        if not known.all():
            self.page.session.meet_classes(others.labels)
            self.editor.set_boxes(Boxes.join([own, others[~known]]))
            self.select(len(own))

    def _on_box(
        self, text: str, keys: str | Sequence[str], work: Callable[[int], object], icon: str, checkable: bool = False
    ) -> QAction:
        return add_action(self.menu, text, keys, self._for_selected(work), icon, checkable)

    def _for_selected(self, work: Callable[[int], object]) -> Callable[[], None]:
        def run() -> None:
            if self.tool.selected is not None and self.editor.editable:
                self.tool.abort_drag()
                work(self.tool.selected)

        return self.editor.deferring(run)

    def _start_drawing(self) -> None:
        self.tool.hidden = False
        self._set_drawing(True)

    def _set_drawing(self, drawing: bool) -> None:
        self.tool.set_drawing(drawing)
        self.draw.setChecked(drawing)
        self.select(None)

    def _escape(self) -> None:
        self.awaited = None
        self._set_drawing(False)

    def _add(self, xyxy: np.ndarray) -> None:
        self.page.session.meet_classes(self.classes)
        self._set_drawing(False)
        if not (current := self.editor.current):
            return
        files, track, name = self.awaited or (set(), NO_TRACK, "")
        if current.picture.file not in files or track in current.boxes.tracks:
            track, name = NO_TRACK, self.current_class
        self.awaited = None
        step = self.editor.set_boxes(Boxes.join([self.boxes, Boxes.of(xyxy, name, tracks=track)]))
        self.select(len(self.boxes) - 1)
        if step and track != NO_TRACK:
            self.keyframed.emit(track, step)

    def _box_speck(self, point: np.ndarray) -> None:
        assert self.editor.current
        reach = min(max(CLICK_REACH / self.tool.view.zoom, 3), 3 * CLICK_REACH)
        xyxy = box_at(as_grey(self.editor.current.bgr), point, reach)
        if xyxy is None:
            self.said.emit("Nothing stands out there. Drag a box round it instead.")
        else:
            self._add(xyxy)

    def _dragged(self, box: Boxes, xyxy: np.ndarray) -> None:
        same_track = (self.boxes.tracks == box.tracks) & (box.tracks != NO_TRACK)
        for row in np.flatnonzero((self.boxes.xyxy == box.xyxy).all(axis=1) | same_track).tolist():
            if row == self.tool.selected or same_track[row]:
                self._reshape(row, xyxy)
                return

    def _reshape(self, row: int, xyxy: np.ndarray) -> None:
        track = int(self.boxes.tracks[row])
        step = self.editor.set_boxes(self.boxes.changed(row, xyxy=xyxy, makers="person"))
        if step and track != NO_TRACK:
            self.keyframed.emit(track, step)

    def _use_class(self, name: str) -> None:
        self._class = name
        if self.tool.selected is not None:
            self.editor.set_boxes(self.boxes.changed(self.tool.selected, labels=name))
        elif (row := self.tool.selected_proposal) is not None and self.editor.current:
            self.editor.change(accepted(self.editor.current.labelling, self.proposals[[row]].changed(0, labels=name)))
            self.tool.row = len(self.boxes) - 1
        self.changed.emit()

    def _ask_name(self, row: int) -> None:
        if name := ask_class(self.page, "Rename the box", self.classes, self.boxes.labels[row]):
            self._keep_class(name)
            self._use_class(name)

    def _ask_new_class(self) -> None:
        text, confirmed = QInputDialog.getText(self.page, "Add a class", "Name")
        if confirmed and (name := class_name(self.page, text)):
            self._keep_class(name)
            self._class = name
            self.changed.emit()

    def _keep_class(self, name: str) -> None:
        session = self.page.session
        if name not in session.classes and session.project:
            session.meet_classes([*self.classes, name])
            self.editor.worker.call(partial(session.project.add_classes, session.classes))

    def _duplicate(self, row: int) -> None:
        assert self.editor.current
        copy, size = self.boxes[[row]].changed(0, tracks=NO_TRACK, makers="person"), self.editor.current.size
        shift = np.where(copy.xyxy[0, 2:] + DUPLICATE_SHIFT <= size, DUPLICATE_SHIFT, -DUPLICATE_SHIFT)
        self.editor.set_boxes(Boxes.join([self.boxes, copy.changed(0, xyxy=shifted_within(copy.xyxy[0], shift, size))]))
        self.select(len(self.boxes) - 1)

    def _toggle_difficult(self, row: int) -> None:
        self.editor.set_boxes(self.boxes.changed(row, difficult=not self.boxes.difficult[row]))

    def _delete(self) -> None:
        current, row, chosen = self.editor.current, self.tool.selected, self.tool.chosen
        if not current or not chosen or not self.editor.editable:
            return
        self.tool.abort_drag()
        self.select(None)
        if row is None:
            self.editor.change(rejected(current.labelling, chosen))
            return
        after = current.labelling.with_boxes(self.boxes.without(row))
        if chosen.tracks[0] != NO_TRACK:
            self.awaited = {current.picture.file}, int(chosen.tracks[0]), chosen.labels[0]
        # A box that the follower or a model could bring back is remembered as dismissed.
        self.editor.change(
            after.dismissing(chosen) if chosen.tracks[0] != NO_TRACK or len(current.all_proposals) else after
        )

    def _nudge(self, shift: tuple[int, int], row: int) -> None:
        assert self.editor.current
        self._reshape(row, shifted_within(self.boxes.xyxy[row], shift, self.editor.current.size))

    def _stretch(self, shift: tuple[int, int], row: int) -> None:
        assert self.editor.current
        xyxy = clip(self.boxes.xyxy[row] + (0, 0, *shift), self.editor.current.size)
        if (sides(xyxy) >= 1).all():
            self._reshape(row, xyxy)

    def _select_next(self) -> None:
        if count := len(self.boxes) + len(self.proposals):
            self.select(0 if self.tool.row is None else (self.tool.row + 1) % count)

    def _zoom_to_target(self) -> None:
        view = self.tool.view
        if not view.is_fitted:
            view.fit()
        elif (chosen := self.tool.chosen) is None:
            view.zoom_to(CLOSE_ZOOM)
        else:
            xyxy = chosen.xyxy[0]
            zoom = CLOSE_SHARE * min(view.width(), view.height()) / max(sides(xyxy).max(), 1)
            view.look_at(QPointF(*centres(xyxy)), max(zoom, view.zoom))
