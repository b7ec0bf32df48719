"""Colours, the style sheet and icons. Light and dark follow the system."""

from dataclasses import asdict, dataclass
from functools import cache
from string import Template

import PySide6  # noqa: F401  (first, so that qtawesome picks this binding)
import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QColor, QGuiApplication, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from uavdetect.files import resource

ICON_PROPERTY = "iconName"


@dataclass(frozen=True)
class Colours:
    window: str
    panel: str
    raised: str
    hover: str
    selected: str
    border: str
    text: str
    muted: str
    faint: str
    problem: str
    canvas: str
    accent: str = "#2563eb"
    accent_hover: str = "#3b76f0"
    good: str = "#16a37b"
    doubt: str = "#e69f00"
    bad: str = "#e5484d"


LIGHT = Colours(
    *("#f3f4f6", "#ffffff", "#ffffff", "#e9ecf1", "#dbe7fe", "#d9dde3"),
    *("#1b1f27", "#5d6675", "#aab1bc", "#fde3e1", "#2a2d33"),
)
DARK = Colours(
    *("#16181d", "#1f2229", "#2a2e37", "#323742", "#24375f", "#353a45"),
    *("#e7e9ee", "#9aa3b2", "#5a6270", "#532629", "#0d0e11"),
)


def colours() -> Colours:
    return DARK if QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark else LIGHT


def rgba(colour: str) -> list[int]:
    return [*bytes.fromhex(colour[1:]), 255]


def icon(name: str, colour: str | None = None) -> QIcon:
    return qtawesome.icon(f"mdi6.{name}", color=colour or colours().text, color_disabled=colours().faint)


@cache
def swatch(colour: str) -> QIcon:
    """From a pixmap, or it would be drawn from its font each time. Selection must not tint it."""
    pixmap = icon("square-rounded", colour).pixmap(32, 32)
    made = QIcon(pixmap)
    made.addPixmap(pixmap, QIcon.Mode.Selected)
    return made


def set_icon(action: QAction, name: str) -> None:
    """Give an action an icon that follows the theme."""
    action.setProperty(ICON_PROPERTY, name)
    action.setIcon(icon(name))


def apply(window: QWidget) -> None:
    theme, role = colours(), QPalette.ColorRole
    palette = QPalette(QColor(theme.raised), QColor(theme.window))
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText), theme.text),
        ((role.Base,), theme.raised),
        ((role.Highlight, role.Accent, role.Link), theme.accent),
        ((role.HighlightedText,), "white"),
        ((role.PlaceholderText,), theme.muted),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.faint))
    QApplication.setPalette(palette)
    window.setStyleSheet(Template(resource("theme.qss").read_text()).substitute(asdict(theme)))
    for action in window.findChildren(QAction):
        if name := action.property(ICON_PROPERTY):
            action.setIcon(icon(name))
