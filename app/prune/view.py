"""One pruning run as its events tell it, a tab a stage."""

from collections import defaultdict
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QTabWidget, QWidget

from app.plots import Slot
from app.prune.plots import LayerPlot, ScalePlot, SweepPlot
from app.tables import Table
from app.train.plots import LossPlot, ScorePlot
from app.train.run_view import RunStatus
from app.widgets import ElidedLabel, column, holding, panel, row
from uavdetect.pruning.story import Story
from uavdetect.training.events import Chosen, Event, Point, Scales
from uavdetect.training.history import Curves

TABS = {"sparsify": 0, "sweep": 1, "trial": 2, "fine-tune": 2, "compare": 2}
MEASURES = {"map50": "mAP50", "megabytes": "File, MB", "milliseconds": "Time, ms"}


class PruneView(QWidget):
    picked_changed = Signal()

    def __init__(self, *cut_buttons: QPushButton) -> None:
        super().__init__()
        self.head, self.scales, self.layers = RunStatus(), Slot(ScalePlot), Slot(LayerPlot)
        self._curve_plots = {tab: (Slot(LossPlot), Slot(ScorePlot)) for tab in (0, 2)}
        self.by_ratio, self.by_blocks = (
            [Slot(partial(SweepPlot, title, measure, place, self.pick)) for measure, title in MEASURES.items()]
            for place in (lambda point: point.ratio or 0, lambda point: point.blocks)
        )
        self.picked_text = ElidedLabel()
        self.table = Table(["", *MEASURES.values(), "mAP50-95", "Measured"], wide=5)
        self.table.setFixedHeight(7 * self.fontMetrics().lineSpacing() + 26)

        self.tabs = QTabWidget()
        sweeps = panel((row(*self.by_ratio), 1), (row(*self.by_blocks), 1), (self.layers, 1))
        for title, layout in {
            "Sparse training": column((panel(row((self.scales, 3), (column(*self._curve_plots[0]), 2))), 1)),
            "Cuts": column((sweeps, 1), row((self.picked_text, 1), *cut_buttons)),
            "Fine-tuning and result": column((panel(row(*self._curve_plots[2])), 1), self.table, self.head.notes),
        }.items():
            layout.setContentsMargins(0, 6, 0, 0)
            self.tabs.addTab(holding(layout), title)
        self.setLayout(column(self.head, (self.tabs, 1)))
        self.clear()

    def clear(self) -> None:
        self.story = Story()
        self.picked: Point | None = None
        self._curves: dict[int, Curves] = defaultdict(Curves)  # by tab
        self.head.clear()
        self._draw()

    def add(self, events: list[Event]) -> None:
        if not events:
            return
        stage_before = self.story.stage
        for event in events:
            self.story.add(event)
            if self.story.stage:
                self._curves[TABS[self.story.stage.name]].add(event)
            if isinstance(event, Chosen):
                self.picked = self.story.cut
        self.head.add([event for event in events if not isinstance(event, Scales)])
        stage = self.story.stage
        if stage and stage is not stage_before:
            self.tabs.setCurrentIndex(TABS[stage.name])
        self._draw()

    def pick(self, point: Point) -> None:
        self.picked = point
        self.tabs.setCurrentIndex(TABS["sweep"])
        self._draw()
        self.picked_changed.emit()

    def step(self, ratios: int, blocks: int) -> None:
        """Pick a neighbour of the picked point."""
        ratio = self.picked.ratio or 0 if self.picked else 0
        if points := self.story.by_blocks(ratio) if blocks else self.story.by_ratio():
            start = self.picked if blocks else self.story.points.get((ratio, 0))
            place = points.index(start) + ratios + blocks if start in points else 0
            self.pick(points[min(max(place, 0), len(points) - 1)])

    def _draw(self) -> None:
        for tab, (losses, scores) in self._curve_plots.items():
            losses.draw(LossPlot.show_curves, self._curves[tab])
            scores.draw(ScorePlot.show_curves, self._curves[tab])
        self.scales.draw(ScalePlot.draw, self.story.first_scales, self.story.scales)
        self._draw_cuts()
        self._fill_table()

    def _draw_cuts(self) -> None:
        story, picked = self.story, self.picked
        shown = picked or next(reversed(story.points.values()), None)
        ratio = shown.ratio or 0 if shown else 0
        on_ratios, blocks = story.points.get((ratio, 0)) if picked else None, f"blocks removed, at a ratio of {ratio:g}"
        for by_ratio, by_blocks in zip(self.by_ratio, self.by_blocks, strict=True):
            by_ratio.draw(SweepPlot.draw, story.by_ratio(), story.parent, on_ratios, "channel ratio")
            by_blocks.draw(SweepPlot.draw, story.by_blocks(ratio), story.parent, picked, blocks)
        self.layers.draw(LayerPlot.draw, story.parent, shown.measured if shown else None)
        hint = "Click a point to pick that cut. The dashed line is the parent." if story.points else "No cut yet."
        self.picked_text.setText(str(picked) if picked else hint)

    def _fill_table(self) -> None:
        story, compared, cut = self.story, self.story.compared, self.story.cut
        in_sweep = "in the sweep, in PyTorch"
        rows = [("Parent", story.parent, in_sweep), (cut and cut.title, cut and cut.measured, in_sweep)]
        if compared:
            how = f"on {compared.pictures:,} validation pictures, in {compared.runtime}"
            rows += [("Parent", compared.parent, how), ("Pruned and fine-tuned", compared.child, how)]
        self.table.clear()
        for name, each, how in rows:
            if each:
                figures = f"{each.map50:.3f}", f"{each.megabytes:.2f}", f"{each.milliseconds:.1f}"
                self.table.add_row(name, *figures, f"{each.map50_95:.3f}", how)
