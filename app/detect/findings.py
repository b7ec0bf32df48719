"""What the model has found in the whole source: the class filters, the event list and the timeline."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem

from app.canvas.strip import Lane, Strip
from app.detect.event_list import EventList
from app.detect.layer import WatchLayer
from app.pacing import Refresher
from app.page import Page
from app.theme import swatch
from app.widgets import column, counted, label, row, tool
from uavdetect.inference.events import Events, events_of, shown_rows
from uavdetect.inference.results import Results

MAX_LANES, MAX_FILTER_ROWS = 7, 6
BUSY_MILLISECONDS = 700  # between two looks at results that are still growing


@dataclass(frozen=True)
class _Found:
    results: Results
    events: Events
    lanes: list[Lane]
    reached: float


class Findings(QFrame):
    filtered = Signal()

    def __init__(self, page: Page, layer: WatchLayer, save: QAction) -> None:
        super().__init__()
        self.events, self.filters = EventList(page.banner.show_problem), QListWidget()
        self.strip = Strip("Where each class was seen. Grey: looked at so far.")
        self.results = Results([])
        self._length: int | None = None  # in frames; None for live video
        self._page, self._layer, self._title = page, layer, label("Events", "heading")
        self._refresher = Refresher(self, self._plan, self._found, page.banner.show_problem)
        self.filters.setObjectName("checks")
        self.filters.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.filters.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.filters.itemChanged.connect(self._filter)
        self.setObjectName("panel")
        self.setFixedWidth(250)
        heading = row(self._title, None, tool(save))
        self.setLayout(
            column(label("Classes", "heading"), self.filters, heading, (self.events, 1), spacing=4, margin=10)
        )

    def show_results(self, results: Results, length: int | None, growing: bool = False) -> None:
        if results.classes != self.results.classes:
            self._list_classes(results.classes)
        self.results, self._length = results, length
        self.refresh(BUSY_MILLISECONDS if growing else 0)

    def refresh(self, milliseconds: int = 0) -> None:
        self._refresher.request(milliseconds)

    def toggle(self, place: int) -> None:
        if item := self.filters.item(place):
            is_on = item.checkState() == Qt.CheckState.Checked
            item.setCheckState(Qt.CheckState.Unchecked if is_on else Qt.CheckState.Checked)

    def _list_classes(self, classes: list[str]) -> None:
        self.filters.clear()
        colours = self._page.session.colours(classes)
        for name in classes:
            item = QListWidgetItem(swatch(colours[name]), name)
            item.setCheckState(Qt.CheckState.Unchecked if name in self._layer.hidden else Qt.CheckState.Checked)
            self.filters.addItem(item)
        self.filters.setFixedHeight(max(self.filters.sizeHintForRow(0), 0) * min(len(classes), MAX_FILTER_ROWS) + 4)

    def _filter(self, item: QListWidgetItem) -> None:
        hidden, name = self._layer.hidden, item.text()
        self._layer.hidden = hidden - {name} if item.checkState() == Qt.CheckState.Checked else hidden | {name}
        self.filtered.emit()

    def _plan(self) -> Callable[[], _Found]:
        colours = self._page.session.colours(self.results.classes)
        return partial(_find, self.results, self._length, self._layer.threshold, self._layer.hidden, colours)

    def _found(self, found: _Found) -> None:
        if found.results is self.results:
            classes = found.results.classes
            self.events.show_events(found.events, classes, self._page.session.colours(classes))
            self.events.select_track(int(self._layer.selected.tracks.sum()))
            self.strip.show_lanes(found.lanes, found.reached)
            self._title.setText(counted(len(found.events), "event"))


def _find(results: Results, length: int | None, threshold: float, hidden: set[str], colours: dict[str, str]) -> _Found:
    kinds = [kind for kind, name in enumerate(results.classes) if name in hidden]
    all_rows, reached = results.rows, results.reached + 1
    first = 0 if length or not len(all_rows) else int(all_rows["picture"][0])
    rows, length = shown_rows(all_rows, threshold, kinds), length or max(reached - first, 1)
    lanes = []
    for kind in np.unique(rows["kind"])[:MAX_LANES]:
        own = rows[rows["kind"] == kind]
        lanes.append(Lane.of(colours[results.classes[kind]], own["picture"] - first, own["score"], length))
    return _Found(results, events_of(rows), lanes, (reached - first) / length)
