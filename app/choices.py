"""Choosing a source, a model and a confidence, the same on every page."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QWidget

from app.canvas.slider import slider
from app.page import MODEL_FILTER, VIDEO_FILTER, Page
from app.widgets import label, row
from uavdetect.inference.settings import DEFAULT_THRESHOLD
from uavdetect.models.info import STARTER, model_name
from uavdetect.project.clips import Clips
from uavdetect.project.folder import Project
from uavdetect.project.split_lists import read_splits
from uavdetect.training.run import best_models
from uavdetect.video.address import Address

OTHER_MODEL = "A model file…"
Source = Path | Address
STEPS = 1000


class _Choice(QComboBox):
    chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(10)


class SourceChoice(_Choice):
    def __init__(self) -> None:
        super().__init__()
        self._sources: list[Source] = []
        self.setPlaceholderText("No video")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.activated.connect(self.chosen)

    @property
    def source(self) -> Source | None:
        return self._sources[self.currentIndex()] if self.currentIndex() >= 0 else None

    def offer(self, sources: list[Source], choose: bool = False) -> None:
        """The first is chosen if none is."""
        known = set(self._sources)
        new = [source for source in dict.fromkeys(sources) if source not in known]
        self._sources += new
        self.addItems([source.name for source in new])
        if sources and (choose or self.currentIndex() < 0):
            self.setCurrentIndex(self._sources.index(sources[0]))
            self.chosen.emit()

    def ask_video(self, page: Page) -> None:
        if path := page.ask_file("Open a video", VIDEO_FILTER):
            self.offer([path.resolve()], choose=True)

    def keep_only(self, source: Source | None) -> None:
        self.clear()
        self._sources = [source] if source else []
        self.addItems([each.name for each in self._sources])
        self.setCurrentIndex(len(self._sources) - 1)


def project_videos(project: Project) -> list[Source]:
    """Those that are held out come first."""
    clips = Clips(project)
    held_out = {key.rpartition("_")[0] for key, split in read_splits(project).items() if split != "train"}
    ordered = sorted(clips.by_name.values(), key=lambda clip: clip.name not in held_out)
    return [path for clip in ordered if (path := clips.video_path(clip)).exists()]


class ModelChoice(_Choice):
    """The starter, the project's runs, or any model file."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page, self._before = page, 0
        self.addItem("Starter model", str(STARTER))
        self.addItem(OTHER_MODEL)
        self.activated.connect(self._activated)
        page.session.project_opened.connect(self._drop_other_projects)

    @property
    def path(self) -> Path:
        return Path(self.currentData() or STARTER)

    def list_models(self, choose_new: bool = False) -> None:
        project = self._page.session.project
        for model in best_models(project.runs_folder)[::-1] if project else ():
            if self.findData(str(model)) < 0:
                self.insertItem(1, model_name(model), str(model))
                if choose_new:
                    self.setCurrentIndex(1)

    def choose(self, model: Path) -> None:
        if self.findData(str(model)) < 0:
            self.insertItem(1, model_name(model), str(model))
        self.setCurrentIndex(self.findData(str(model)))
        self.chosen.emit()

    def ask(self) -> None:
        if path := self._page.ask_file("Choose a model", MODEL_FILTER):
            self.choose(path)

    def showPopup(self) -> None:
        self.list_models()
        self._before = self.currentIndex()
        super().showPopup()

    def _drop_other_projects(self) -> None:
        """Their runs have the same names as this one's. The one in use stays, under its project's name."""
        project = self._page.session.project
        for place in reversed(range(1, self.count() - 1)):
            runs = (model := Path(self.itemData(place))).parent.parent
            if project and runs != project.runs_folder and runs.name == project.runs_folder.name:
                if place == self.currentIndex():
                    self.setItemText(place, f"{runs.parent.name}/{model_name(model)}")
                else:
                    self.removeItem(place)

    def _activated(self) -> None:
        if self.currentData() is None:
            self.setCurrentIndex(self._before)
            self.ask()
        else:
            self.chosen.emit()


class Confidence(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.slider, self._text = slider(STEPS), label()
        self.slider.setMinimum(STEPS // 100)
        self.slider.valueChanged.connect(self._moved)
        self._text.setMinimumWidth(self.fontMetrics().horizontalAdvance("0.000 "))
        self.setToolTip("The least confidence that is shown")
        self.setLayout(row((self.slider, 1), self._text, spacing=4))
        self.set(DEFAULT_THRESHOLD)

    @property
    def value(self) -> float:
        return self.slider.value() / STEPS

    def set(self, value: float) -> None:
        self.slider.setValue(round(value * STEPS))

    def _moved(self) -> None:
        self._text.setText(f"{self.value:.3f}".removesuffix("0"))
        self.changed.emit()
