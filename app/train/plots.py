"""Live plots of a run's losses, learning rate and mAP."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QWidget

from app import theme
from app.widgets import row
from uavdetect.training.events import Step, Validation

LINES = ("#3D8FD9", "#E69F00", "#00B383", "#DD8AB8")
MAX_POINTS = 150  # more steps than this are averaged in groups


class _Plot(pg.PlotWidget):
    def __init__(self, title: str, legend_corner: tuple[int, int] | None = None, marked: bool = False) -> None:
        super().__init__(background=None, enableMenu=False)
        self.curves: dict[str, Any] = {}
        self._title, self._marked = title, marked
        self._legend = legend_corner and self.addLegend(offset=legend_corner, verSpacing=-6, colCount=2)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.showGrid(y=True, alpha=0.15)
        self.setLimits(xMin=0, yMin=0)
        self.setStyleSheet("background: transparent")
        for side in ("left", "bottom"):
            self.getAxis(side).enableAutoSIPrefix(False)
            self.getAxis(side).setStyle(maxTextLevel=1, maxTickLevel=1)
        self.restyle()

    def restyle(self) -> None:
        colours = theme.colours()
        self.setTitle(self._title, color=colours.text, bold=True)
        self.setLabel("bottom", "epoch", color=colours.muted)
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(colours.faint)
            self.getAxis(side).setTextPen(colours.muted)
        if self._legend is not None:
            self._legend.setLabelTextColor(colours.text)

    def draw(self, epochs: list[float], series: dict[str, list[float]], last_epoch: float) -> None:
        if self.curves.keys() != series.keys():
            self.clear()
            self.curves = {name: self._curve(name, colour) for name, colour in zip(series, LINES, strict=False)}
        for name, curve in self.curves.items():
            curve.setData(_thinned(epochs), _thinned(series[name]))
        highest = max((curve.yData.max() for curve in self.curves.values()), default=1)
        # The room above the curves is the legend's.
        self.setRange(
            xRange=(0, last_epoch * 1.03 or 1), yRange=(0, 1.19 if self._marked else highest * 1.3), padding=0
        )

    def _curve(self, name: str, colour: str) -> Any:
        marks = {"symbol": "o", "symbolSize": 6, "symbolBrush": colour, "symbolPen": None} if self._marked else {}
        return self.plot(name=name, pen=pg.mkPen(colour, width=1.6), antialias=True, **marks)


def _thinned(values: list[float]) -> np.ndarray:
    starts = np.arange(0, len(values), 1 + len(values) // MAX_POINTS)
    return np.add.reduceat(values, starts) / np.diff(starts, append=len(values))


class RunPlots(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.losses = _Plot("Losses", legend_corner=(-1, 1))
        self.rate = _Plot("Learning rate")
        self.scores = _Plot("Validation", legend_corner=(5, 1), marked=True)
        self.setLayout(row((self.losses, 4), (self.scores, 4), (self.rate, 3)))

    def draw(self, steps: list[Step], validations: list[Validation]) -> None:
        epochs, checked = [step.epoch for step in steps], [each.epoch for each in validations]
        last = max(epochs[-1:] + checked[-1:], default=0)
        names = steps[0].losses if steps else ()
        self.losses.draw(epochs, {name: [step.losses[name] for step in steps] for name in names}, last)
        self.rate.draw(epochs, {"rate": [step.rate for step in steps]} if steps else {}, last)
        scores = {"mAP50": [each.map50 for each in validations], "mAP50-95": [each.map50_95 for each in validations]}
        self.scores.draw(checked, scores if validations else {}, last)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.layout():
            for plot in (self.losses, self.rate, self.scores):
                plot.restyle()
