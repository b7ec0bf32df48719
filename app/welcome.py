"""The first page: start or reopen a project."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QLabel, QListWidget, QListWidgetItem

from app.page import Page
from app.session import Session
from app.widgets import button, column, holding, label, panel, row
from uavdetect.files import resource


class WelcomePage(Page):
    def __init__(self, session: Session, open_project: Callable[[Path], object]) -> None:
        super().__init__(session)
        logo = QLabel()
        logo.setPixmap(QIcon(str(resource("icon.svg"))).pixmap(84, 84))
        steps = "Extract frames, box the drones, train a detector and watch it work.\n"
        steps += "Or just drop a video here to see what is in it."
        texts = logo, label("UAV Detect", "title"), label(steps, "muted")
        for text in texts:
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.recent = QListWidget()
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.setCursor(Qt.CursorShape.PointingHandCursor)
        self.recent.setMaximumHeight(170)
        self.recent.itemClicked.connect(lambda item: open_project(Path(item.text())))
        self._recent_panel = panel(label("Recent projects", "heading"), self.recent, width=480)
        buttons = row(
            None,
            button("New project…", lambda: session.project_wanted.emit(True), primary=True),
            button("Open a folder…", lambda: session.project_wanted.emit(False)),
            None,
        )
        self.show_view(holding(column(None, *texts, buttons, row(None, self._recent_panel, None), None, spacing=16)))

    def list_recent(self, folders: list[str]) -> None:
        self.recent.clear()
        for folder in folders:
            self.recent.addItem(QListWidgetItem(folder))
        self._recent_panel.setVisible(bool(folders))
