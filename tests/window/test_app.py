"""The window as a whole: help, memory of where it was, errors, and a second window."""

import sys
import threading
from pathlib import Path

import pytest
from footage import write_picture
from PySide6.QtWidgets import QDialog, QPlainTextEdit

from app.help import keys_of
from app.log import log_errors
from app.tables import Table
from app.window import PAGES, Window
from uavdetect.boxes import Boxes
from uavdetect.labels.voc import read_voc
from uavdetect.project.notes import write_notes
from uavdetect.system.places import log_file

KEYS = Path(__file__).parents[2] / "docs/keys.md"


@pytest.fixture
def pictures(tmp_path):
    for number in range(3):
        write_picture(tmp_path / f"pictures/{number}.png")
    return tmp_path / "pictures"


def another(user):
    (window := Window()).show()
    (second := type(user)(user.qtbot, window)).wait_for_focus()
    return second


def annotating(user, name):
    page = user.window.show_page("Annotate")
    user.wait(lambda: page.editor.editable and not page.browser.is_listing and page.editor.current.picture.name == name)
    return page


def test_the_size_the_page_and_the_picture_come_back_and_the_shortcut_is_offered_once(user, pictures):
    user.window.offer_shortcut()
    assert user.window._welcome.banner.isVisible()
    user.window.open_path(pictures)
    annotating(user, "0.png")
    user.press("D", "D")
    annotating(user, "2.png")
    user.press("Ctrl+4")
    user.window.resize(780, 600)
    size = user.window.size()
    assert user.window.close()

    again = another(user)
    again.window.offer_shortcut()
    welcome = again.window._welcome
    assert again.window.height() == size.height() and not welcome.banner.isVisible()
    welcome.recent.itemClicked.emit(welcome.recent.item(0))
    assert again.window.page_buttons["Dataset"].isChecked() and not again.window.banner.isVisible()
    annotating(again, "2.png")
    again.window.close()


def test_a_second_window_is_told_and_overwrites_nothing(user, pictures):
    user.window.open_path(pictures)
    first = annotating(user, "0.png")
    other = another(user)
    other.window.open_path(pictures)
    second = annotating(other, "0.png")
    assert "open in another window" in other.window.banner.text.text()
    other.draw(second.view, 10, 10, 30, 30)
    other.window.session.store.flush()
    user.wait_for_focus()
    user.draw(first.view, 40, 10, 60, 30)
    user.wait(lambda: "changed by another program" in first.banner.text.text())
    assert read_voc(pictures / "0.xml").boxes.xyxy.tolist() == [[10, 10, 30, 30]]
    user.wait(lambda: first.editor.current.boxes.xyxy.tolist() == [[10, 10, 30, 30]])
    other.window.close()


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_is_shown_and_logged_and_labelling_goes_on(user, pictures, monkeypatch):
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)
    log_errors(user.window.problem.emit)
    user.window.open_path(pictures)
    page = annotating(user, "0.png")
    page.editor.picture_changed.connect(lambda: 1 / 0)
    user.press("D")
    user.wait(lambda: "Unexpected ZeroDivisionError" in user.window.banner.text.text())
    assert str(log_file()) in user.window.banner.text.text() and "1 / 0" in log_file().read_text()
    user.draw(annotating(user, "1.png").view, 10, 10, 30, 30)
    user.wait((pictures / "1.xml").exists)


def test_help_lists_the_pages_keys_and_the_system(user):
    user.page("Detect")
    user.press("F1")
    page, everywhere = user.window.findChild(QDialog).findChildren(Table)
    assert page.topLevelItemCount() > 30 and everywhere.topLevelItem(0).text(1) == "Ctrl+N"
    user.window.findChild(QDialog).close()
    user.wait_for_focus()
    user.press("Shift+F1")
    user.wait(lambda: any("OpenVINO" in each.toPlainText() for each in user.window.findChildren(QPlainTextEdit)), 90)


def test_no_key_has_two_meanings_and_the_manual_lists_each(user):
    sections = dict(part.split("\n", 1) for part in KEYS.read_text().split("\n## ")[1:])
    for name in ["Everywhere", *PAGES]:
        own = [] if name == "Everywhere" else list(keys_of(user.page(name)))
        keys = [key for each, _ in [*own, *keys_of(user.window)] for key in each.split(" or ")]
        assert len(keys) == len(set(keys)), name
        for each, text in own or keys_of(user.window):
            assert any(f"| {each} | {text} |" in sections[part] for part in (name, "Playing")), (name, each, text)


def test_the_number_keys_keep_their_classes_when_the_first_label_is_a_proposal(user, pictures):
    write_notes(pictures / "Proposals/0.png.json", Boxes.of([[10, 10, 30, 30]], "bird", makers="model"), Boxes.of())
    user.window.open_path(pictures)
    page = annotating(user, "0.png")
    before = page.commands.classes
    user.press("Return")
    user.wait(lambda: len(page.editor.current.boxes))
    assert page.commands.classes == before and before[0] == "drone"
