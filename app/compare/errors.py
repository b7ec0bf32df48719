"""An evaluation's plots, and the crops behind whatever is clicked in them."""

from collections.abc import Generator
from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QComboBox, QGridLayout, QListView, QListWidget, QListWidgetItem, QWidget

from app.canvas.overlay import paint_box
from app.canvas.view import to_image
from app.compare.plots import ChartPlot, ConfusionPlot
from app.jobs import Job
from app.page import Page
from app.plots import Slot
from app.widgets import ElidedLabel, column, label, panel, plain_tip, row
from uavdetect.evaluation import charts
from uavdetect.evaluation.evaluation import Evaluation
from uavdetect.evaluation.examples import Example, examples
from uavdetect.evaluation.matching import RULES
from uavdetect.evaluation.pictures import BACKGROUND, SIZE_NAMES, Cases

SIDE, MAX_CROPS = 84, 120
HINT = "Click a bar or a cell to see the crops behind it."


class ErrorsView(QWidget):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self._evaluation: Evaluation | None = None
        self._job: Job | None = None
        self.examples: list[Example] = []
        self.curves, self.speed, self.alarms = (Slot(ChartPlot) for _ in range(3))
        self.classes, self.sizes = (Slot(partial(ChartPlot, pick)) for pick in (self._show_class, self._show_size))
        self.confusion = Slot(partial(ConfusionPlot, self._show_confusion))
        self.model, self.kind, self.rule = QComboBox(), QComboBox(), QComboBox()
        self.rule.addItems(["IoU", "centre"])
        for choice in (self.model, self.kind, self.rule):
            choice.activated.connect(self._draw)
            choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            choice.setMinimumContentsLength(8)
        self.title, self.crops = ElidedLabel("muted"), QListWidget()
        self.crops.setViewMode(QListView.ViewMode.IconMode)
        self.crops.setMovement(QListView.Movement.Static)
        self.crops.setWrapping(False)
        self.crops.setIconSize(QSize(SIDE, SIDE))
        self.crops.setHorizontalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.crops.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.crops.setFixedHeight(SIDE + self.fontMetrics().height() + 22)
        self.crops.itemActivated.connect(self._open)
        grid = QGridLayout()
        grid.setHorizontalSpacing(12)
        grid.setVerticalSpacing(0)
        for place, plot in enumerate((self.curves, self.speed, self.alarms, self.classes, self.sizes, self.confusion)):
            plot.setMinimumSize(160, 120)
            grid.addWidget(plot, *divmod(place, 3))
            grid.setColumnStretch(place % 3, 1)
            grid.setRowStretch(place // 3, 1)
        choices = label("Curve of"), self.kind, label("Recall by"), self.rule, label("Confusion of"), self.model
        self.setLayout(column((panel((grid, 1)), 1), row((self.title, 1), *choices), self.crops, spacing=4))

    def show_evaluation(self, evaluation: Evaluation) -> None:
        self._evaluation, classes = evaluation, evaluation.models[0].pictures.classes
        for choice, names in ((self.model, [each.name for each in evaluation.models]), (self.kind, classes)):
            choice.clear()
            choice.addItems(names)
        self.model.setCurrentIndex(len(evaluation.models) - 1)
        self.kind.setCurrentText(evaluation.target)
        self._clear(HINT)
        self._draw()

    def _draw(self) -> None:
        evaluation = self._evaluation
        assert evaluation
        scored = evaluation.models[self.model.currentIndex()]
        for plot, chart in (
            (self.curves, charts.precision_recall(evaluation, self.kind.currentIndex()) if self.kind.count() else None),
            (self.speed, charts.against_speed(evaluation)),
            (self.alarms, charts.against_alarms(evaluation)),
            (self.classes, charts.by_class(evaluation)),
            (self.sizes, charts.by_size(evaluation, list(RULES)[self.rule.currentIndex()])),
        ):
            plot.setVisible(chart is not None)
            if chart:
                plot.draw(ChartPlot.draw, chart)
        self.confusion.draw(
            ConfusionPlot.draw, scored.name, [*scored.pictures.names, BACKGROUND], scored.pictures.confusion
        )

    def _show_class(self, model: int, kind: int) -> None:
        assert self._evaluation
        scores = self._evaluation.models[model].pictures
        self._show(model, f"false alarms and misses of {scores.classes[kind]}", scores.errors_of_class(kind))

    def _show_size(self, model: int, size: int) -> None:
        assert self._evaluation
        cases = self._evaluation.models[model].pictures.missed_of_size(size, list(RULES)[self.rule.currentIndex()])
        self._show(model, f"misses of {SIZE_NAMES[size]} px", cases)

    def _show_confusion(self, true: int, found: int) -> None:
        assert self._evaluation
        scores = self._evaluation.models[model := self.model.currentIndex()].pictures
        names = [*scores.names, BACKGROUND]
        self._show(model, f"{names[true]} taken for {names[found]}", scores.confused(true, found))

    def _show(self, model: int, what: str, cases: Cases) -> None:
        evaluation = self._evaluation
        assert evaluation
        scored = evaluation.models[model]
        self._clear(f"{scored.name}, {what}: {len(cases):,}. Double-click one to open it.")
        work: Generator = (each for each in examples(evaluation, scored.pictures, cases, MAX_CROPS))
        self._job = Job(self, work, self._add, self._page.banner.show_problem, partial(setattr, self, "_job", None))

    def _clear(self, title: str) -> None:
        if self._job:
            self._job.abandon()
        self._job, self.examples = None, []
        self.crops.clear()
        self.title.setText(title)

    def _add(self, example: Example) -> None:
        ratio = self.devicePixelRatioF()
        pixmap = QPixmap.fromImage(to_image(example.pixels).scaled(QSize(SIDE, SIDE) * ratio))
        pixmap.setDevicePixelRatio(ratio)
        colours = self._page.session.colours(example.found.labels)
        with QPainter(pixmap) as painter:
            for boxes in (example.truth, example.found):
                for (x0, y0, x1, y1), name in zip(boxes.xyxy * SIDE, boxes.labels, strict=True):
                    is_true = boxes is example.truth
                    paint_box(painter, QRectF(x0, y0, x1 - x0, y1 - y0), "white" if is_true else colours[name], is_true)
        item = QListWidgetItem(QIcon(pixmap), example.caption, self.crops)
        item.setToolTip(plain_tip(f"{example.picture.name}\nThe true box is dashed."))
        self.examples.append(example)

    def _open(self, item: QListWidgetItem) -> None:
        example = self.examples[self.crops.row(item)]
        self._page.session.picture_wanted.emit(example.picture, example.xyxy)
