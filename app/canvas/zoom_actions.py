"""The zoom keys and buttons, the same wherever there is a frame view."""

from PySide6.QtWidgets import QHBoxLayout, QWidget

from app.canvas.view import FrameView
from app.page import add_action
from app.widgets import label, row, tool


def zoom_controls(page: QWidget, view: FrameView) -> QHBoxLayout:
    """Add the actions to the page, and return their buttons."""
    zoom_in = add_action(page, "Zoom in", "Ctrl++", lambda: view.zoom_by(1), "magnify-plus-outline")
    zoom_out = add_action(page, "Zoom out", "Ctrl+-", lambda: view.zoom_by(-1), "magnify-minus-outline")
    add_action(page, "Actual size", "Ctrl+=", lambda: view.zoom_to(1))
    fit = add_action(page, "Fit the window", "Ctrl+F", view.fit, "fit-to-screen-outline")
    percent = label(style="muted")
    percent.setMinimumWidth(percent.fontMetrics().horizontalAdvance("8000% "))
    view.zoom_changed.connect(lambda: percent.setText(f"{view.zoom:.0%}"))
    return row(tool(zoom_out), tool(zoom_in), tool(fit), percent, spacing=2)
