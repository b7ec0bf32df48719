"""Plots of pruning: the scales, the sweeps, and each layer's channels."""

from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent

from app import theme
from app.plots import NO_PEN, Plot
from uavdetect.palette import LINES
from uavdetect.training.events import SCALE_BINS, SCALE_LIMIT, Measured, Point, Scales

BEFORE, AFTER, PICKED = LINES[7], LINES[0], LINES[1]


class ScalePlot(Plot):
    """The zeros stand apart, and the square root keeps their bar from flattening the others."""

    def __init__(self) -> None:
        super().__init__("BN scales", "size of the scale", "share of the scales")
        self.addLegend(offset=(-1, 1), verSpacing=-6)
        shares = (0, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 1)
        self.getAxis("left").setTicks([[(share**0.5, f"{share:.0%}") for share in shares]])
        self.setRange(xRange=(-0.15, SCALE_LIMIT + 0.05), yRange=(0, 1.02), padding=0)
        self.restyle()

    def draw(self, first: Scales | None, latest: Scales | None) -> None:
        self.clear()
        if not first or not latest:
            return
        edges = np.linspace(0, SCALE_LIMIT, SCALE_BINS + 1)
        total = latest.zeros + sum(latest.counts)
        bars = {"x0": edges[:-1], "x1": edges[1:], "height": np.sqrt(np.divide(latest.counts, total))}
        self.addItem(pg.BarGraphItem(**bars, brush=AFTER, pen=NO_PEN, name="now"))
        zeros = {"x0": [-0.09], "x1": [-0.01], "height": [latest.zero_share**0.5]}
        self.addItem(pg.BarGraphItem(**zeros, brush=PICKED, pen=NO_PEN, name=f"zero: {latest.zero_share:.0%}"))
        self.plot(edges, np.sqrt(np.divide(first.counts, total)), stepMode="center", pen=BEFORE, name="at the start")


class SweepPlot(Plot):
    """One measure against the ratio or the blocks. A click picks the nearest point across."""

    def __init__(
        self, title: str, measure: str, place: Callable[[Point], float], pick: Callable[[Point], object]
    ) -> None:
        super().__init__(title)
        self.points: list[Point] = []
        self.place, self._measure, self._pick = place, measure, pick
        self.showGrid(y=True, alpha=0.15)
        self.getAxis("left").setWidth(40)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def draw(self, points: list[Point], parent: Measured | None, picked: Point | None, across: str) -> None:
        self.clear()
        self.set_across(across)
        self.points = points
        xs, ys = [self.place(each) for each in points], [getattr(each.measured, self._measure) for each in points]
        marks = {"symbol": "o", "symbolPen": None, "antialias": True}
        self.plot(xs, ys, pen=self.line(AFTER), symbolSize=7, symbolBrush=AFTER, **marks)
        if picked in points:
            index = points.index(picked)
            self.plot([xs[index]], [ys[index]], symbolSize=13, symbolBrush=PICKED, **marks)
        if parent and self._measure == "map50":
            pen = self.line(theme.colours().muted, 1, style=Qt.PenStyle.DashLine)
            self.addItem(pg.InfiniteLine(parent.map50, angle=0, pen=pen))
            ys.append(parent.map50)
        right = max([1, *xs])
        self.setRange(xRange=(-0.04 * right, 1.04 * right), yRange=(0, 1.15 * max(ys, default=0) or 1), padding=0)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        across = self.place_of(event).x()
        if self.points:
            self._pick(min(self.points, key=lambda point: abs(self.place(point) - across)))


class LayerPlot(Plot):
    def __init__(self) -> None:
        super().__init__("Channels of each layer", "layer, from the input")
        self.addLegend(offset=(5, 1), verSpacing=-6, colCount=2)
        self.getAxis("left").setWidth(40)
        self.restyle()

    def draw(self, parent: Measured | None, child: Measured | None) -> None:
        self.clear()
        if not parent or not child:
            return
        places = np.arange(len(parent.widths)) + 1
        for name, model, colour in (("before", parent, BEFORE), ("after", child, AFTER)):
            heights = [model.widths.get(layer, 0) for layer in parent.widths]
            self.addItem(pg.BarGraphItem(x=places, height=heights, width=0.8, brush=colour, pen=NO_PEN, name=name))
        self.setRange(xRange=(0, len(places) + 1), yRange=(0, 1.05 * max(parent.widths.values())), padding=0)
