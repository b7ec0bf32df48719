"""A plot that follows the theme and takes no mouse input, and its place on a page."""

import html
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QSize, QTimer
from PySide6.QtGui import QMouseEvent, QShowEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from app import theme
from app.widgets import column

NO_PEN = pg.mkPen(None)
TURN_GAP_MILLISECONDS = 4  # in which the window paints and hears its user


class Plot(pg.PlotWidget):
    def __init__(self, title: str, across: str = "", up: str = "") -> None:
        super().__init__(background=None, enableMenu=False)
        self._texts: dict[str, str] = {"title": title, "bottom": across, "left": up}
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.setStyleSheet("background: transparent")
        for side in ("left", "bottom"):
            self.getAxis(side).enableAutoSIPrefix(False)
            self.getAxis(side).setStyle(maxTextLevel=1, maxTickLevel=1)
        self.restyle()

    def line(self, colour: str, width: float = 1.6, **options: Any) -> Any:
        """A pen. pyqtgraph counts its width in the screen's own pixels."""
        return pg.mkPen(colour, width=width * self.devicePixelRatioF(), **options)

    def place_of(self, event: QMouseEvent) -> QPointF:
        return self.getViewBox().mapSceneToView(self.mapToScene(event.position().toPoint()))

    def set_across(self, text: str) -> None:
        self.set_texts(self._texts["title"], text, self._texts["left"])

    def set_texts(self, title: str, across: str, up: str) -> None:
        if (texts := {"title": title, "bottom": across, "left": up}) != self._texts:
            self._texts = texts
            self.restyle()

    def restyle(self) -> None:
        colours = theme.colours()
        self.setTitle(html.escape(self._texts["title"]), color=colours.text, bold=True)
        for side in ("left", "bottom"):
            if self._texts[side]:
                self.setLabel(side, self._texts[side], color=colours.muted)
                self.getAxis(side).resizeEvent()  # centres the new text
            self.getAxis(side).setPen(colours.faint)
            self.getAxis(side).setTextPen(colours.muted)
        if (legend := self.getPlotItem().legend) is not None:
            legend.setLabelTextColor(colours.text)

    def changeEvent(self, event: Any) -> None:
        if event.type() == QEvent.Type.PaletteChange and "_texts" in vars(self):
            self.restyle()
        super().changeEvent(event)


AnyPlot = TypeVar("AnyPlot", bound=Plot)


class Slot(QWidget, Generic[AnyPlot]):
    """Makes and draws its plot only on screen. Slots take turns, since a page of plots at once would stall."""

    _free_at: ClassVar[float] = 0.0

    def __init__(self, make: Callable[[], AnyPlot]) -> None:
        super().__init__()
        self._make = make
        self._work: Callable[[AnyPlot], object] | None = lambda _: None
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._take_turn)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    @cached_property
    def plot(self) -> AnyPlot:
        self.setLayout(column(plot := self._make()))
        return plot

    @property
    def is_drawn(self) -> bool:
        return self._work is None

    def draw(self, work: Callable[..., object], *arguments: object) -> None:
        """`work` gets the plot and the arguments. It takes the place of any that has not had its turn."""
        self._work = lambda plot: work(plot, *arguments)
        self._wait()

    def sizeHint(self) -> QSize:
        return QSize(600, 480)  # as pyqtgraph's, so that nothing moves when the plot comes

    def showEvent(self, event: QShowEvent) -> None:
        self._wait()

    def _wait(self) -> None:
        if self._work and self.isVisible() and not self._timer.isActive():
            self._timer.start()

    def _take_turn(self) -> None:
        if time.monotonic() < Slot._free_at:
            self._timer.start(TURN_GAP_MILLISECONDS)
        elif "plot" not in vars(self):
            self.plot.show()
            self._end_turn()
        elif work := self._work:
            self._work = None
            work(self.plot)
            self._end_turn()

    def _end_turn(self) -> None:
        Slot._free_at = time.monotonic() + TURN_GAP_MILLISECONDS / 1000
        self._wait()
