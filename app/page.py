"""What every page has: a banner, an empty state, and actions that fill its menu."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QFileDialog, QMenu, QStackedWidget, QWidget

from app import theme
from app.banner import Banner
from app.session import Session
from app.widgets import EmptyState, button, column
from uavdetect.names import VIDEO_ENDINGS

VIDEO_FILTER = f"Videos ({' '.join(f'*{e} *{e.upper()}' for e in VIDEO_ENDINGS)});;All files (*)"
MODEL_FILTER = "Models (*.safetensors);;Exports (*.onnx *.xml)"


class Page(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.banner = Banner()
        self._views = QStackedWidget()
        self.setLayout(column(self.banner, (self._views, 1), margin=10))

    def show_view(self, view: QWidget) -> None:
        if self._views.indexOf(view) < 0:
            self._views.addWidget(view)
        self._views.setCurrentWidget(view)

    def no_project_view(self, text: str) -> EmptyState:
        return EmptyState(
            "folder-open-outline",
            "No project is open",
            text,
            button("Open a folder…", lambda: self.session.project_wanted.emit(False), primary=True),
            button("New project…", lambda: self.session.project_wanted.emit(True)),
        )

    def no_labels_view(self, icon: str, title: str, text: str) -> EmptyState:
        return EmptyState(
            icon, title, text, button("Annotate", lambda: self.session.page_wanted.emit("Annotate"), primary=True)
        )

    def may_close(self) -> bool:
        """Asked before the window closes."""
        return True

    def ask_file(self, title: str, name_filter: str) -> Path | None:
        start = self.session.project.root if self.session.project else ""
        chosen, _ = QFileDialog.getOpenFileName(self, title, str(start), name_filter)
        return Path(chosen) if chosen else None

    def ask_save(self, suggested: Path) -> Path | None:
        dialog = QFileDialog(self, "Save", str(suggested), f"*{suggested.suffix}")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suggested.suffix)
        return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


def add_action(
    owner: QWidget,
    text: str,
    keys: str | Sequence[str],
    work: Callable[[], object],
    icon: str | None = None,
    checkable: bool = False,
) -> QAction:
    """Add an action whose keys work while `owner` is visible. The window lists a page's actions in its menu."""
    action = QAction(text, owner)
    action.setShortcuts([QKeySequence(key) for key in ([keys] if isinstance(keys, str) else keys)])
    action.setShortcutContext(Qt.ShortcutContext.WindowShortcut)
    shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(f"{text.rstrip('…')} ({shortcut})" if shortcut else text)
    action.setCheckable(checkable)
    action.triggered.connect(lambda: work())
    if icon:
        theme.set_icon(action, icon)
    owner.addAction(action)
    return action


def add_menu(page: QWidget, title: str) -> QMenu:
    """A part of the page's menu, to add actions to."""
    menu = QMenu(title, page)
    page.addAction(menu.menuAction())
    return menu


def add_separator(owner: QWidget) -> None:
    separator = QAction(owner)
    separator.setSeparator(True)
    owner.addAction(separator)
