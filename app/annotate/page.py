"""Box the targets, picture by picture."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QImage, QShowEvent
from PySide6.QtWidgets import QFileDialog, QMenu, QMessageBox

from app.annotate.box_commands import BoxCommands
from app.annotate.editor import Editor
from app.annotate.file_list import FileList
from app.annotate.side_lists import BoxList, ClassList
from app.canvas.box_tool import BoxTool
from app.canvas.view import FrameView
from app.canvas.zoom_actions import zoom_controls
from app.jobs import Job
from app.page import Page, add_action, add_separator
from app.session import Session
from app.widgets import Banner, ElidedLabel, EmptyState, button, column, counted, holding, label, panel, row, tool
from uavdetect.labels.voc import Annotation
from uavdetect.project.catalogue import Picture, list_pictures
from uavdetect.project.folder import Project
from uavdetect.project.survey import Status, survey

HINT = "W draw · A / D previous, next · 1–9 class · Z zoom to target · Ctrl+wheel zoom · Space verify"


class AnnotatePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.position = 0
        self._wanted_file: str | None = None
        self._survey: Job | None = None
        self.editor = Editor(self, session)
        self.view = FrameView()
        self.tool = BoxTool(self.view)
        self.commands = BoxCommands(self, self.editor, self.tool)
        self.files, self.class_list, self.box_list = FileList(), ClassList(), BoxList()
        self.damage = Banner()  # belongs to the picture on screen, and goes with it
        self._build()

        self.editor.picture_changed.connect(self._show_picture)
        self.editor.labels_changed.connect(self._show_labels)
        self.editor.status_known.connect(self.files.set_status)
        self.editor.jump_wanted.connect(lambda picture: self._go_to(self._position_of(picture.file)))
        self.editor.problem.connect(self.banner.show_problem)
        self.commands.changed.connect(self._show_labels)
        self.files.chosen.connect(self._go_to)
        self.class_list.pressed.connect(lambda index: self.commands.choose_class(index.row()))
        self.box_list.pressed.connect(lambda index: self.commands.select(index.row()))
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.view.customContextMenuRequested.connect(self._show_context_menu)
        session.classes_changed.connect(self._show_labels)
        session.pictures_changed.connect(self._list_pictures)
        session.project_opened.connect(self._project_opened)
        self._project_opened()

    def go_to_file(self, path: Path) -> None:
        """Show this picture once the project's pictures are listed."""
        self._wanted_file = (path.parent.resolve() / path.name).as_posix()

    def may_leave_project(self) -> bool:
        written = threading.Event()
        self.editor.worker.call(self.editor.retry_saves)
        self.editor.worker.call(written.set)
        if self.editor.worker.isRunning():
            written.wait()
        if not self.editor.unsaved:
            return True
        buttons = QMessageBox.StandardButton
        text = f"The edits to {counted(len(self.editor.unsaved), 'picture')} could not be saved. Discard them?"
        answer = QMessageBox.warning(self, "Unsaved edits", text, buttons.Discard | buttons.Cancel, buttons.Cancel)
        return answer == buttons.Discard

    def showEvent(self, event: QShowEvent) -> None:
        self.view.setFocus()

    def _build(self) -> None:
        editor, commands = self.editor, self.commands
        self._undo = self._command("Undo", "Ctrl+Z", editor.undo, "undo")
        self._redo = self._command("Redo", ["Ctrl+Shift+Z", "Ctrl+Y"], editor.redo, "redo")
        paste = self._command("Take the previous picture's boxes", "Ctrl+V", self._take_previous, "content-paste")
        self._verify = self._command("Verify", "Space", editor.toggle_verified, "check-circle-outline")
        self._verify.setCheckable(True)
        self._command("Save, or mark as empty", "Ctrl+S", editor.save)
        add_separator(self)
        back = add_action(self, "Previous picture", "A", partial(self._step, -1), "chevron-left")
        forward = add_action(self, "Next picture", "D", partial(self._step, 1), "chevron-right")
        self._command("Next unlabelled picture", "N", self._go_to_unlabelled)
        self._command("Move the picture to the trash", "Ctrl+Shift+D", self._trash)
        add_action(self, "Choose the label folder…", "Ctrl+R", self._ask_label_folder)
        add_separator(self)
        add_action(self, "Hide the boxes", "Ctrl+H", partial(self._hide_boxes, True))
        add_action(self, "Show the boxes", "Ctrl+A", partial(self._hide_boxes, False))
        zoom = zoom_controls(self, self.view)

        self._box_actions = [commands.rename, commands.duplicate, commands.difficult, commands.delete]
        self._name, self._state, hint = ElidedLabel("heading"), label(style="muted"), ElidedLabel("muted")
        hint.setText(HINT)
        tools = [tool(commands.draw, True), *map(tool, [*self._box_actions, paste, self._undo, self._redo])]
        top = row(*tools, label("  "), tool(back), tool(forward), (self._name, 1), self._state, spacing=2)
        top.addSpacing(8)
        top.addWidget(tool(self._verify, with_text=True))
        middle = column(top, self.damage, (self.view, 1), row((hint, 1), tool(commands.close_up), zoom), spacing=4)
        side = panel(
            row(label("Classes", "heading"), None, tool(commands.add_class)),
            (self.class_list, 2),
            label("Boxes", "heading"),
            (self.box_list, 2),
            (self.files, 5),
            width=280,
        )
        self._main = holding(row((middle, 1), side, spacing=10))
        self._no_project = self.no_project_view("Open a project, or any folder of pictures that LabelImg can open.")
        self._no_pictures = EmptyState(
            "image-multiple-outline",
            "No pictures yet",
            "Extract frames from your videos, and box the drones in them here.",
            button("Add footage", partial(self.session.page_wanted.emit, "Footage"), primary=True),
        )

    def _command(self, text: str, keys: str | Sequence[str], work: Callable[[], object], icon: str = "") -> QAction:
        return add_action(self, text, keys, partial(self.editor.when_ready, work), icon)

    def _project_opened(self) -> None:
        self.banner.clear()
        self.files.set_pictures([])
        self.editor.reset()
        self.view.fit()
        self.show_view(self._main if self.session.project else self._no_project)
        self._list_pictures()

    def _list_pictures(self) -> None:
        if project := self.session.project:
            self.editor.worker.call(partial(list_pictures, project), partial(self._listed, project))

    def _listed(self, project: Project, pictures: list[Picture]) -> None:
        if project is not self.session.project:
            return
        shown = self.files.pictures[self.position].file if self.files.pictures else None
        self.files.set_pictures(pictures)
        self._go_to(self._position_of(self._wanted_file or shown))
        self._wanted_file = None
        if self._survey:
            self._survey.abandon()
        self._survey = Job(self, survey(pictures), self._surveyed, self.banner.show_problem)

    def _surveyed(self, chunk: tuple[dict[str, Status], list[str]]) -> None:
        self.files.set_surveyed(chunk[0])
        self.session.meet_classes(chunk[1])

    def _position_of(self, file: str | None) -> int:
        return next((n for n, picture in enumerate(self.files.pictures) if picture.file == file), 0) if file else 0

    def _step(self, step: int) -> None:
        self.editor.when_ready(lambda: self._go_to(self.position + step, step), is_move=True)

    def _go_to(self, position: int, direction: int = 1) -> None:
        pictures = self.files.pictures
        self.show_view(self._main if pictures else self._no_pictures)
        self.position = max(0, min(position, len(pictures) - 1))
        self.tool.abort_drag()
        self.tool.editable = False
        following = self.position + direction
        if pictures:
            self.files.highlight(self.position)
            self.editor.open(pictures[self.position], pictures[following] if 0 <= following < len(pictures) else None)
        else:
            self.editor.open(None)

    def _go_to_unlabelled(self) -> None:
        count = len(self.files.pictures)
        onward = ((self.position + step) % count for step in range(1, count + 1))
        self._go_to(next((n for n in onward if self.files.status(n) is Status.UNLABELLED), self.position))

    def _show_picture(self) -> None:
        current = self.editor.current
        self.damage.clear()
        if current and current.problem:
            self.damage.show_problem(f"{current.problem} It is left as it is, so this picture cannot be edited.")
        self.view.show_image(current.image if current else QImage())
        self._name.setText(f" {current.picture.name}" if current else "")
        self.commands.select(None)

    def _show_labels(self) -> None:
        current, commands, box_tool = self.editor.current, self.commands, self.tool
        boxes, colours = commands.boxes, self.session.colours([*commands.classes, *commands.boxes.labels])
        if box_tool.selected is not None and box_tool.selected >= len(boxes):
            box_tool.selected = None
        if box_tool.boxes != boxes:
            box_tool.abort_drag()
        box_tool.boxes, box_tool.colours, box_tool.editable = boxes, colours, self.editor.editable
        box_tool.drawing_colour = colours[commands.current_class]
        self.view.update()
        self.class_list.show_classes(commands.classes, colours, commands.current_class)
        self.box_list.show_boxes(boxes, colours, box_tool.selected)
        for action in self._box_actions:
            action.setEnabled(box_tool.selected is not None)
        commands.difficult.setChecked(box_tool.selected is not None and bool(boxes.difficult[box_tool.selected]))
        self._verify.setChecked(bool(current and current.annotation and current.annotation.verified))
        self._verify.setText("Verified" if self._verify.isChecked() else "Verify")
        self._verify.setEnabled(not (current and current.problem))
        self._undo.setEnabled(bool(self.editor.history.done))
        self._redo.setEnabled(bool(self.editor.history.undone))
        count = len(self.files.pictures)
        state = f"{self.position + 1:,} / {count:,} · {self.files.status(self.position).value}" if count else ""
        self._state.setText(state if current else "")

    def _show_context_menu(self, position: QPoint) -> None:
        self.tool.pick(position.toPointF())
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions([self.commands.draw, *self._box_actions, self.commands.close_up])
        menu.popup(self.view.mapToGlobal(position))

    def _hide_boxes(self, hidden: bool) -> None:
        self.tool.hidden = hidden
        self.commands.select(None)

    def _take_previous(self) -> None:
        def take(previous: Annotation | None) -> None:
            if previous:
                self.commands.take_boxes(previous.boxes)

        if self.position > 0:
            self.editor.ask_labels(self.files.pictures[self.position - 1], take)

    def _trash(self) -> None:
        def trashed() -> None:
            self.files.set_pictures([each for each in self.files.pictures if each is not picture], known=True)
            self._go_to(self.position)
            self.banner.show_note(f"{picture.name} and its labels are in the trash.")

        if self.files.pictures:
            picture = self.files.pictures[self.position]
            self.editor.trash(picture, trashed)

    def _ask_label_folder(self) -> None:
        project = self.session.project
        if not project or not self.may_leave_project():
            return
        if chosen := QFileDialog.getExistingDirectory(self, "Choose the label folder", str(project.root)):
            self.editor.reset()
            self.editor.worker.call(partial(project.use_label_folder, Path(chosen)))
            self._list_pictures()
