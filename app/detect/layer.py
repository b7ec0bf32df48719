"""Detections for watching: trails behind the tracks, and a magnified inset of each tiny target."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from app.canvas.overlay import HALO, MAX_CAPTIONS, DetectionLayer, at_least, paint_caption
from app.canvas.view import FrameView
from uavdetect.boxes import NO_TRACK, Boxes, centres, sides
from uavdetect.crops import corner_of, crop_side
from uavdetect.inference.drawing import caption
from uavdetect.rows import targets_of

TRAIL_SECONDS = 2.0
INSET_SIDE, GAP = 104, 6  # screen pixels
TINY = 48  # screen pixels; a longer target needs no inset
MAX_TRAILS = 20
CLICK_SIDE = 24


class WatchLayer(DetectionLayer):
    def __init__(self, view: FrameView, threshold: float, on_click: Callable[[Boxes], object]) -> None:
        super().__init__(view, threshold)
        self.hidden: set[str] = set()
        self.recent: np.ndarray = np.zeros(0)  # the rows of the last TRAIL_SECONDS
        self.trails = self.insets = True
        self.selected = Boxes.of()  # none or one; its track stays selected in other frames
        self.inset_places: list[tuple[QRectF, Boxes]] = []  # as last painted
        self._on_click = on_click

    @property
    def shown(self) -> Boxes:
        return self.fixed_filter()(self.boxes)

    @property
    def meant(self) -> Boxes:
        """The selected target if it is in this frame, or else the surest."""
        shown = self.shown
        return (own if len(own := shown[self._is_selected(shown)]) else shown)[:1]

    def fixed_filter(self) -> Callable[[Boxes], Boxes]:
        """It shows what is shown now, also after the user has changed that."""
        threshold, hidden = self.threshold, list(self.hidden)
        return lambda boxes: boxes[(boxes.scores >= threshold) & ~np.isin(boxes.labels, hidden)]

    def paint(self, painter: QPainter) -> None:
        targets = targets_of(self.shown)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for row in range(min(len(targets), MAX_TRAILS) if self.trails and len(self.recent) else 0):
            self._paint_trail(painter, targets[[row]])
        super().paint(painter)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for xyxy in targets.xyxy[self._is_selected(targets)]:
            painter.setPen(QPen(QColor("white"), 1.5))
            painter.drawRect(self.view.screen_rect(xyxy).adjusted(-4, -4, 4, 4))
        self.inset_places = []
        if self.insets:
            self._paint_insets(painter, targets[sides(targets.xyxy).max(axis=1) * self.view.zoom < TINY])

    def press(self, position: QPointF) -> bool:
        shown = self.shown
        boxes = [(at_least(self.view.screen_rect(xyxy), CLICK_SIDE), shown[[n]]) for n, xyxy in enumerate(shown.xyxy)]
        clicked = next((box for place, box in self.inset_places + boxes if place.contains(position)), None)
        if clicked is not None:
            self._on_click(clicked)
        return clicked is not None

    def _is_selected(self, boxes: Boxes) -> np.ndarray:
        if len(self.selected) and self.selected.tracks[0] != NO_TRACK:
            return boxes.tracks == self.selected.tracks[0]
        return (boxes.xyxy[:, None] == self.selected.xyxy).all(axis=2).any(axis=1)

    def _paint_trail(self, painter: QPainter, target: Boxes) -> None:
        if (track := target.tracks[0]) != NO_TRACK:
            way = centres(self.recent["xyxy"][self.recent["track"] == track])
            # It stops short of the target, which it would hide.
            way = way[(np.abs(way - centres(target.xyxy)) > sides(target.xyxy) / 2).any(axis=1)]
            line = QPolygonF([QPointF(x, y) for x, y in self.view.screen_points(way).tolist()])
            painter.setPen(QPen(QColor(self.colours[target.labels[0]]), 1))
            painter.drawPolyline(line)

    def _paint_insets(self, painter: QPainter, targets: Boxes) -> None:
        """Along the bottom and then the top, wherever they cover no target. By track, so that each keeps its place."""
        view, rects = (
            self.view,
            [self.view.screen_rect(xyxy).adjusted(-8, -24, 8, 8) for xyxy in self.shown.xyxy[:MAX_CAPTIONS]],
        )
        lefts = range(GAP, view.width() - INSET_SIDE, INSET_SIDE + GAP)
        slots = (
            QRectF(left, top, INSET_SIDE, INSET_SIDE)
            for top in (view.height() - INSET_SIDE - GAP, GAP)
            for left in lefts
        )
        free = (slot for slot in slots if not any(map(slot.intersects, rects)))
        targets = targets[: len(lefts)]
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        for inset, row in zip(free, np.argsort(targets.tracks, kind="stable"), strict=False):
            side, colour = crop_side(targets.xyxy[row]), self.colours[targets.labels[row]]
            left, top = corner_of(centres(targets.xyxy[row]), side).tolist()
            painter.fillRect(inset, HALO)
            painter.drawImage(inset, view.image, QRectF(left, top, side, side))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.setPen(QPen(QColor(colour), 2))
            painter.drawRect(inset)
            text = f"#{targets.tracks[row]} {targets.labels[row]}" if targets.tracks[row] else caption(targets, row)
            text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, INSET_SIDE - 8)
            paint_caption(painter, QRectF(inset.x() + 1, inset.bottom() + 2, 1, 1), text, colour)
            self.inset_places.append((inset, targets[[row]]))
