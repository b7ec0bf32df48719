"""The queue and the past runs, with the ticked ones' curves overlaid and the settings in which they differ."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from app.pacing import Refresher
from app.page import Page
from app.plots import Slot
from app.tables import Table
from app.theme import swatch
from app.train.plots import CurvePlot
from app.widgets import column, label, panel, row
from uavdetect.palette import LINES
from uavdetect.training.history import PastRun, differences
from uavdetect.training.run import Run

REFRESH_MILLISECONDS = 1500
TICKED_AT_FIRST = 4


class AllRuns(QWidget):
    opened = Signal(object)  # Run

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._session = page.session
        self.runs: list[PastRun] = []
        self._ticks: dict[Path, bool] = {}
        # A run folder may be removed as it is read. The next look sees that.
        self._refresher = Refresher(self, self._plan, self._show, on_problem=lambda _: None)
        self._timer = QTimer(self, interval=REFRESH_MILLISECONDS)
        self._timer.timeout.connect(self.refresh)
        self.table = Table(["Run", "Model", "State", "Epochs", "Best mAP50"])
        self.table.itemChanged.connect(self._ticked)
        self.table.itemDoubleClicked.connect(lambda: self.opened.emit(self.runs[self.table.currentIndex().row()].run))
        self.table.setToolTip("Tick runs to compare them. Double-click one to open it.")
        self.losses, self.scores = (
            Slot(partial(CurvePlot, "Total loss")),
            Slot(partial(CurvePlot, "Validation mAP50", marked=True)),
        )
        self.settings = Table(wide=None)
        self.settings.setSelectionMode(Table.SelectionMode.NoSelection)
        plots = panel(row(self.losses, self.scores))
        self.setLayout(
            column((panel(self.table), 3), (plots, 4), (panel(label("What differs", "heading"), self.settings), 3))
        )

    def showEvent(self, event: QShowEvent) -> None:
        self._timer.start()
        self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def compare(self, runs: list[Run]) -> None:
        self._ticks = dict.fromkeys(self._ticks, False) | {run.folder: True for run in runs}
        self.refresh()

    def refresh(self) -> None:
        self._refresher.request()

    def _plan(self) -> Callable[[], list[PastRun]] | None:
        if not (project := self._session.project):
            return None
        known = {each.run.folder: each for each in self.runs}
        return lambda: [known.get(run.folder, PastRun(run)).refreshed() for run in Run.all_in(project.runs_folder)]

    def _show(self, runs: list[PastRun]) -> None:
        # A run keeps its row, though each save makes it the newest.
        places = {each.run.folder: place for place, each in enumerate(self.runs)}
        runs.sort(key=lambda each: places.get(each.run.folder, -1))
        self.table.blockSignals(True)
        if list(places) != [each.run.folder for each in runs]:
            self.table.clear()
            for each in runs:
                self._ticks.setdefault(each.run.folder, sum(self._ticks.values()) < TICKED_AT_FIRST)
                self.table.add_row(each.run.folder.name)
        self.runs = runs
        for item, each in zip(self._rows(), runs, strict=True):
            steps, best = each.curves.steps, each.curves.best
            cells = (
                each.facts.get("model") or "",
                each.state,
                f"{steps[-1].epoch:.3g}" if steps else "",
                "" if best is None else f"{best:.3f}",
            )
            for place, cell in enumerate(cells, 1):
                item.setText(place, cell)
            item.setCheckState(0, Qt.CheckState.Checked if self._ticks[each.run.folder] else Qt.CheckState.Unchecked)
        self.table.blockSignals(False)
        self._draw()

    def _rows(self) -> list[QTreeWidgetItem]:
        return [item for place in range(self.table.topLevelItemCount()) if (item := self.table.topLevelItem(place))]

    def _ticked(self, item: QTreeWidgetItem) -> None:
        self._ticks[self.runs[self.table.indexOfTopLevelItem(item)].run.folder] = (
            item.checkState(0) == Qt.CheckState.Checked
        )
        self._draw()

    def _draw(self) -> None:
        ticked = {each.run.folder.name: each for each in self.runs if self._ticks[each.run.folder]}
        colours = dict(zip(ticked, cycle(LINES)))
        self.table.blockSignals(True)
        for item in self._rows():
            item.setIcon(0, swatch(colours.get(item.text(0), "transparent")))
        self.table.blockSignals(False)
        # An epoch takes one model a hundred times as long as another, so different models share no axis of epochs.
        by_share = len({each.facts.get("model") for each in ticked.values()}) > 1
        losses, scores, last = {}, {}, 0.0
        for name, each in ticked.items():
            steps, checks = each.curves.steps, each.curves.validations
            unit = 100 * steps[-1].progress / max(steps[-1].epoch, 1e-9) if by_share and steps else 1
            losses[name] = [unit * step.epoch for step in steps], [sum(step.losses.values()) for step in steps]
            scores[name] = [unit * check.epoch for check in checks], [check.map50 for check in checks]
            last = max([last, *losses[name][0][-1:]])
        for plot, series in ((self.losses, losses), (self.scores, scores)):
            plot.draw(CurvePlot.draw, series, last, "% of the run" if by_share else "epoch")
        scrolled = self.settings.verticalScrollBar().value()
        self.settings.clear()
        self.settings.set_titles(["", *ticked])
        for place, colour in enumerate(colours.values(), 1):
            self.settings.headerItem().setIcon(place, swatch(colour))
        for name, values in differences(list(ticked.values())).items():
            self.settings.add_row(name.replace("_", " "), *("–" if value is None else str(value) for value in values))
        self.settings.doItemsLayout()
        self.settings.verticalScrollBar().setValue(scrolled)
