"""The list of clips, each with its thumbnail and facts."""

from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from app import theme
from app.tables import Index
from app.widgets import clock, counted
from uavdetect.video.summary import Summary

THUMBNAIL = QSize(88, 54)
PADDING = 6


@dataclass(eq=False)
class ClipEntry:
    path: Path
    summary: Summary | None = None
    thumbnail: QImage | None = None
    problem: str | None = None  # completes "<name> …"
    extracted: int = 0
    start: int = 0
    end: int | None = None
    labels_file: Path | None = None

    def lines(self) -> tuple[str, str, str]:
        if not self.summary:
            return self.path.name, "" if self.problem else "Reading…", self.problem or ""
        width, height = self.summary.size
        facts = f"{clock(self.summary.duration)} · {width}×{height} · {round(self.summary.rate, 2):g} fps"
        state = f"{counted(self.extracted, 'frame')} extracted" if self.extracted else "Not extracted yet"
        state = f"Boxes from {self.labels_file.name}" if self.labels_file else state
        return self.path.name, facts, self.problem or state


class ClipList(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[ClipEntry] = []
        self.setItemDelegate(_ClipDelegate(self))
        self.setUniformItemSizes(True)
        self.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    @property
    def current(self) -> ClipEntry | None:
        return self.entries[self.currentRow()] if 0 <= self.currentRow() < len(self.entries) else None

    @property
    def chosen(self) -> list[ClipEntry]:
        return [self.entries[row] for row in sorted(index.row() for index in self.selectedIndexes())]

    def add(self, entry: ClipEntry) -> None:
        self.entries.append(entry)
        self.addItem(QListWidgetItem(entry.path.name))

    def remove(self, entries: list[ClipEntry]) -> None:
        self.blockSignals(True)
        for entry in entries:
            row = self.entries.index(entry)
            self.takeItem(row)
            del self.entries[row]
        self.blockSignals(False)
        self.currentRowChanged.emit(self.currentRow())


class _ClipDelegate(QStyledItemDelegate):
    def __init__(self, clips: ClipList) -> None:
        super().__init__(clips)
        self.clips = clips

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(THUMBNAIL.width(), max(THUMBNAIL.height(), 3 * option.fontMetrics.height()) + 2 * PADDING)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry, colours = self.clips.entries[index.row()], theme.colours()
        inner = option.rect.adjusted(PADDING, PADDING, -PADDING, -PADDING)
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.selected))
            painter.drawRoundedRect(option.rect, 6, 6)
        slot = QRect(inner.topLeft(), THUMBNAIL)
        painter.fillRect(slot, QColor(colours.canvas))
        if entry.thumbnail:
            fitted = QRect(slot.topLeft(), entry.thumbnail.size().scaled(THUMBNAIL, Qt.AspectRatioMode.KeepAspectRatio))
            fitted.moveCenter(slot.center())
            painter.drawImage(fitted, entry.thumbnail)
        line = QRect(slot.right() + 10, inner.top(), inner.right() - slot.right() - 10, inner.height() // 3)
        inks = colours.text, colours.muted, colours.bad if entry.problem else colours.muted
        for number, (text, ink) in enumerate(zip(entry.lines(), inks, strict=True)):
            font = QFont(option.font)
            font.setWeight(QFont.Weight.Normal if number else QFont.Weight.DemiBold)
            painter.setFont(font)
            painter.setPen(QColor(ink))
            mode = Qt.TextElideMode.ElideRight if number else Qt.TextElideMode.ElideMiddle
            text = painter.fontMetrics().elidedText(text, mode, line.width())
            painter.drawText(line.translated(0, number * line.height()), Qt.AlignmentFlag.AlignVCenter, text)
        painter.restore()
