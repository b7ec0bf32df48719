"""Models' boxes in one view. On a labelled frame, their colours say what is right and what is wrong."""

from collections.abc import Mapping
from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from app.canvas.overlay import MAX_CAPTIONS, DetectionLayer, paint_box, paint_caption
from app.canvas.view import FrameView
from app.compare.contenders import LETTERS
from uavdetect.boxes import Boxes
from uavdetect.evaluation.watching import judged
from uavdetect.palette import LINES

HIT, FALSE_ALARM, MISS = "#2FD6A3", "#FF5A5F", "#F0E442"
SPREAD = 3  # screen pixels between the outlines of overlaid models


@dataclass(frozen=True)
class Opinion:
    place: int  # of the model
    name: str
    boxes: Boxes | None  # None until it has reached the frame


class CompareLayer(DetectionLayer):
    def __init__(self, view: FrameView) -> None:
        super().__init__(view, 0)
        self.opinions: list[Opinion] = []
        self.labels: Boxes | None = None

    def show(self, opinions: list[Opinion], labels: Boxes | None, colours: Mapping[str, str]) -> None:
        self.opinions, self.labels, self.colours = opinions, labels, colours
        self.view.update()

    def paint(self, painter: QPainter) -> None:
        overlaid, line = len(self.opinions) > 1, painter.fontMetrics().height() + 2
        for turn, opinion in enumerate(self.opinions):
            if (boxes := opinion.boxes) is None:
                continue
            letter, grow = f"{LETTERS[opinion.place]} " * overlaid, turn * SPREAD
            colours = [LINES[opinion.place] if overlaid else self.colours[name] for name in boxes.labels]
            texts = [f"{letter}{name} {score:.2f}" for name, score in zip(boxes.labels, boxes.scores, strict=True)]
            marks = [*zip(boxes.xyxy, colours, texts, [False] * len(boxes), strict=True)]
            if self.labels is not None:
                false, missed = judged(self.labels, boxes)
                marks = [
                    (xyxy, FALSE_ALARM if wrong else HIT, f"{'✗' if wrong else '✓'} {text}", False)
                    for (xyxy, _, text, _), wrong in zip(marks, false, strict=True)
                ]
                lost = self.labels[missed]
                marks += [
                    (xyxy, MISS, f"{letter}missed {name}", True)
                    for xyxy, name in zip(lost.xyxy, lost.labels, strict=True)
                ]
            for row, (xyxy, colour, text, is_miss) in reversed(list(enumerate(marks))):
                outline = paint_box(
                    painter, self.view.screen_rect(xyxy).adjusted(-grow, -grow, grow, grow), colour, is_miss
                )
                # Misses are named below and the rest above, a line further out for each model.
                edge = outline.bottom() + (turn + 1) * line + 2 if is_miss else outline.top() - turn * line
                if row < MAX_CAPTIONS and outline.intersects(QRectF(painter.window())):
                    paint_caption(painter, QRectF(outline.x(), edge, 1, 1), text, colour, hollow=is_miss)
        for turn, opinion in enumerate(self.opinions):
            corner = QRectF(7, 6 + (turn + 1) * line, 1, 1)
            state = ", not here yet" if opinion.boxes is None else ""
            paint_caption(painter, corner, f"{LETTERS[opinion.place]}  {opinion.name}{state}", LINES[opinion.place])
