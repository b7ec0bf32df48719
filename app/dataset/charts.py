"""The boxes as a network sees them: sizes, anchors, positions, and some training inputs."""

from collections.abc import Mapping

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from app import theme
from app.canvas.overlay import DetectionLayer
from app.canvas.view import FrameView, to_image
from app.plots import NO_PEN, Plot, Slot
from app.widgets import row
from uavdetect.boxes import Boxes
from uavdetect.health.view import NetworkView

MAX_POINTS = 1000
BINS_AN_OCTAVE = 4
INPUTS = 5
# Sizes are plotted by their logarithm, since they span from specks to whole pictures.
OCTAVES = [[(power, f"{2**power}") for power in range(14)]]


class SizePlot(Plot):
    def __init__(self) -> None:
        super().__init__("Box sizes", "long side, px")
        self.getAxis("bottom").setTicks(OCTAVES)

    def draw(self, view: NetworkView | None) -> None:
        self.clear()
        if view is None:
            return
        logs, ink, limit = np.log2(np.maximum(view.sizes.max(axis=1), 1)), theme.colours(), np.log2(view.smallest)
        steps = np.floor((logs - limit) * BINS_AN_OCTAVE)  # so that the limit is an edge between two bars
        bins, counts = np.unique(steps, return_counts=True)
        brushes = [ink.bad if step < 0 else ink.accent_hover for step in bins]
        bars = {"x0": limit + bins / BINS_AN_OCTAVE, "width": 0.9 / BINS_AN_OCTAVE, "height": counts}
        self.addItem(pg.BarGraphItem(**bars, brushes=brushes, pen=NO_PEN))
        self.addLine(x=limit, pen=pg.mkPen(ink.bad, style=Qt.PenStyle.DashLine))
        self.setXRange(min(logs.min(), limit) - 0.3, max(logs.max(), limit) + 0.3)


class AnchorPlot(Plot):
    def __init__(self) -> None:
        super().__init__("Anchors", "width, px", "height, px")
        for side in ("bottom", "left"):
            self.getAxis(side).setTicks(OCTAVES)

    def draw(self, view: NetworkView | None, colours: Mapping[str, str]) -> None:
        self.clear()
        if view is None:
            return
        sizes, labels = (each[:: 1 + len(view.sizes) // MAX_POINTS] for each in (view.sizes, view.labels))
        points, ink = np.log2(np.maximum(sizes, 1)), theme.colours()
        for name in dict.fromkeys(labels):
            self.addItem(pg.ScatterPlotItem(pos=points[labels == name], size=3, pen=None, brush=f"{colours[name]}90"))
        self.addItem(pg.ScatterPlotItem(pos=np.log2(view.anchors), symbol="+", size=12, pen=ink.panel, brush=ink.text))


class PlacePlot(Plot):
    def __init__(self) -> None:
        super().__init__("Positions")
        self.invertY()
        for side in ("left", "bottom"):
            self.hideAxis(side)

    def draw(self, heat: np.ndarray) -> None:
        self.clear()
        image = pg.ImageItem(np.log1p(heat), colorMap="viridis", levels=(0, max(np.log1p(heat.max()), 1)))
        image.setRect(QRectF(0, 0, 4, 3))
        self.addItem(image)
        self.setAspectLocked()


class Charts(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.sizes, self.anchors, self.places = Slot(SizePlot), Slot(AnchorPlot), Slot(PlacePlot)
        self.setLayout(row((self.sizes, 1), (self.anchors, 1), (self.places, 1)))

    def draw(self, view: NetworkView | None, heat: np.ndarray, colours: Mapping[str, str]) -> None:
        self.sizes.draw(SizePlot.draw, view)
        self.anchors.draw(AnchorPlot.draw, view, colours)
        self.places.draw(PlacePlot.draw, heat)


class Inputs(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.layers = [DetectionLayer(FrameView(), threshold=0, captions=False) for _ in range(INPUTS)]
        for layer in self.layers:
            layer.view.setMinimumSize(60, 60)
        self.setLayout(row(*((layer.view, 1) for layer in self.layers), spacing=6))
        self.setFixedHeight(132)

    def show_inputs(self, inputs: list[tuple[np.ndarray, Boxes]], colours: Mapping[str, str]) -> None:
        for place, layer in enumerate(self.layers):
            layer.boxes, layer.colours = inputs[place][1] if inputs else Boxes.of(), colours
            layer.view.show_image(to_image(inputs[place][0]) if inputs else QImage())
