import pytest
from PySide6.QtCore import QMimeData, QPointF, QSettings, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

from app.jobs import Job, stop_all
from app.window import Window

LEFT, NO_KEY = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class User:
    """Works the real window with mouse and keys."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window

    def wait(self, condition, seconds=20):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=seconds * 1000)

    def press(self, *keys):
        for key in keys:
            QTest.keySequence(self.window.focusWidget() or self.window, QKeySequence(key))

    def click(self, widget):
        assert widget.isVisible() and widget.isEnabled()
        QTest.mouseClick(widget, LEFT)

    def page(self, name):
        self.click(self.window.page_buttons[name])
        return self.window.show_page(name)

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        middle, copy = QPointF(self.window.rect().center()), Qt.DropAction.CopyAction
        QApplication.sendEvent(self.window, QDragEnterEvent(middle, copy, data, LEFT, NO_KEY))
        QApplication.sendEvent(self.window, QDropEvent(middle, copy, data, LEFT, NO_KEY))

    def drag(self, view, start, end):
        """Between two points on screen."""
        QTest.mouseMove(view, start.toPoint())
        QTest.mousePress(view, LEFT, pos=start.toPoint())
        QTest.mouseMove(view, ((start + end) / 2).toPoint())
        QTest.mouseRelease(view, LEFT, pos=end.toPoint())

    def draw(self, view, x0, y0, x1, y1):
        self.press("W")
        self.drag(view, view.to_screen(x0, y0), view.to_screen(x1, y1))

    def zoom(self, view, point, notches):
        turn, control = QPointF(0, 120 * notches).toPoint(), Qt.KeyboardModifier.ControlModifier
        phase = Qt.ScrollPhase.NoScrollPhase
        QApplication.sendEvent(
            view, QWheelEvent(point, point, turn * 0, turn, Qt.MouseButton.NoButton, control, phase, False)
        )

    def drawn(self, slot):
        self.wait(lambda: slot.is_drawn and slot.isVisible())
        return slot.plot

    def click_in(self, slot, across, up=0.1):
        """At these values of a plot's axes."""
        plot = self.drawn(slot)
        plot.viewport().repaint()
        spot = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(across, up)))
        QTest.mouseClick(plot.viewport(), LEFT, pos=spot)

    def answer(self, text):
        """Type into the next dialog that opens, and accept it."""

        def type_in():
            dialog = QApplication.activeModalWidget()
            if dialog is None:
                QTimer.singleShot(10, type_in)
                return
            is_files = isinstance(dialog, QFileDialog)
            (dialog.findChild(QLineEdit, "fileNameEdit") if is_files else dialog.findChild(QLineEdit)).setText(
                str(text)
            )
            dialog.accept()
            self.window.activateWindow()

        QTimer.singleShot(0, type_in)

    def accept(self, then=lambda: None):
        """Accept the next dialog as it stands."""
        QTimer.singleShot(0, lambda: (QApplication.activeModalWidget().accept(), then()))

    def choose(self, text):
        """Press this button in the next message box."""
        QTimer.singleShot(
            0,
            lambda: next(
                b for b in QApplication.activeModalWidget().buttons() if b.text().replace("&", "") == text
            ).click(),
        )

    def wait_for_focus(self):
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)


@pytest.fixture
def user(qtbot, tmp_path):
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / ".preferences"))
    window = Window()
    window.resize(1366, 740)
    window.show()
    user = User(qtbot, window)
    user.wait_for_focus()
    yield user
    stop_all()
    assert not any(job.isRunning() for job in window.findChildren(Job))
    window.hide()
    window.deleteLater()
