"""Checking a project in the background, and the list of what is wrong with it."""

from collections.abc import Generator
from contextlib import closing

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QListWidget

from app.jobs import Job
from app.page import Page
from app.widgets import ElidedLabel, ProgressRow, column, label, row, tool
from uavdetect.health.findings import Looks, find_problems
from uavdetect.health.inventory import Finding, Inventory
from uavdetect.progress import Progress

MAX_LISTED = 2000
AT_ONCE = 100  # findings that go to the window together, and rows that it lays out together


class Problems(QFrame):
    def __init__(self, page: Page, again: QAction) -> None:
        super().__init__()
        self._page, self._count = page, 0
        self._job: Job | None = None
        self._looks: Looks = {}
        self.findings: list[Finding] = []  # those that are listed
        self.list, self.verdict, self.progress = QListWidget(), ElidedLabel("muted"), ProgressRow(None)
        self.list.setWordWrap(True)
        self.list.setLayoutMode(QListWidget.LayoutMode.Batched)
        self.list.setBatchSize(AT_ONCE)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.itemClicked.connect(self._open)
        self.list.itemActivated.connect(self._open)
        self.setObjectName("panel")
        heading = row(label("Problems", "heading"), (self.verdict, 1), tool(again))
        self.setLayout(column(heading, self.list, self.progress, margin=10))
        page.session.project_opened.connect(self._looks.clear)

    def clear(self, busy_with: str) -> None:
        if self._job:
            self._job.abandon()
        self._job, self.findings, self._count = None, [], 0
        self.list.clear()
        self.verdict.clear()
        self.progress.begin(busy_with)

    def check(self, inventory: Inventory) -> None:
        self.clear("Checking")
        work = _in_batches(find_problems(inventory, self._looks))
        self._job = Job(self, work, self._heard, self._page.banner.show_problem, self._ended)

    def _heard(self, event: Progress | list[Finding]) -> None:
        if isinstance(event, Progress):
            self.progress.advance(event)
        else:
            self._count += len(event)
            listed = event[: MAX_LISTED - len(self.findings)]
            self.findings += listed
            self.list.addItems([each.message for each in listed])

    def _ended(self) -> None:
        self._job, listed = None, f" The first {MAX_LISTED:,} are listed." * (self._count > MAX_LISTED)
        self.progress.hide()
        found = f"{self._count:,} found.{listed} Click one to see its picture."
        self.verdict.setText(found if self._count else "None found.")

    def _open(self) -> None:
        if picture := self.findings[self.list.currentIndex().row()].picture:
            self._page.session.picture_wanted.emit(picture, None)


def _in_batches(events: Generator[Progress | Finding, None, None]) -> Generator[Progress | list[Finding], None, None]:
    batch: list[Finding] = []
    with closing(events):
        for event in events:
            batch += [event] if isinstance(event, Finding) else []
            if batch and (isinstance(event, Progress) or len(batch) == AT_ONCE):
                yield batch
                batch = []
            if isinstance(event, Progress):
                yield event
    yield batch
