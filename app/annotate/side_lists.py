"""The class list and the list of a picture's boxes."""

from collections.abc import Mapping
from functools import cache

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from app import theme
from app.canvas.box_tool import size_text, title
from uavdetect.boxes import NO_TRACK, Boxes

CLASS_KEYS = "1234567890"


@cache
def swatch(colour: str) -> QIcon:
    """From a pixmap, or it would be drawn from its font each time. Selection must not tint it."""
    pixmap = theme.icon("square-rounded", colour).pixmap(32, 32)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


class _SwatchList(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys belong to the picture
        self._rows: list[tuple[str, str]] = []
        self.setMinimumHeight(2 * self.fontMetrics().height())
        self.setIconSize(QSize(16, 16))
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def _fill(self, rows: list[tuple[str, str]], current: int | None) -> None:
        if rows != self._rows:
            self._rows = rows
            self.clear()
            for text, colour in rows:
                self.addItem(QListWidgetItem(swatch(colour), text))
        self.setCurrentRow(-1 if current is None else current)


class ClassList(_SwatchList):
    def show_classes(self, classes: list[str], colours: Mapping[str, str], current: str) -> None:
        keys = [f"{key}   " for key in CLASS_KEYS] + [""] * len(classes)
        self._fill(
            [(key + name, colours[name]) for key, name in zip(keys, classes, strict=False)], classes.index(current)
        )


class BoxList(_SwatchList):
    def show_boxes(self, boxes: Boxes, proposals: Boxes, colours: Mapping[str, str], current: int | None) -> None:
        rows = [(_described(boxes, row), colours[name]) for row, name in enumerate(boxes.labels)]
        for name, score in zip(proposals.labels, proposals.scores, strict=True):
            rows.append((f"{name}?   proposed, {score:.2f}", colours[name]))
        self._fill(rows, current)


def _described(boxes: Boxes, row: int) -> str:
    keyframe = "" if boxes.tracks[row] == NO_TRACK else "keyframe"
    made = {"person": keyframe, "follower": "followed", "model": "accepted"}[boxes.makers[row]]
    parts = title(boxes, row), size_text(boxes.xyxy[row]), made, "difficult" * bool(boxes.difficult[row])
    return "   ".join(filter(None, parts))
