"""The list of events, each with its best crop. Crops are cut only for the rows that are on screen."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from app import theme
from app.canvas.view import to_image
from app.jobs import Worker
from app.tables import ROOT, Index, Rows
from app.widgets import clock
from uavdetect.crops import close_look
from uavdetect.errors import USER_ERRORS
from uavdetect.inference.events import Events, events_of
from uavdetect.rows import SMALL_ROW
from uavdetect.video.reel import Reel, open_reel

NO_EVENTS = events_of(np.zeros(0, SMALL_ROW))
SIDE, PAD = 48, 4
MAX_CROPS = 1000


def thumbnail(rgb: np.ndarray, xyxy: np.ndarray) -> QImage:
    return to_image(close_look(rgb, xyxy, 2 * SIDE))


class EventList(QListView):
    picked = Signal(object)  # the event's best row

    def __init__(self, on_problem: Callable[[str], object]) -> None:
        super().__init__()
        self.events, self.classes = NO_EVENTS, list[str]()
        self.colours: Mapping[str, str] = {}
        self.began: datetime | None = None  # of live video
        self.crops: dict[object, tuple[int, QImage]] = {}  # by event: the frame that each was cut from, and the crop
        self.may_cut: Callable[[], bool] = lambda: True
        self._source: Path | None = None
        self._reel: Reel | None = None  # the worker's own
        self._cutting = False
        self._worker, self._rows = Worker(self, on_problem), Rows(self, {})
        self.setModel(self._rows)
        self.setItemDelegate(_Line(self))
        self.setUniformItemSizes(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.clicked.connect(lambda index: self.picked.emit(self.events.best[index.row()]))

    def open(self, source: Path | None, began: datetime | None = None) -> None:
        self._source, self.began, self.crops = source, began, {}
        self._worker.call(self._close_reel)
        self.show_events(NO_EVENTS, [], {})

    def show_events(self, events: Events, classes: Sequence[str], colours: Mapping[str, str]) -> None:
        bar = self.verticalScrollBar()
        follows = self.began and bar.value() == bar.maximum()
        self.events, self.classes, self.colours = events, list(classes), colours
        self._rows.resize(len(events))
        if follows:
            self.scrollToBottom()
        self.viewport().update()

    def select_track(self, track: int) -> None:
        rows = np.flatnonzero(self.events.best["track"] == (track or -1))
        if len(rows):
            self.setCurrentIndex(self._rows.index(int(rows[0])))
        elif track:
            self.setCurrentIndex(ROOT)

    def step(self, rows: int) -> None:
        if len(self.events):
            row = min(max(self.currentIndex().row() + rows, 0), len(self.events) - 1)
            self.setCurrentIndex(self._rows.index(row))
            self.picked.emit(self.events.best[row])

    def keep_crop(self, key: object, number: int, crop: QImage) -> None:
        self.crops.pop(key, None)
        self.crops[key] = number, crop
        if len(self.crops) > MAX_CROPS:
            del self.crops[next(iter(self.crops))]

    def crop_of(self, best: np.void) -> QImage:
        """The one that there is; a better one is cut meanwhile."""
        key, number = int(best["track"]) or (int(best["picture"]), *best["xyxy"].tolist()), int(best["picture"])
        have, crop = self.crops.get(key, (None, QImage()))
        if have != number and self._source and not self._cutting and self.may_cut():
            self._cutting = True
            self._worker.call(partial(self._cut, self._source, best), partial(self._was_cut, self.crops, key, number))
        return crop

    def _cut(self, source: Path, best: np.void) -> QImage:
        with suppress(*USER_ERRORS):  # the player names the damage
            self._reel = self._reel or open_reel(source)
            return thumbnail(self._reel.frame(int(best["picture"])).pixels(), best["xyxy"])
        return QImage()

    def _was_cut(self, crops: dict, key: object, number: int, crop: QImage) -> None:
        self._cutting = False
        if crops is self.crops:
            self.keep_crop(key, number, crop)
        self.viewport().update()

    def _close_reel(self) -> None:
        if self._reel:
            self._reel.close()
        self._reel = None


class _Line(QStyledItemDelegate):
    def __init__(self, owner: EventList) -> None:
        super().__init__(owner)
        self.owner = owner

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, SIDE + 2 * PAD)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        owner, ink = self.owner, theme.colours()
        first, last, best = (column[index.row()] for column in vars(owner.events).values())
        name, tile = owner.classes[best["kind"]], QRect(option.rect.x() + PAD, option.rect.y() + PAD, SIDE, SIDE)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, QColor(ink.selected))
        painter.fillRect(tile, QColor(ink.border))
        painter.drawImage(tile, owner.crop_of(best))
        painter.fillRect(QRect(tile.right() + 1, tile.y(), 4, SIDE), QColor(owner.colours[name]))
        title = f"{name} {best['score']:.2f}" + (f"  #{best['track']}" if best["track"] else "")
        seen = f"{self._when(first)} – {self._when(last)}" if best["track"] else f"frame {best['picture']}"
        text = QRect(tile.right() + 12, tile.y() + 4, option.rect.width() - SIDE - 20, SIDE - 8)
        for line, colour, place in (
            (title, ink.text, Qt.AlignmentFlag.AlignTop),
            (seen, ink.muted, Qt.AlignmentFlag.AlignBottom),
        ):
            painter.setPen(QColor(colour))
            painter.drawText(
                text, place, option.fontMetrics.elidedText(line, Qt.TextElideMode.ElideMiddle, text.width())
            )

    def _when(self, row: np.void) -> str:
        began, seconds = self.owner.began, float(row["time"])
        return f"{began + timedelta(seconds=seconds):%H:%M:%S}" if began else clock(seconds)
