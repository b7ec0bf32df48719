"""What the model in training makes of a few validation pictures."""

from functools import partial

from PySide6.QtCore import QPointF
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from app.canvas.overlay import DetectionLayer
from app.canvas.view import FrameView, to_image
from app.jobs import Worker
from app.session import Session
from app.widgets import row
from uavdetect.boxes import centres, sides
from uavdetect.inference.settings import DEFAULT_THRESHOLD
from uavdetect.labels.jsonl import boxes_from_json
from uavdetect.pictures import read_picture
from uavdetect.training.events import Preview

COUNT = 6
VIEW_SIDE, TARGET_SHARE = 140, 0.35


class Previews(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._worker = Worker(self, on_problem=lambda _: None)  # a picture may since have been deleted
        self._shown: list[Preview] = []
        self.layers = [DetectionLayer(FrameView(), DEFAULT_THRESHOLD) for _ in range(COUNT)]
        for layer in self.layers:
            layer.view.setMinimumSize(60, VIEW_SIDE)
        self.setLayout(row(*((layer.view, 1) for layer in self.layers), spacing=6))
        self.setFixedHeight(VIEW_SIDE + 20)

    def show_previews(self, previews: list[Preview]) -> None:
        project = self._session.project
        if previews == self._shown or not project:
            return
        self._shown = previews
        for layer in self.layers[len(previews) :]:
            layer.view.show_image(QImage())
        for layer, preview in zip(self.layers, previews, strict=False):
            path = project.picture_folder / preview.picture
            self._worker.call(partial(lambda p: to_image(read_picture(p)), path), partial(self._show, layer, preview))

    def _show(self, layer: DetectionLayer, preview: Preview, image: QImage) -> None:
        if preview not in self._shown:
            return
        layer.truth, layer.boxes = boxes_from_json(preview.truth), boxes_from_json(preview.found)
        layer.colours = self._session.colours(layer.boxes.labels)
        target = layer.truth.xyxy[0]
        layer.view.show_image(image)
        layer.view.look_at(QPointF(*centres(target)), VIEW_SIDE * TARGET_SHARE / max(sides(target).max(), 12))
