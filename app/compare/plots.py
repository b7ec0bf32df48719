"""Drawing an evaluation's charts and its confusion matrix. A click asks for the crops behind it."""

from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent

from app import theme
from app.plots import NO_PEN, Plot
from uavdetect.evaluation.charts import Chart
from uavdetect.palette import LINES

MAX_NAME = 12  # letters on an axis
MAX_WRITTEN_CLASSES = 12  # a larger matrix shows only its colours


def _ticks(names: tuple[str, ...] | list[str], longest: int = MAX_NAME) -> list[list[tuple[int, str]]]:
    return [[(place, name if len(name) <= longest else f"{name[: longest - 1]}…") for place, name in enumerate(names)]]


class ChartPlot(Plot):
    def __init__(self, pick: Callable[[int, int], object] = lambda *_: None) -> None:
        """`pick` gets the model and the group of bars that were clicked."""
        super().__init__("")
        self._pick = pick
        self.chart: Chart | None = None
        self.showGrid(y=True, alpha=0.15)

    def draw(self, chart: Chart) -> None:
        self.clear()
        self.chart = chart
        self.set_texts(chart.title, chart.across, chart.up)
        self.getAxis("bottom").setTicks(_ticks(chart.bars) if chart.bars else None)
        self.setCursor(Qt.CursorShape.PointingHandCursor if chart.bars else Qt.CursorShape.ArrowCursor)
        for (across, up), colour in zip(chart.series, LINES, strict=False):
            if chart.bars:
                self.addItem(
                    pg.BarGraphItem(x=across, height=up, width=0.9 * chart.bar_width, brush=colour, pen=NO_PEN)
                )
            else:
                marks = (
                    {"symbol": "o", "symbolBrush": colour, "symbolPen": None, "symbolSize": 12} if len(up) == 1 else {}
                )
                self.plot(across, up, pen=self.line(colour, 2), antialias=True, **marks)
        self.setRange(xRange=chart.extent, yRange=(0, 1.03), padding=0.01)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.chart and self.chart.bars:
            distances = np.abs(np.array([across for across, _ in self.chart.series]) - self.place_of(event).x())
            self._pick(*divmod(int(distances.argmin()), len(self.chart.bars)))


class ConfusionPlot(Plot):
    def __init__(self, pick: Callable[[int, int], object]) -> None:
        """`pick` gets the true class of the cell that was clicked, and the one that was found."""
        super().__init__("")
        self._pick, self._size = pick, 0
        self.invertY()
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def draw(self, model: str, names: list[str], counts: np.ndarray) -> None:
        """Each cell is coloured by its share of its row: blue where that is right, and red where it is wrong."""
        self.clear()
        self._size, ink = len(names), theme.colours()
        self.set_texts(f"Confusion of {model}", "found", "")
        self.getAxis("bottom").setTicks(_ticks(names, max(3, 36 // len(names))))
        self.getAxis("left").setTicks(_ticks(names))
        cells = np.empty((*counts.shape, 4), np.uint8)
        cells[:], cells[np.diag_indices(len(names))] = theme.rgba(ink.bad), theme.rgba(ink.accent_hover)
        cells[..., 3] = 200 * np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
        self.addItem(pg.ImageItem(cells.swapaxes(0, 1), rect=(-0.5, -0.5, len(names), len(names)), levels=(0, 255)))
        for true, found in zip(*counts.nonzero(), strict=True) if len(names) <= MAX_WRITTEN_CLASSES else ():
            self.addItem(text := pg.TextItem(f"{counts[true, found]:,}", ink.text, anchor=(0.5, 0.5)))
            text.setPos(found, true)
        self.setRange(xRange=(-0.5, len(names) - 0.5), yRange=(-0.5, len(names) - 0.5), padding=0)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        place = self.place_of(event)
        cell = round(place.y()), round(place.x())
        if all(0 <= each < self._size for each in cell):
            self._pick(*cell)
