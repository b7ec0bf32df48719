"""Watch a model find targets on video, and save what it finds."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog

from app.canvas.overlay import DetectionLayer
from app.canvas.player import Player, slider
from app.detect.analysis import Analysis
from app.jobs import Job, Worker
from app.page import MODEL_FILTER, VIDEO_FILTER, Page, add_action, add_separator
from app.session import Session
from app.widgets import ElidedLabel, EmptyState, ProgressRow, action_button, column, holding, label, panel, row, tool
from uavdetect.boxes import Boxes
from uavdetect.inference.outputs import Saved, save_results
from uavdetect.inference.settings import DEFAULT_THRESHOLD, DetectSettings
from uavdetect.models.info import STARTER
from uavdetect.progress import Problem, Progress
from uavdetect.project.clips import Clips
from uavdetect.project.folder import Project
from uavdetect.training.run import best_models


class _PathChoice(QComboBox):
    def __init__(self, placeholder: str) -> None:
        super().__init__()
        self.setPlaceholderText(placeholder)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    @property
    def path(self) -> Path | None:
        return Path(self.currentData()) if self.currentData() else None

    def offer(self, path: Path, name: str | None = None, choose: bool = False) -> None:
        if self.findData(str(path)) < 0:
            self.addItem(name or path.name, str(path))
        if choose or self.currentIndex() < 0:
            self.setCurrentIndex(self.findData(str(path)))


class DetectPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.analysis: Analysis | None = None
        self._detecting: Job | None = None
        self._saving: Job | None = None
        self._has_boxes = False  # whether the model has looked at the frame on screen
        self._worker = Worker(self, self.banner.show_problem)

        open_video = add_action(self, "Open a video…", "Ctrl+I", self._ask_video, "folder-open-outline")
        open_model = add_action(self, "Open a model…", "Ctrl+M", self._ask_model, "folder-open-outline")
        self.save_lines = add_action(self, "Save JSON lines…", "Ctrl+S", partial(self._save, ".jsonl"))
        self.save_video = add_action(self, "Save video…", "Ctrl+Shift+S", partial(self._save, "-detected.mp4"))
        add_separator(self)
        self.threshold = slider(100)
        add_action(self, "Raise the confidence", "Up", lambda: self.threshold.setValue(self.threshold.value() + 5))
        add_action(self, "Lower the confidence", "Down", lambda: self.threshold.setValue(self.threshold.value() - 5))
        add_separator(self)
        self.player = Player(self)
        self.layer = DetectionLayer(self.player.view, DEFAULT_THRESHOLD)
        self.player.shown.connect(self._show_boxes)

        self.videos, self.models = _PathChoice("No video"), _PathChoice("No model")
        self.videos.activated.connect(self._restart)
        self.models.activated.connect(self._restart)
        self.track = QCheckBox("Track")
        self.track.setToolTip(DetectSettings.model_fields["track"].description or "")
        self.track.setChecked(True)
        self.track.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.track.clicked.connect(self._restart)
        self._threshold_text, self.found = label(), ElidedLabel("muted")
        self.threshold.setMinimum(1)
        self.threshold.setFixedWidth(200)
        self.threshold.valueChanged.connect(self._threshold_changed)
        self.threshold.setValue(round(DEFAULT_THRESHOLD * 100))
        self.progress = ProgressRow(self._cancel)

        choices = label("Video"), (self.videos, 1), tool(open_video), label("  Model"), (self.models, 1)
        top = row(*choices, tool(open_model), label(" "), self.track)
        saves = action_button(self.save_lines), action_button(self.save_video)
        for each in saves:
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        below = row(label("Confidence"), self.threshold, self._threshold_text, label(" "), (self.found, 1), *saves)
        self._main = holding(column(top, (self.player, 1), panel(below, self.progress)))
        self._empty = EmptyState(
            "target",
            "Drop a video here",
            "The starter model finds drones, birds, airplanes and helicopters with no training.",
            action_button(open_video, primary=True),
        )
        session.project_opened.connect(self._project_opened)
        self._project_opened()

    def add_videos(self, paths: list[Path]) -> None:
        for path in paths:
            self.videos.offer(path.resolve(), choose=path is paths[0])
        self._restart()

    def use_model(self, model: Path) -> None:
        self.models.offer(model.resolve(), f"{model.parent.name} / {model.stem}", choose=True)
        self._restart()

    def showEvent(self, event: QShowEvent) -> None:
        self.player.view.setFocus()
        if project := self.session.project:
            self._worker.call(partial(_offers, project), self._offer)

    def _project_opened(self) -> None:
        self.videos.clear()
        self.models.clear()
        self.models.offer(STARTER, "Starter model")
        self._restart()

    def _offer(self, offers: tuple[list[Path], list[Path]]) -> None:
        before = self.videos.path, self.models.path
        for video in offers[0]:
            self.videos.offer(video)
        for model in offers[1]:
            self.models.offer(model, f"{model.parent.name} / {model.stem}")
        if (self.videos.path, self.models.path) != before:
            self._restart()

    def _ask_video(self) -> None:
        if path := self.ask_file("Open a video", VIDEO_FILTER):
            self.add_videos([path])

    def _ask_model(self) -> None:
        if path := self.ask_file("Open a model", MODEL_FILTER):
            self.use_model(path)

    def _restart(self) -> None:
        if self._detecting:
            self._detecting.abandon()
        self.banner.clear()
        source, model = self.videos.path, self.models.path
        self.analysis = Analysis(model, source, self.track.isChecked()) if model and source else None
        self.layer.boxes, self._detecting = Boxes.of(), None
        self.player.boxes_for = self.analysis.boxes_for if self.analysis else lambda number, pixels: None
        self.player.must_wait_for = self.analysis.is_near if self.analysis else lambda number: False
        if source == self.player.path:
            self.player.refresh()
        else:
            self.player.open(source)
        if self.analysis:
            self.progress.begin("Preparing the model. The first time takes a few seconds.")
            work = self.analysis.run()
            self._detecting = Job(self, work, self._advanced, self.banner.show_problem, self._detected)
        self._refresh()

    def _advanced(self, progress: Progress) -> None:
        self.progress.advance(progress)
        self._catch_up()

    def _detected(self) -> None:
        self._detecting = None
        self._catch_up()
        self._refresh()

    def _catch_up(self) -> None:
        """Give a paused frame its tracked boxes as soon as they exist."""
        if not self.analysis or self.player.number is None or self.player.play.isChecked():
            return
        if self.player.number in self.analysis.results:
            self._show_boxes(self.analysis.results[self.player.number])
        elif self.analysis.detector and not self._has_boxes:
            self.player.refresh()

    def _show_boxes(self, boxes: Boxes | None) -> None:
        self._has_boxes = boxes is not None
        self.layer.boxes = Boxes.of() if boxes is None else boxes
        self.layer.colours = self._colours()
        self._threshold_changed()

    def _colours(self) -> dict[str, str]:
        detector = self.analysis and self.analysis.detector
        return self.session.colours([*(detector.info.classes if detector else ()), *self.layer.boxes.labels])

    def _threshold_changed(self) -> None:
        self.layer.threshold = self.threshold.value() / 100
        self._threshold_text.setText(f"{self.layer.threshold:.2f}")
        labels = list(self.layer.shown.labels)
        counts = ", ".join(f"{labels.count(name)} × {name}" for name in dict.fromkeys(labels))
        self.found.setText(f"This frame: {counts or 'nothing'}" if self._has_boxes else "")
        self.player.view.update()

    def _cancel(self) -> None:
        if job := self._saving or self._detecting:
            job.cancel()

    def _refresh(self) -> None:
        busy = self._detecting or self._saving
        self.show_view(self._main if self.videos.path else self._empty)
        self.progress.setVisible(bool(busy))
        for action in (self.save_lines, self.save_video):
            action.setEnabled(bool(self.analysis and self.analysis.complete) and not busy)

    def _save(self, ending: str) -> None:
        analysis = self.analysis
        assert analysis
        suffix = Path(f"x{ending}").suffix
        dialog = QFileDialog(self, "Save", str(analysis.source.with_name(analysis.source.stem + ending)), f"*{suffix}")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix)
        if not dialog.exec():
            return
        path, colours = Path(dialog.selectedFiles()[0]), self._colours() if suffix == ".mp4" else None
        work = save_results(analysis.source, analysis.results, self.layer.threshold, path, colours)
        self.progress.begin("Saving…")
        self._saving = Job(self, work, self._writing, self.banner.show_problem, self._written)
        self._refresh()

    def _writing(self, event: Progress | Problem | Saved) -> None:
        if isinstance(event, Progress):
            self.progress.advance(event)
        elif isinstance(event, Problem):
            self.banner.show_problem(event.message)
        else:
            self.banner.show_note(f"Saved {event.path}.")

    def _written(self) -> None:
        self._saving = None
        self._refresh()


def _offers(project: Project) -> tuple[list[Path], list[Path]]:
    """The project's videos, and its models from the newest."""
    clips = Clips(project)
    videos = [path for clip in clips.by_name.values() if (path := clips.video_path(clip)).exists()]
    return videos, best_models(project.runs_folder)
