"""The class list and the list of a picture's boxes."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QListView

from app.canvas.box_tool import size_text, title
from app.session import CLASS_KEYS
from app.tables import DECORATION, DISPLAY, Rows
from app.theme import swatch
from uavdetect.boxes import NO_TRACK, Boxes


class _SwatchList(QListView):
    """Only the rows on screen are put into words, since a picture may have hundreds of boxes."""

    def __init__(self) -> None:
        super().__init__()
        self._describe: Callable[[int], tuple[str, str]] = lambda _: ("", "")  # a row's text and colour
        self._rows = Rows(
            self, {DISPLAY: lambda n: self._describe(n)[0], DECORATION: lambda n: swatch(self._describe(n)[1])}
        )
        self.setModel(self._rows)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys belong to the picture
        self.setMinimumHeight(2 * self.fontMetrics().height())
        self.setIconSize(QSize(16, 16))
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def _fill(self, count: int, describe: Callable[[int], tuple[str, str]], current: int | None) -> None:
        self._rows.resize(min(count, self._rows.count))
        self._describe = describe
        self._rows.resize(count)
        self.setCurrentIndex(self._rows.index(-1 if current is None else current))
        self.viewport().update()


class ClassList(_SwatchList):
    def show_classes(self, classes: list[str], colours: Mapping[str, str], current: str) -> None:
        keys = [f"{key}   " for key in CLASS_KEYS] + [""] * len(classes)
        self._fill(len(classes), lambda row: (keys[row] + classes[row], colours[classes[row]]), classes.index(current))
        self.setMaximumHeight(max(self.sizeHintForRow(0) * len(classes) + 4, self.minimumHeight()))


class BoxList(_SwatchList):
    def show_boxes(self, boxes: Boxes, proposals: Boxes, colours: Mapping[str, str], current: int | None) -> None:
        def describe(row: int) -> tuple[str, str]:
            if row < len(boxes):
                return _described(boxes, row), colours[boxes.labels[row]]
            name, score = proposals.labels[row - len(boxes)], proposals.scores[row - len(boxes)]
            return f"{name}?   proposed, {score:.2f}", colours[name]

        self._fill(len(boxes) + len(proposals), describe, current)


def _described(boxes: Boxes, row: int) -> str:
    keyframe = "" if boxes.tracks[row] == NO_TRACK else "keyframe"
    made = {"person": keyframe, "follower": "followed", "model": "accepted"}[boxes.makers[row]]
    parts = title(boxes, row), size_text(boxes.xyxy[row]), made, "difficult" * bool(boxes.difficult[row])
    return "   ".join(filter(None, parts))
