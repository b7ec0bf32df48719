"""Watch a model find targets in a video, a folder or a live source."""

import time
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QImage, QShowEvent
from PySide6.QtWidgets import QCheckBox, QMenu

from app.canvas.player import Player
from app.choices import Confidence, ModelChoice, Source, SourceChoice, project_videos
from app.detect.findings import Findings
from app.detect.layer import TRAIL_SECONDS, WatchLayer
from app.detect.live import Live
from app.detect.opening import Opening
from app.detect.saving import Saving
from app.detect.sending import Sending
from app.exporting import Exporting
from app.jobs import Job, Worker
from app.page import Page, add_action, add_menu, add_separator
from app.session import Session
from app.widgets import (
    ElidedLabel,
    EmptyState,
    ProgressRow,
    action_button,
    column,
    holding,
    label,
    menu_button,
    panel,
    row,
    tool,
)
from uavdetect.boxes import Boxes
from uavdetect.inference.analysis import Analysis
from uavdetect.inference.results import Results
from uavdetect.inference.settings import DEFAULT_THRESHOLD, DetectSettings
from uavdetect.progress import Progress
from uavdetect.rows import boxes_of
from uavdetect.video.address import Address


class DetectPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.work: Analysis | Live | None = None
        self.live_time = 0.0  # of the live frame on screen
        self._detecting: Job | None = None
        self._has_boxes = False  # whether the model has looked at the frame on screen
        self._threshold_of: tuple | None = None  # the model whose own threshold the slider was last set to
        self._live_shown_at = self._live_interval = 0.0
        self._worker = Worker(self, self.banner.show_problem)

        self.sources, self.models, self.confidence = SourceChoice(), ModelChoice(self), Confidence()
        openers = Opening(self, self.sources).actions
        add_action(self, "Open a model…", "Ctrl+M", self.models.ask)
        self.exporting = Exporting(self, lambda: self.models.path)
        add_separator(self)
        self.saving, self.sending = Saving(self), Sending(self)
        add_separator(self)
        self.player = Player(self)
        self.layer = WatchLayer(self.player.view, DEFAULT_THRESHOLD, self._select)
        self.findings = Findings(self, self.layer, self.saving.events)
        self.player.add_strip(self.findings.strip)
        toggles = self._add_view_actions()
        self.track = QCheckBox("Track")
        self.track.setToolTip(DetectSettings.model_fields["track"].description or "")
        self.track.setChecked(True)
        self.found, self.progress = ElidedLabel("muted"), ProgressRow(self._cancel)

        for signal in (self.sources.chosen, self.models.chosen, self.track.clicked):
            signal.connect(self._restart)
        for signal in (self.confidence.changed, self.findings.filtered):
            signal.connect(self._filters_changed)
        self.player.shown.connect(self._show_boxes)
        self.player.opened.connect(self._show_results)
        self.player.play.triggered.connect(self.findings.events.viewport().update)
        self.findings.events.picked.connect(self._jump)
        self.findings.events.may_cut = lambda: not (self._detecting and self.player.play.isChecked())

        save = QMenu(self)
        save.addActions([self.saving.lines, self.saving.video, self.saving.events, self.exporting.action])
        menus = menu_button("Send to Annotate", self.sending.menu), menu_button("Save", save)
        for each in (self.track, self.models):
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.confidence.setFixedWidth(210)
        top = row(
            label("Source"),
            (self.sources, 3),
            row(*map(tool, openers), spacing=2),
            label("  Model"),
            (self.models, 2),
            self.track,
        )
        below = row(label("Confidence"), self.confidence, *map(tool, toggles), (self.found, 1), *menus)
        middle = row((self.player, 1), self.findings)
        self._main = holding(column(top, (middle, 1), panel(below, self.progress, self.exporting.progress)))
        self._empty = EmptyState(
            "target",
            "Drop a video here",
            "The starter model finds drones, birds, airplanes and helicopters with no training.",
            *(action_button(action, primary=action is openers[0]) for action in openers),
        )
        session.project_opened.connect(lambda: self.sources.keep_only(self.sources.source))
        self.refresh()

    def add_videos(self, paths: list[Path]) -> None:
        self.sources.offer([path.resolve() for path in paths], choose=True)

    def use_model(self, model: Path) -> None:
        self.models.choose(model.resolve())

    def refresh(self) -> None:
        is_live = isinstance(self.work, Live)
        self.show_view(self._main if self.work else self._empty)
        self.progress.setVisible(bool(self.saving.job or self.sending.job or (self._detecting and not is_live)))
        for widget in (self.player.slider, self.player.speed):
            widget.setVisible(not is_live)
        self.saving.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.player.view.setFocus()
        if isinstance(self.work, Live) and not self.player.play.isChecked():
            self.player.play.trigger()
        if project := self.session.project:
            self._worker.call(partial(project_videos, project), self.sources.offer)

    def _add_view_actions(self) -> list[QAction]:
        add_separator(self)
        add_action(self, "Raise the confidence", "Up", lambda: self.confidence.set(self.confidence.value + 0.05))
        add_action(self, "Lower the confidence", "Down", lambda: self.confidence.set(self.confidence.value - 0.05))
        add_action(self, "Next event", "E", partial(self.findings.events.step, 1))
        add_action(self, "Previous event", "Shift+E", partial(self.findings.events.step, -1))
        add_action(self, "Close the source", "Ctrl+W", self._close_source)
        classes = add_menu(self, "Classes")
        for place in range(9):
            add_action(classes, f"Show or hide class {place + 1}", str(place + 1), partial(self.findings.toggle, place))
        self._trails = add_action(self, "Trails", "T", self._filters_changed, "vector-polyline", checkable=True)
        self._insets = add_action(self, "Insets", "M", self._filters_changed, "magnify-scan", checkable=True)
        for action in (toggles := [self._trails, self._insets]):
            action.setChecked(True)
        return toggles

    def _close_source(self) -> None:
        self.sources.setCurrentIndex(-1)
        self._restart()

    def _restart(self) -> None:
        if self._detecting:
            self._detecting.abandon()
        self.banner.clear()
        source, model, track = self.sources.source, self.models.path, self.track.isChecked()
        self.work = self._detecting = None
        self.layer.selected = Boxes.of()
        self._show_boxes(None)
        self.findings.show_results(Results([]), None)
        self.findings.events.open(source if isinstance(source, Path) else None)
        self.player.boxes_for, self.player.must_wait_for = lambda *_: None, lambda _: False
        if isinstance(source, Path):
            self.work = Analysis(model, source, track)
            self.player.boxes_for, self.player.must_wait_for = self.work.boxes_for, self.work.is_near
            self.progress.begin("Preparing the model. The first time takes a few seconds.")
        self._open_in_player(source)
        if isinstance(source, Address):
            self.work = Live(model, source, track, self.player.view.room)
        if self.work:
            heard = self._heard_live if isinstance(self.work, Live) else self._advanced
            self._detecting = Job(self, self.work.run(), heard, self.banner.show_problem, self._detected)
        self.refresh()

    def _open_in_player(self, source: Source | None) -> None:
        if isinstance(source, Path) and source == self.player.path:
            self.player.refresh()
            return
        self.player.open(source if isinstance(source, Path) else None)
        if isinstance(source, Address):
            self.player.say("Preparing the model…")
            self.player.play.trigger()

    def _advanced(self, progress: Progress) -> None:
        if not (self.saving.job or self.sending.job):
            self.progress.advance(progress)
        self._show_results()

    def _heard_live(self, news: str | tuple[int, int, QImage] | None) -> None:
        live, playing = self.work, self.player.play.isChecked()
        assert isinstance(live, Live)
        if isinstance(news, tuple):
            self.findings.events.keep_crop(*news)
        elif news and playing:  # a frozen picture would pass for an empty sky
            self.player.say(news)
            self.player.position.clear()
            self._show_boxes(None)
        elif news is None and (frame := live.newest):
            live.announced, live.room, self.findings.events.began = False, self.player.view.room, live.began
            now = time.monotonic()
            self._live_interval += 0.1 * (min(now - self._live_shown_at, 1) - self._live_interval)
            self._live_shown_at = now
            self.player.position.setText(f"Live, {1 / self._live_interval:.0f} frames a second" if playing else "Held")
            if playing:
                self.player.number, self.live_time = frame.number, frame.time
                self.player.show_picture(frame.picture)
                self._show_boxes(frame.boxes)
            self._show_results()

    def _detected(self) -> None:
        self._detecting = None
        if isinstance(self.work, Live):
            self.player.say(f"{self.work.source} is not being watched.")
        self._show_results()
        self.refresh()

    def _show_results(self) -> None:
        work, player = self.work, self.player
        if not work or not work.analyst:
            return
        if (own := (work.analyst.model.path, work.analyst.model.threshold)) != self._threshold_of:
            self._threshold_of = own
            self.confidence.set(work.analyst.model.threshold)
        self.findings.show_results(
            work.results, len(player.reel) if player.reel else None, growing=bool(self._detecting)
        )
        # A paused frame gets its tracked boxes as soon as they exist.
        if isinstance(work, Analysis) and player.number is not None and not player.play.isChecked():
            if player.number in work.results:
                self._show_boxes(work.results[player.number])
            elif work.analyst.detector and not self._has_boxes:
                player.refresh()

    def _show_boxes(self, boxes: Boxes | None) -> None:
        results, number = self.work.results if self.work else Results([]), self.player.number or 0
        self._has_boxes = boxes is not None
        self.layer.boxes = Boxes.of() if boxes is None else boxes
        self.layer.recent = results.before(number if number in results else -1, TRAIL_SECONDS)
        self.layer.colours = self.session.colours([*results.classes, *self.layer.boxes.labels])
        self._count()

    def _filters_changed(self) -> None:
        self.layer.threshold = self.confidence.value
        self.layer.trails, self.layer.insets = self._trails.isChecked(), self._insets.isChecked()
        self.findings.refresh()
        self._count()

    def _count(self) -> None:
        labels = list(self.layer.shown.labels)
        counts = ", ".join(f"{labels.count(name)} × {name}" for name in dict.fromkeys(labels))
        self.found.setText(f"This frame: {counts or 'nothing'}" if self._has_boxes else "")
        self.player.view.update()

    def _select(self, box: Boxes) -> None:
        self.layer.selected = box
        self.findings.events.select_track(int(box.tracks[0]))
        self.player.view.update()

    def _jump(self, best: np.void) -> None:
        self.layer.selected = boxes_of(np.array([best]), self.findings.events.classes)
        if not isinstance(self.work, Live):
            self.player.go_to(int(best["picture"]))

    def _cancel(self) -> None:
        if job := self.saving.job or self.sending.job or self._detecting:
            job.cancel()
