"""Going from picture to picture, and what is done to one as a whole."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog

from app.annotate.box_commands import BoxCommands
from app.annotate.browser import Browser
from app.page import add_action, add_menu


class PictureCommands(QObject):
    said = Signal(str)

    def __init__(self, boxes: BoxCommands, browser: Browser) -> None:
        super().__init__(boxes)
        self.boxes, self.browser, self.editor, self.page = boxes, browser, boxes.editor, boxes.page
        menu, deferring = add_menu(self.page, "Picture"), self.editor.deferring
        self.steps = [
            add_action(menu, "Previous picture", "A", partial(browser.step, -1), "chevron-left"),
            add_action(menu, "Next picture", "D", partial(browser.step, 1), "chevron-right"),
        ]
        add_action(menu, "Next picture that needs a look", "N", deferring(browser.go_to_unfinished))
        self.verify = add_action(
            menu, "Verify", "Space", deferring(self.editor.toggle_verified), "check-circle-outline", checkable=True
        )
        add_action(menu, "Save, or mark as empty", "Ctrl+S", deferring(self.editor.save))
        add_action(menu, "Take the previous picture's boxes", "Ctrl+V", deferring(self._take_previous), "content-paste")
        add_action(menu, "Move the picture to the trash", "Ctrl+Shift+D", deferring(self._trash))
        add_action(menu, "Choose the label folder…", "Ctrl+R", self._ask_label_folder)

    def _take_previous(self) -> None:
        if self.browser.position > 0:
            previous = self.browser.files.pictures[self.browser.position - 1]
            current = self.editor.current
            places = current and [self.browser.place_of(each) for each in (previous, current.picture)]
            same_clip = bool(places and places[0] and places[1] and places[0][0] is places[1][0])
            self.editor.ask(lambda read: read(previous).boxes, partial(self.boxes.take_boxes, same_clip))

    def _trash(self) -> None:
        def trashed() -> None:
            if not picture.path.exists():
                self.said.emit(f"{picture.name} and its labels are in the trash.")
            self.page.session.pictures_changed.emit()

        if self.editor.current:
            picture = self.editor.current.picture
            self.editor.store.trash([picture], trashed)

    def _ask_label_folder(self) -> None:
        project = self.page.session.project
        if not project or self.editor.store.flush():
            return
        if chosen := QFileDialog.getExistingDirectory(self.page, "Choose the label folder", str(project.root)):
            self.editor.store.open(project)
            self.editor.worker.call(partial(project.use_label_folder, Path(chosen)))
            self.browser.reset()
