"""Plots of runs: losses, learning rate, mAP and each class's AP."""

import html
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QWidget

from app.plots import NO_PEN, Plot, Slot
from app.widgets import column, row
from uavdetect.palette import LINES
from uavdetect.training.history import Curves

MAX_POINTS = 150  # more steps than this are averaged in groups
MAX_BARS = 8  # the weakest classes
Series = Mapping[str, tuple[Sequence[float], Sequence[float]]]  # epochs and values, by name


class CurvePlot(Plot):
    def __init__(self, title: str, legend_corner: tuple[int, int] | None = None, marked: bool = False) -> None:
        super().__init__(title, "epoch")
        self.curves: dict[str, Any] = {}
        self._marked = marked
        self._colours: dict[str, str] = {}
        if legend_corner:
            self.addLegend(offset=legend_corner, verSpacing=-6, colCount=2)
        self.showGrid(y=True, alpha=0.15)
        if marked:  # a share
            self.getAxis("left").setTicks([[(tenths / 10, f"{tenths / 10:g}") for tenths in range(2, 11, 2)]])
        self.setLimits(xMin=0, yMin=0)
        self.restyle()

    def draw(self, series: Series, end: float, across: str = "epoch") -> None:
        self.set_across(across)
        drawn = {name: colour for (name, (xs, _)), colour in zip(series.items(), cycle(LINES)) if len(xs)}
        if drawn != self._colours:
            self._colours = drawn
            self.clear()
            self.curves = {name: self._curve(name, colour) for name, colour in drawn.items()}
        for name, curve in self.curves.items():
            curve.setData(*map(_thinned, series[name]))
        highest = max((curve.yData.max() for curve in self.curves.values()), default=1)
        # The room above the curves is the legend's.
        self.setRange(xRange=(0, end * 1.03 or 1), yRange=(0, 1.19 if self._marked else highest * 1.3), padding=0)

    def _curve(self, name: str, colour: str) -> Any:
        marks = {"symbol": "o", "symbolSize": 6, "symbolBrush": colour, "symbolPen": None} if self._marked else {}
        return self.plot(name=html.escape(name), pen=self.line(colour), antialias=True, **marks)


def _thinned(values: Sequence[float]) -> np.ndarray:
    starts = np.arange(0, len(values), 1 + len(values) // MAX_POINTS)
    return np.add.reduceat(values, starts) / np.diff(starts, append=len(values))


class LossPlot(CurvePlot):
    def __init__(self) -> None:
        super().__init__("Losses", legend_corner=(-1, 1))

    def show_curves(self, curves: Curves) -> None:
        steps = curves.steps
        epochs, names = [step.epoch for step in steps], steps[0].losses if steps else ()
        self.draw({name: (epochs, [step.losses[name] for step in steps]) for name in names}, curves.last_epoch)


class ScorePlot(CurvePlot):
    def __init__(self) -> None:
        super().__init__("Validation", legend_corner=(5, 1), marked=True)

    def show_curves(self, curves: Curves) -> None:
        checks = curves.validations
        scores = {"mAP50": [each.map50 for each in checks], "mAP50-95": [each.map50_95 for each in checks]}
        epochs = [each.epoch for each in checks]
        self.draw({name: (epochs, values) for name, values in scores.items()}, curves.last_epoch)


class RatePlot(CurvePlot):
    def __init__(self) -> None:
        super().__init__("Learning rate")

    def show_curves(self, curves: Curves) -> None:
        steps = curves.steps
        self.draw({"rate": ([step.epoch for step in steps], [step.rate for step in steps])}, curves.last_epoch)


class ClassPlot(Plot):
    def __init__(self) -> None:
        super().__init__("AP50 by class")
        self._shown: dict[str, float] | None = None
        self.setXRange(0, 1.05, padding=0)

    def draw(self, ap50: dict[str, float], colours: Mapping[str, str]) -> None:
        weakest = dict(sorted(ap50.items(), key=lambda pair: pair[1])[:MAX_BARS])
        if weakest == self._shown:
            return
        self._shown = weakest
        self.clear()
        ticks = [(place, f"{name[:14]} {score:.2f}") for place, (name, score) in enumerate(weakest.items())]
        self.getAxis("left").setTicks([ticks])
        if weakest:
            bars = {"x0": 0, "y": np.arange(len(weakest)), "height": 0.7, "width": list(weakest.values())}
            self.addItem(pg.BarGraphItem(**bars, brushes=[colours[name] for name in weakest], pen=NO_PEN))
            self.setYRange(-0.7, len(weakest) - 0.3, padding=0)


class RunPlots(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.losses, self.scores, self.rate, self.classes = (
            Slot(LossPlot),
            Slot(ScorePlot),
            Slot(RatePlot),
            Slot(ClassPlot),
        )
        self.setLayout(row((self.losses, 4), (self.scores, 4), (column(self.classes, self.rate, spacing=0), 3)))

    def draw(self, curves: Curves, colours: Mapping[str, str]) -> None:
        self.losses.draw(LossPlot.show_curves, curves)
        self.scores.draw(ScorePlot.show_curves, curves)
        self.rate.draw(RatePlot.show_curves, curves)
        self.classes.draw(ClassPlot.draw, curves.validations[-1].ap50 if curves.validations else {}, colours)
