"""Two to four models side by side: by eye on one clip, and by their scores."""

from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabWidget

from app.compare.contenders import Contenders
from app.compare.scores import ScoresTab
from app.compare.watch import WatchTab
from app.page import Page, add_action, add_separator
from app.session import Session
from app.widgets import column, holding


class ComparePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.tabs = QTabWidget()
        add_action(self, "Watch", "Alt+1", lambda: self.tabs.setCurrentIndex(0))
        add_action(self, "Scores", "Alt+2", lambda: self.tabs.setCurrentIndex(1))
        self.contenders = Contenders(self)
        add_separator(self)
        self.scores = ScoresTab(self, self.contenders)
        add_separator(self)
        before = len(self.actions())
        self.watch = WatchTab(self, self.contenders)
        self._watch_actions = self.actions()[before:]
        self.tabs.addTab(self.watch, "Watch")
        self.tabs.addTab(self.scores, "Scores")
        self.tabs.currentChanged.connect(self._tab_changed)
        self.scores.started.connect(lambda: self.tabs.setCurrentWidget(self.scores))
        self.scores.stored.connect(self.watch.start_again)
        self.show_view(holding(column(self.contenders, (self.tabs, 1), spacing=4)))

    def add_videos(self, paths: list[Path]) -> None:
        self.tabs.setCurrentWidget(self.watch)
        self.watch.sources.offer([path.resolve() for path in paths], choose=True)

    def showEvent(self, event: QShowEvent) -> None:
        self.contenders.suggest()

    def _tab_changed(self) -> None:
        for action in self._watch_actions:
            action.setEnabled(self.tabs.currentWidget() is self.watch)
