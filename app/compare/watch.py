"""The models on one clip, side by side or overlaid, with one player and one zoom."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from app.canvas.player import Player
from app.canvas.strip import Lane, Strip
from app.canvas.view import FrameView
from app.choices import Confidence, SourceChoice, project_videos
from app.compare.contenders import LETTERS, Contenders
from app.compare.layer import FALSE_ALARM, HIT, MISS, CompareLayer, Opinion
from app.jobs import Job, Worker
from app.pacing import Refresher
from app.page import Page, add_action
from app.widgets import ElidedLabel, EmptyState, ProgressRow, action_button, column, counted, holding, label, row, tool
from uavdetect.boxes import Boxes
from uavdetect.evaluation.watching import disagreements, labels_of
from uavdetect.inference.analysis import Analysis
from uavdetect.inference.events import shown_rows
from uavdetect.palette import LINES
from uavdetect.progress import Progress
from uavdetect.video.reader import Video
from uavdetect.video.reel import Reel

BUSY_MILLISECONDS = 700


@dataclass(frozen=True)
class _Overview:
    analyses: list[Analysis]
    spans: np.ndarray
    lanes: list[Lane]
    reached: float


class WatchTab(QStackedWidget):
    def __init__(self, page: Page, contenders: Contenders) -> None:
        super().__init__()
        self._page, self._contenders = page, contenders
        self.analyses: list[Analysis] = []
        self.labels: dict[int, Boxes] = {}
        self.spans = np.zeros((0, 2), int)  # where they disagree
        self._jobs: dict[Analysis, Job] = {}
        self._thresholds_of: list[tuple | None] = [None] * len(LETTERS)
        self._worker = Worker(self, page.banner.show_problem)
        self._overview = Refresher(self, self._plan_overview, self._show_overview, page.banner.show_problem)
        open_video = add_action(page, "Open a video…", "Ctrl+I", lambda: self.sources.ask_video(page), "filmstrip")
        self.overlay = add_action(page, "Overlay", "O", self._arrange, "layers-outline", checkable=True)
        back = add_action(page, "Previous disagreement", "Shift+N", partial(self._jump, -1), "chevron-double-left")
        onward = add_action(page, "Next disagreement", "N", partial(self._jump, 1), "chevron-double-right")
        self.sources, self.player = SourceChoice(), Player(page)
        self.player.views += [FrameView() for _ in LETTERS[1:]]
        self.layers = [CompareLayer(view) for view in self.player.views]
        self.strip = Strip("Red: where the models disagree. Below it, where each of them shows a box.")
        self.player.add_strip(self.strip)
        self.player.must_wait_for = lambda number: any(each.is_near(number) for each in self.analyses)
        self.confidences, self._slots = [Confidence() for _ in LETTERS], []
        for letter, confidence in zip(LETTERS, self.confidences, strict=True):
            confidence.changed.connect(self._results_changed)
            self._slots.append(holding(row(label(f"Confidence {letter}"), (confidence, 1))))
        for view in self.player.views:
            view.zoom_changed.connect(partial(self._follow, view))
        self.status, self.progress = ElidedLabel("muted"), ProgressRow(self._cancel)
        marks = [label(text, "tag") for text in ("✓ hit", "✗ false alarm", "missed")]
        for mark, colour in zip(marks, (HIT, FALSE_ALARM, MISS), strict=True):
            mark.setStyleSheet(f"background: {colour}; font-weight: normal; padding: 0 6px")
        self._legend = holding(row(*marks, spacing=4, margin=4))

        tools = tool(open_video), tool(self.overlay, with_text=True), tool(back), tool(onward)
        top = row(label("Clip"), (self.sources, 1), *tools, (self.status, 1), self._legend)
        self._main: QWidget = holding(
            column(
                top, (self.player, 1), row(*((slot, 1) for slot in self._slots), spacing=16), self.progress, spacing=6
            )
        )
        self._main.layout().setContentsMargins(0, 6, 0, 0)  # type: ignore[union-attr]
        text = "The models run on it side by side. Choose one that they have not trained on."
        self.addWidget(
            EmptyState("compare-horizontal", "Drop a video here", text, action_button(open_video, primary=True))
        )
        self.addWidget(self._main)
        self.sources.chosen.connect(self._restart)
        self.player.shown.connect(self._show_boxes)
        self.player.opened.connect(self._opened)
        contenders.changed.connect(self._restart)
        page.session.project_opened.connect(lambda: self.sources.keep_only(self.sources.source))

    def start_again(self) -> None:
        """The model files have changed."""
        self._abandon(self.analyses)
        self.analyses = []
        self._restart()

    def showEvent(self, event: QShowEvent) -> None:
        self.player.view.setFocus()
        self._restart()
        if self.player.reel:
            self._opened(self.player.reel)  # it may have been labelled meanwhile
        if project := self._page.session.project:
            self._worker.call(partial(project_videos, project), self.sources.offer)

    def _restart(self) -> None:
        """A pass that is still wanted goes on."""
        source = self.sources.source
        if not isinstance(source, Path) or not self.isVisible():
            return
        have = {each.model: each for each in self.analyses if each.source == source and (each.running or each.complete)}
        for path in self._contenders.paths:
            if path not in have:
                have[path] = each = Analysis(path, source)
                self.progress.begin("Preparing the models. The first time takes a few seconds.")
                self._jobs[each] = Job(
                    self, each.run(), self._advanced, self._page.banner.show_problem, partial(self._ended, each)
                )
        before, self.analyses = self.analyses, [have[path] for path in self._contenders.paths]
        self._abandon([each for each in before if each not in self.analyses])
        self.setCurrentWidget(self._main)
        self._arrange()
        if source != self.player.path:
            self.labels, self.spans = {}, self.spans[:0]
            self.player.open(source)

    def _abandon(self, analyses: list[Analysis]) -> None:
        for each in analyses:
            if job := self._jobs.pop(each, None):
                job.abandon()

    def _arrange(self) -> None:
        count, grid = 1 if self.overlay.isChecked() else len(self.analyses), self.player.grid
        for place, view in enumerate(self.player.views):
            grid.addWidget(view, *divmod(place, 2))
            view.setVisible(place < count)
            self._slots[place].setVisible(place < len(self.analyses))
        for line in (0, 1):
            grid.setColumnStretch(line, int(count > line))
            grid.setRowStretch(line, int(count > 2 * line))
        self._results_changed()

    def _follow(self, leader: FrameView) -> None:
        for view in self.player.views:
            view.follow(leader)

    def _opened(self, reel: Reel) -> None:
        def read(labels: dict[int, Boxes]) -> None:
            if reel is self.player.reel:
                self.labels = labels
                self._results_changed()

        self._worker.call(partial(labels_of, reel, self._page.session.project), read)
        self._results_changed()

    def _advanced(self, progress: Progress) -> None:
        done = min(each.results.reached + 1 for each in self.analyses)
        self.progress.advance(Progress("Detecting", done, progress.total))
        self._results_changed(BUSY_MILLISECONDS)

    def _ended(self, analysis: Analysis) -> None:
        del self._jobs[analysis]
        self._results_changed()

    def _cancel(self) -> None:
        for job in self._jobs.values():
            job.cancel()

    def _results_changed(self, milliseconds: int = 0) -> None:
        for place, each in enumerate(self.analyses):
            if each.analyst and (own := (each.model, each.analyst.model.threshold)) != self._thresholds_of[place]:
                self._thresholds_of[place] = own
                self.confidences[place].set(own[1])
        self.progress.setVisible(bool(self._jobs))
        self._show_boxes()
        self._overview.request(milliseconds)

    def _show_boxes(self) -> None:
        number, opinions = self.player.number, []
        if number is None:
            return
        labels = self.labels.get(number)
        for place, (each, confidence) in enumerate(zip(self.analyses, self.confidences, strict=False)):
            boxes, name = each.results[number], self._contenders.choices[place].currentText()
            name += ", trained on this clip" * each.is_trained_on
            is_there = number in each.results
            opinions.append(Opinion(place, name, boxes[boxes.scores >= confidence.value] if is_there else None))
        colours = self._page.session.colours(name for each in self.analyses for name in each.results.classes)
        for place, layer in enumerate(self.layers):
            layer.show(opinions if self.overlay.isChecked() else opinions[place : place + 1], labels, colours)
        self._legend.setVisible(bool(self.labels))
        self._legend.setEnabled(labels is not None)

    def _plan_overview(self) -> Callable[[], _Overview] | None:
        if not self.player.reel or not self.analyses:
            return None
        return partial(_overview, self.analyses, [each.value for each in self.confidences], self.player.reel)

    def _show_overview(self, overview: _Overview) -> None:
        if overview.analyses == self.analyses:
            self.spans = overview.spans
            self.strip.show_lanes(overview.lanes, overview.reached)
            self.status.setText(counted(len(self.spans), "disagreement") + (" so far" if self._jobs else ""))

    def _jump(self, way: int) -> None:
        """Round from the end to the start."""
        starts, number = self.spans[:, 0], self.player.number or 0
        if len(starts):
            place = starts.searchsorted(number, "right") if way > 0 else starts.searchsorted(number) - 1
            self.player.go_to(int(starts[place % len(starts)]))


def _overview(analyses: list[Analysis], thresholds: list[float], reel: Reel) -> _Overview:
    reached = min(each.results.reached for each in analyses) + 1
    results = [each.results for each in analyses]
    shown = [(shown_rows(each.rows, least), each.classes) for each, least in zip(results, thresholds, strict=False)]
    spans = disagreements(shown, reel.times[:reached], isinstance(reel, Video))
    frames = np.concatenate([np.zeros(0, int), *(np.arange(first, last + 1) for first, last in spans)])
    lanes = [
        Lane.of(colour, rows["picture"], rows["score"], len(reel))
        for (rows, _), colour in zip(shown, LINES, strict=False)
    ]
    return _Overview(analyses, spans, [Lane.of(FALSE_ALARM, frames, 1, len(reel)), *lanes], reached / len(reel))
