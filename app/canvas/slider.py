"""A slider for a page whose arrow keys belong to the player."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QProxyStyle, QSlider, QStyle


class _JumpingSliderStyle(QProxyStyle):
    def styleHint(self, hint: QStyle.StyleHint, *arguments: object, **named: object) -> int:
        if hint == QStyle.StyleHint.SH_Slider_AbsoluteSetButtons:
            return Qt.MouseButton.LeftButton.value
        return super().styleHint(hint, *arguments, **named)  # type: ignore[arg-type]


def slider(maximum: int) -> QSlider:
    """A slider that jumps to a click and leaves the arrow keys to the page."""
    widget = QSlider(Qt.Orientation.Horizontal)
    style = _JumpingSliderStyle("Fusion")
    style.setParent(widget)
    widget.setStyle(style)
    widget.setMaximum(maximum)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return widget
