"""A plot that follows the theme and takes no mouse input."""

import html
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent

from app import theme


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

    def set_across(self, text: str) -> None:
        self._texts["bottom"] = text
        self.restyle()

    def set_texts(self, title: str, across: str, up: str) -> None:
        self._texts = {"title": title, "bottom": across, "left": up}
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
