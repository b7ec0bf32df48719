"""The extraction settings under the preview."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QSpinBox, QWidget

from app.choices import ModelChoice
from app.forms import Fields
from app.page import Page
from app.widgets import column, label, row
from uavdetect.project.extract_settings import DEFAULT_EVERY, ExtractSettings

ORIGINAL_SIZE = "Original"
DEFAULT_FPS = 10
WHERE_TITLES = {
    None: "Keep all of these",
    "seen": "Keep those where a model sees something",
    "unsure": "Keep those where a model is unsure",
}


class ExtractOptions(QWidget):
    changed = Signal()

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._fields = Fields(ExtractSettings, ["every", "fps", "labels", "split"], none_text="Automatic")
        editors: dict[str, Any] = self._fields.editors
        self.every: QSpinBox = editors["every"]
        self.fps: QDoubleSpinBox = editors["fps"]
        self.labels: QCheckBox = editors["labels"]
        self.split: QComboBox = editors["split"]
        for box, lowest, value in ((editors["every"], 1, DEFAULT_EVERY), (editors["fps"], 0.01, DEFAULT_FPS)):
            box.setSpecialValueText("")
            box.setMinimum(lowest)
            box.setValue(value)
            box.setFixedWidth(76)
            box.valueChanged.connect(self.changed)
        self.fps.setSingleStep(1)
        self.labels.setText("Import boxes from CSV, CVAT or MOT files")
        self.where, self.model = QComboBox(), ModelChoice(page)
        for where, text in WHERE_TITLES.items():
            self.where.addItem(text, where)
        self.where.setToolTip("The model's boxes come along as proposals.")
        self.where.currentIndexChanged.connect(self._mode_changed)
        self.mode = QComboBox()
        self.mode.addItems(["Every Nth frame", "Frames a second"])
        self.mode.currentIndexChanged.connect(self._mode_changed)
        self.picture_size = QComboBox()
        self.picture_size.setEditable(True)
        self.picture_size.addItems([ORIGINAL_SIZE, "1920x1080", "1280x720", "640x360"])
        self.picture_size.setToolTip("Resize to WxH. Shrinking can erase a distant target.")
        self.picture_size.setMinimumWidth(110)
        parts = self.mode, self.every, self.fps, label("  Size"), self.picture_size, label("  Split"), self.split
        self.setLayout(column(row(*parts, None), row(self.where, self.model, label(" "), self.labels, None)))
        self._mode_changed()

    def settings(
        self, start: int, end: int | None, with_size: bool = True, labels_file: Path | None = None
    ) -> ExtractSettings:
        values = self._fields.values() | {"every" if self.mode.currentIndex() else "fps": None}
        size = self.picture_size.currentText().strip()
        resize = with_size and size not in ("", ORIGINAL_SIZE)
        return ExtractSettings(**values, size=size if resize else None, start=start, end=end, labels_file=labels_file)

    def _mode_changed(self) -> None:
        self.every.setVisible(self.mode.currentIndex() == 0)
        self.fps.setVisible(self.mode.currentIndex() == 1)
        self.model.setVisible(self.where.currentData() is not None)
        self.changed.emit()
