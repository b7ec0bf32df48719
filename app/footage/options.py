"""The extraction settings under the preview."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QSpinBox, QWidget

from app.forms import Fields
from app.widgets import label, row
from uavdetect.project.extract_settings import DEFAULT_EVERY, ExtractSettings

ORIGINAL_SIZE = "Original"
DEFAULT_FPS = 10


class ExtractOptions(QWidget):
    changed = Signal()

    def __init__(self) -> None:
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
        self.labels.setText("Import CSV boxes")
        self.mode = QComboBox()
        self.mode.addItems(["Every Nth frame", "Frames a second"])
        self.mode.currentIndexChanged.connect(self._mode_changed)
        self.picture_size = QComboBox()
        self.picture_size.setEditable(True)
        self.picture_size.addItems([ORIGINAL_SIZE, "1920x1080", "1280x720", "640x360"])
        self.picture_size.setToolTip("Resize to WxH. Shrinking can erase a distant target.")
        self.picture_size.setMinimumWidth(110)
        parts = self.mode, self.every, self.fps, label("  Size"), self.picture_size, label("  Split"), self.split
        self.setLayout(row(*parts, label(" "), self.labels, None))
        self._mode_changed()

    def settings(self, start: int, end: int | None, with_size: bool = True) -> ExtractSettings:
        values = self._fields.values() | {"every" if self.mode.currentIndex() else "fps": None}
        size = self.picture_size.currentText().strip()
        resize = with_size and size not in ("", ORIGINAL_SIZE)
        return ExtractSettings(**values, size=size if resize else None, start=start, end=end)

    def _mode_changed(self) -> None:
        self.every.setVisible(self.mode.currentIndex() == 0)
        self.fps.setVisible(self.mode.currentIndex() == 1)
        self.changed.emit()
