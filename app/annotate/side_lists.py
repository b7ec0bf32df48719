"""The class list and the list of a picture's boxes."""

from collections.abc import Mapping
from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from app import theme
from app.canvas.box_tool import size_text
from uavdetect.boxes import Boxes

CLASS_KEYS = "1234567890"


@cache
def _swatch(colour: str) -> QIcon:
    return theme.icon("square-rounded", colour)


class _SwatchList(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys belong to the picture
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def _fill(self, rows: list[tuple[str, str]], current: int | None) -> None:
        self.clear()
        for text, colour in rows:
            self.addItem(QListWidgetItem(_swatch(colour), text))
        self.setCurrentRow(-1 if current is None else current)


class ClassList(_SwatchList):
    def show_classes(self, classes: list[str], colours: Mapping[str, str], current: str) -> None:
        keys = [f"{key}   " for key in CLASS_KEYS] + [""] * len(classes)
        self._fill(
            [(key + name, colours[name]) for key, name in zip(keys, classes, strict=False)], classes.index(current)
        )


class BoxList(_SwatchList):
    def show_boxes(self, boxes: Boxes, colours: Mapping[str, str], current: int | None) -> None:
        rows = [
            (f"{name}   {size_text(xyxy)}{'   difficult' if difficult else ''}", colours[name])
            for name, xyxy, difficult in zip(boxes.labels, boxes.xyxy, boxes.difficult, strict=True)
        ]
        self._fill(rows, current)
