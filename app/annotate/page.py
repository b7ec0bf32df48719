"""Box the targets, picture by picture or a whole pass at once."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QShowEvent
from PySide6.QtWidgets import QMenu

from app.annotate.box_commands import BoxCommands
from app.annotate.browser import Browser
from app.annotate.close_up import CloseUp
from app.annotate.editor import Editor, Loaded
from app.annotate.file_list import FileList
from app.annotate.picture_commands import PictureCommands
from app.annotate.proposal_commands import ProposalCommands
from app.annotate.side_lists import BoxList, ClassList
from app.annotate.timeline import Timeline
from app.annotate.track_commands import TrackCommands
from app.banner import Banner
from app.canvas.box_tool import BoxTool
from app.canvas.view import FrameView
from app.canvas.zoom_actions import zoom_controls
from app.page import Page, add_action, add_menu, add_separator
from app.session import Session
from app.widgets import ElidedLabel, EmptyState, action_button, button, column, holding, label, panel, row, tool
from uavdetect.boxes import NO_TRACK, centres
from uavdetect.project.catalogue import Picture

HINT = "W draw, or click a speck · F follow it · A / D previous, next · 1–9 class · Z zoom · Space verify"


class AnnotatePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = FrameView()
        self.tool = BoxTool(self.view)
        self.editor = Editor(self, session, lambda: self.view.room)
        self.files, self.class_list, self.box_list = FileList(), ClassList(), BoxList()
        self.browser = Browser(self, self.editor, self.files)
        self.commands = BoxCommands(self, self.editor, self.tool)
        self.tracks = TrackCommands(self.commands, self.browser.place_of)
        self.proposals = ProposalCommands(self.commands, self.browser.place_of, lambda: self.browser.sequences)
        self.picture_commands = PictureCommands(self.commands, self.browser)
        self.timeline, self.close_up = Timeline(self.files.mark), CloseUp()
        self.damage = Banner()  # belongs to the picture on screen, and goes with it
        self._watched: tuple[str, int, np.ndarray] | None = None  # the last selected box: clip, track, centre
        self._wanted_box: np.ndarray | None = None
        self._build()

        self.editor.picture_changed.connect(self._show_picture)
        self.editor.labels_changed.connect(self._show_labels)
        self.commands.changed.connect(self._show_labels)
        self.browser.leaving.connect(self._leave_picture)
        self.browser.listed.connect(self._listed)
        self.browser.foreign_labels_found.connect(self._offer_import)
        for source in (self.commands, self.tracks, self.proposals, self.picture_commands):
            source.said.connect(self.message.setText)
        self.tracks.stopped.connect(self._show_unsure)
        self.proposals.proposed.connect(self.browser.survey_again)
        self.files.marks_changed.connect(self.timeline.marks_changed)
        self.timeline.chosen.connect(self.browser.go_to_picture)
        self.tool.pointed.connect(self._follow_pointer)
        self.class_list.pressed.connect(lambda index: self.commands.choose_class(index.row()))
        self.box_list.pressed.connect(lambda index: self.commands.select(index.row()))
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.view.customContextMenuRequested.connect(self._show_context_menu)
        session.classes_changed.connect(self._show_labels)
        session.project_opened.connect(self._project_opened)
        self._project_opened()

    def show_box(self, picture: Picture, xyxy: np.ndarray | None) -> None:
        self._wanted_box = xyxy
        self.browser.go_to_picture(picture)

    def showEvent(self, event: QShowEvent) -> None:
        self.view.setFocus()
        self._show_labels()

    def _build(self) -> None:
        commands, picture = self.commands, self.picture_commands
        seeing = add_menu(self, "View")
        add_separator(self)
        self._undo = add_action(self, "Undo", "Ctrl+Z", self.editor.deferring(self.editor.undo), "undo")
        self._redo = add_action(
            self, "Redo", ["Ctrl+Shift+Z", "Ctrl+Y"], self.editor.deferring(self.editor.redo), "redo"
        )
        self.centred = add_action(
            seeing, "Keep the target centred", "C", self._centre, "image-filter-center-focus", checkable=True
        )
        seeing.addAction(commands.close_up)
        add_action(seeing, "Hide the boxes", "Ctrl+H", partial(self._hide_boxes, True))
        add_action(seeing, "Show the boxes", "Ctrl+A", partial(self._hide_boxes, False))
        zoom = zoom_controls(seeing, self.view)

        self._box_actions = [commands.rename, commands.duplicate, commands.difficult, commands.delete]
        self._name, self._state, self.message = (
            ElidedLabel("heading", is_name=True),
            ElidedLabel("muted"),
            ElidedLabel("muted"),
        )
        self._state.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        worded = (tool(action, True) for action in (commands.draw, self.tracks.follow, self.proposals.propose))
        tools = *worded, *map(tool, [commands.delete, self._undo, self._redo]), label(" "), *map(tool, picture.steps)
        top = row(*tools, (self._name, 1), (self._state, 1), label(" "), tool(picture.verify, True), spacing=2)
        verdicts = [action_button(action) for action in self.proposals.verdicts]
        for each in verdicts:
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            each.setObjectName("compact")
        self._verdicts = holding(row(*verdicts, spacing=4))
        below = row((self.message, 1), self._verdicts, tool(self.centred), tool(commands.close_up), zoom, spacing=4)
        progress = self.tracks.progress, self.proposals.progress
        middle = column(top, self.damage, (self.view, 1), self.timeline, below, spacing=4)
        side = panel(
            self.close_up,
            *progress,
            row(label("Classes", "heading"), None, tool(commands.add_class)),
            (self.class_list, 4),
            label("Boxes", "heading"),
            (self.box_list, 3),
            (self.files, 5),
            width=280,
        )
        for bar in progress:
            bar.make_narrow()
        self._main = holding(row((middle, 1), side, spacing=10))
        self._no_project = self.no_project_view("Open a project, or any folder of pictures that LabelImg can open.")
        self._no_pictures = EmptyState(
            "image-multiple-outline",
            "No pictures yet",
            "Extract frames from your videos, and box the drones in them here.",
            button("Add footage", partial(self.session.page_wanted.emit, "Footage"), primary=True),
        )

    def _project_opened(self) -> None:
        self.banner.clear()
        self.message.setText(HINT)
        self.tracks.cancel()
        self.proposals.cancel()
        self.browser.reset()
        self.view.fit()
        self.show_view(self._main if self.session.project else self._no_project)

    def _listed(self) -> None:
        self.show_view(self._main if self.files.pictures else self._no_pictures)
        self._show_labels()

    def _offer_import(self, folder: Path) -> None:
        def start() -> None:
            self.banner.clear()
            self.session.import_wanted.emit(folder)

        self.banner.show_note("This folder seems to hold labels in another format.", ("Import them", start))

    def _leave_picture(self) -> None:
        self.tool.abort_drag()
        self.tool.editable = False

    def _show_unsure(self, picture: Picture) -> None:
        self.browser.go_to_picture(picture)
        self.editor.when_ready(self.commands.draw.trigger)

    def _show_picture(self) -> None:
        current = self.editor.current
        self.damage.clear()
        if current and current.problem:
            self.damage.show_problem(f"{current.problem} It is left as it is, so this picture cannot be edited.")
        elif current and current.annotation and current.annotation.repairs:
            self.damage.show_note(f"In this picture's label file, {'; '.join(current.annotation.repairs)}.")
        self.view.show_image(current.image if current else QImage(), prepared=current.prepared if current else None)
        self._name.setText(f" {current.picture.name}" if current else "")
        self.tool.pointer = None
        self.commands.select(self._same_target(current) if current else None)
        if self.centred.isChecked():
            self._centre()

    def _same_target(self, current: Loaded) -> int | None:
        """The row of the box that was asked for, or of the one that was selected in the picture before."""
        xyxy, wanted = np.concatenate([current.boxes.xyxy, current.proposals.xyxy]), self._wanted_box
        self._wanted_box = None
        if not len(xyxy):
            return None
        if wanted is not None:
            return int(np.abs(xyxy - wanted).sum(axis=1).argmin())
        clip, track, centre = self._watched or ("", NO_TRACK, np.divide(current.size, 2))
        if track != NO_TRACK and clip == self._clip_of(current) and track in current.boxes.tracks:
            return int((current.boxes.tracks == track).argmax())
        return int(np.abs(centres(xyxy) - centre).sum(axis=1).argmin()) if self.centred.isChecked() else None

    def _clip_of(self, current: Loaded) -> str:
        place = self.browser.place_of(current.picture)
        return place[0].name if place else ""

    def _centre(self) -> None:
        if self.centred.isChecked() and (current := self.editor.current):
            if self.tool.chosen is None:
                self.commands.select(self._same_target(current))
            if (chosen := self.tool.chosen) is not None and self.view.is_fitted:
                self.commands.close_up.trigger()
            elif chosen is not None:
                self.view.look_at(QPointF(*centres(chosen.xyxy[0])), self.view.zoom)

    def _show_labels(self) -> None:
        current, commands, box_tool = self.editor.current, self.commands, self.tool
        boxes, proposals = commands.boxes, commands.proposals
        colours = self.session.colours([*commands.classes, *boxes.labels, *proposals.labels])
        box_tool.show_boxes(boxes, proposals, colours)
        box_tool.editable, box_tool.drawing_colour = self.editor.editable, colours[commands.current_class]
        selected, chosen = box_tool.selected, box_tool.chosen
        track = NO_TRACK if selected is None else int(boxes.tracks[selected])
        self.class_list.show_classes(commands.classes, colours, commands.current_class)
        self.box_list.show_boxes(boxes, proposals, colours, box_tool.row)
        for action in self._box_actions:
            action.setEnabled(selected is not None or (action is commands.delete and chosen is not None))
        for action in self.tracks.on_track:
            action.setEnabled(track != NO_TRACK)
        self._verdicts.setVisible(bool(len(proposals)))
        commands.difficult.setChecked(selected is not None and bool(boxes.difficult[selected]))
        self.picture_commands.verify.setChecked(bool(current and current.annotation and current.annotation.verified))
        self.picture_commands.verify.setEnabled(not (current and current.problem))
        self._undo.setEnabled(bool(self.editor.store.history.done))
        self._redo.setEnabled(bool(self.editor.store.history.undone))
        self._magnify()
        self._show_place(current, track, colours[chosen.labels[0]] if chosen else "white")

    def _show_place(self, current: Loaded | None, track: int, colour: str) -> None:
        chosen, found = self.tool.chosen, current and self.browser.places.get(current.picture.name)
        self.timeline.show_place(*(found[2:] if found else ([], 0)), track, colour)
        if not current:
            self._state.clear()
            self.close_up.play(None, None)
            return
        if self.editor.editable or current.problem:
            self.files.set_marks({current.picture.name: current.mark})
        count = "…" if self.browser.is_listing else f"{len(self.files.pictures):,}"
        self._state.setText(f"{self.browser.position + 1:,} / {count} · {current.mark.status.value}")
        fractions = chosen.xyxy[0] / np.tile(current.size, 2) if chosen and self.isVisible() else None
        self.close_up.play(found[:2] if found else None, fractions)
        if chosen:
            self._watched = self._clip_of(current), track, centres(chosen.xyxy[0])

    def _follow_pointer(self) -> None:
        if self.tool.drawing or self.tool.row is None:  # otherwise the loupe shows the box, and stays as it is
            self._magnify()

    def _magnify(self) -> None:
        current, chosen = self.editor.current, self.tool.chosen
        box = (chosen.xyxy[0], self.tool.colours[chosen.labels[0]]) if chosen else None
        point = self.tool.pointer if self.tool.drawing or not chosen else None
        self.close_up.magnify(current.bgr if current and current.prepared else None, point, box)

    def _show_context_menu(self, position: QPoint) -> None:
        self.tool.pick(position.toPointF())
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if self.tool.selected_proposal is None:
            menu.addActions([self.commands.draw, self.tracks.follow, *self._box_actions, *self.tracks.on_track])
        else:
            menu.addActions(self.proposals.verdicts)
        menu.addAction(self.commands.close_up)
        menu.popup(self.view.mapToGlobal(position))

    def _hide_boxes(self, hidden: bool) -> None:
        self.tool.hidden = hidden
        self.commands.select(None)
