"""Small widgets and layout helpers that the pages share."""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from app import theme
from uavdetect.progress import Progress

Box = TypeVar("Box", bound=QBoxLayout)
Part = QWidget | QLayout | tuple[QWidget | QLayout, int] | None  # a pair has a stretch factor; None is a stretch
PROGRESS_STEPS = 1000


def label(text: str = "", style: str = "", wrap: bool = False) -> QLabel:
    """A label that never takes its text for markup."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setObjectName(style)
    widget.setWordWrap(wrap)
    return widget


def button(text: str, on_click: Callable[[], object], primary: bool = False) -> QPushButton:
    widget = QPushButton(text)
    widget.setObjectName("primary" if primary else "")
    widget.clicked.connect(lambda: on_click())
    return widget


def action_button(action: QAction, primary: bool = False, text: str = "") -> QPushButton:
    """A push button that mirrors an action."""
    widget = button("", action.trigger, primary)

    def mirror() -> None:
        widget.setText(text or action.text())
        widget.setToolTip(action.toolTip())
        widget.setEnabled(action.isEnabled())

    action.changed.connect(mirror)
    mirror()
    return widget


def menu_button(text: str, menu: QMenu) -> QPushButton:
    widget = QPushButton(text)
    widget.setObjectName("menu")
    widget.setMenu(menu)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return widget


def tool(action: QAction, with_text: bool = False) -> QToolButton:
    widget = QToolButton()
    widget.setDefaultAction(action)
    widget.setIconSize(QSize(20, 20))
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    if with_text:
        widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return widget


def row(*parts: Part, spacing: int = 8, margin: int = 0) -> QHBoxLayout:
    return _filled(QHBoxLayout(), parts, spacing, margin)


def column(*parts: Part, spacing: int = 8, margin: int = 0) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, spacing, margin)


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def panel(*parts: Part, width: int | None = None) -> QFrame:
    frame = QFrame()
    frame.setObjectName("panel")
    frame.setLayout(column(*parts, margin=10))
    if width:
        frame.setFixedWidth(width)
    return frame


def plain_tip(text: str) -> str:
    """A tooltip takes anything with a tag in it for markup."""
    return f"<span style='white-space: pre'>{html.escape(text)}</span>"


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def _filled(layout: Box, parts: tuple[Part, ...], spacing: int, margin: int) -> Box:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        item, stretch = part if isinstance(part, tuple) else (part, 0)
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, stretch)
        else:
            layout.addWidget(item, stretch)
    return layout


class ElidedLabel(QLabel):
    """One line of plain text that gives way instead of widening the window. Its tooltip then holds all of it."""

    def __init__(self, style: str = "", is_name: bool = False) -> None:
        """A file's name loses its middle, and a sentence its end."""
        super().__init__()
        self.tip = ""  # for when all of it shows
        self._elision = Qt.TextElideMode.ElideMiddle if is_name else Qt.TextElideMode.ElideRight
        self.setObjectName(style)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent) -> None:
        whole = self.text()
        shown = self.fontMetrics().elidedText(whole, self._elision, self.width())
        self.setToolTip(self.tip if shown == whole else f"<p>{html.escape(whole)}</p>")
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), shown)


class EmptyState(QWidget):
    """Says what to do next, and offers the button."""

    def __init__(self, icon: str, title: str, text: str, *buttons: QPushButton) -> None:
        super().__init__()
        self.buttons = buttons
        picture = QLabel()
        picture.setPixmap(theme.icon(icon, theme.colours().faint).pixmap(64, 64))
        self.text = label(text, "muted", wrap=True)
        labels = picture, label(title, "title"), self.text
        for each in labels:
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(column(None, *labels, row(None, *buttons, None), None, spacing=14, margin=24))


def progress_bar() -> QProgressBar:
    bar = QProgressBar()
    bar.setTextVisible(False)
    bar.setRange(0, PROGRESS_STEPS)
    return bar


def set_share(bar: QProgressBar, share: float | None) -> None:
    """None means busy for an unknown time."""
    bar.setUpdatesEnabled(False)  # or it would paint at once, and with it all else that waits to be painted
    bar.setMaximum(0 if share is None else PROGRESS_STEPS)
    bar.setValue(round((share or 0) * PROGRESS_STEPS))
    bar.setUpdatesEnabled(True)


class ProgressRow(QWidget):
    """A job's title, its bar and a Cancel button. Hidden while nothing runs."""

    def __init__(self, cancel: Callable[[], object] | None) -> None:
        super().__init__()
        self.title, self.bar, self.cancel = ElidedLabel("muted"), progress_bar(), button("Cancel", cancel or bool)
        self.setLayout(row((self.title, 1), (self.bar, 2), self.cancel))
        self.cancel.setVisible(cancel is not None)
        self.hide()

    def make_narrow(self) -> None:
        """For a side panel: the bar alone, with the title as its tooltip."""
        self.title.hide()
        self.cancel.setObjectName("compact")
        self.cancel.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def begin(self, title: str) -> None:
        self.title.setText(title)
        set_share(self.bar, None)
        self.show()

    def advance(self, progress: Progress) -> None:
        self.title.setText(progress.title)
        self.bar.setToolTip(plain_tip(progress.title))
        set_share(self.bar, progress.done / progress.total)
