import numpy as np
import pytest
from footage import sky, snapshot, voc_xml, write_picture
from PySide6.QtCore import QPointF

from uavdetect.labels.voc import read_voc
from uavdetect.project.folder import Project
from uavdetect.project.survey import Status


@pytest.fixture
def folder(tmp_path):
    for name in ("f1", "f2", "f10"):
        write_picture(tmp_path / "pictures" / f"{name}.jpg", sky((320, 200), 0))
    return tmp_path / "pictures"


def opened(user, path, *more):
    user.window.open_path(path, *more)
    page = user.page("Annotate")
    user.wait(lambda: page.editor.current and page.browser.places)
    return page


def saved(user, page, path):
    """The file's boxes, once the queue of loads and saves is empty."""
    for _ in range(6):  # a load may release further keys
        done = []
        page.editor.worker.call(lambda: None, done.append)
        user.wait(lambda done=done: done)
    if not path.exists():
        return None
    boxes = read_voc(path).boxes
    return [(label, *xyxy) for label, xyxy in zip(boxes.labels, boxes.xyxy.tolist(), strict=True)]


def test_every_edit_is_saved_and_can_be_undone_and_redone(user, folder):
    page = opened(user, folder)
    view, xml = page.view, folder / "f1.xml"
    states = [None]

    def expect(*boxes):
        states.append(list(boxes))
        assert saved(user, page, xml) == states[-1]

    user.draw(view, 140, 90, 100, 60)
    expect(("drone", 100, 60, 140, 90))
    user.drag(view, view.to_screen(120, 75), view.to_screen(130, 80))
    expect(("drone", 110, 65, 150, 95))
    user.drag(view, view.to_screen(150, 95), view.to_screen(160, 99))
    expect(("drone", 110, 65, 160, 99))
    user.press("Left")
    expect(("drone", 109, 65, 159, 99))
    user.press("Shift+Down")
    expect(("drone", 109, 65, 159, 100))
    user.press("2")
    expect(("bird", 109, 65, 159, 100))
    user.press("Ctrl+D")
    expect(("bird", 109, 65, 159, 100), ("bird", 111, 67, 161, 102))
    user.answer("<b>kite</b>")
    user.press("Ctrl+E")
    user.wait_for_focus()
    expect(("bird", 109, 65, 159, 100), ("<b>kite</b>", 111, 67, 161, 102))
    user.press("X")
    expect(*states[-1])
    assert read_voc(xml).boxes.difficult.tolist() == [False, True]
    user.press("Del")
    expect(("bird", 109, 65, 159, 100))
    user.press("Space")
    expect(*states[-1])
    assert read_voc(xml).verified and page.files.status(0) is Status.VERIFIED

    for key, walk in (("Ctrl+Z", states[-2::-1]), ("Ctrl+Shift+Z", states[1:])):
        for state in walk:
            user.press(key)
            assert saved(user, page, xml) == state
    assert Project(folder).classes[-1] == "<b>kite</b>"


def test_looking_changes_nothing_and_editing_changes_one_file(user, folder):
    (folder / "f2.xml").write_text(voc_xml(("uav", 10.25, 10, 60, 50)))
    before = snapshot(folder)
    page = opened(user, folder / "f2.jpg")
    middle = page.view.to_screen(30, 30)
    user.drag(page.view, middle, middle)
    assert page.tool.selected == 0
    user.press("Ctrl+S", "Ctrl+H", "Ctrl+A", "W", "Esc", "D", "A", "A", "D")
    assert saved(user, page, folder / "f2.xml") == [("uav", 10.25, 10, 60, 50)]
    assert snapshot(folder) == before
    user.press("S", "Right")
    assert saved(user, page, folder / "f2.xml") == [("uav", 11.25, 10, 61, 50)]
    assert snapshot(folder).keys() == before.keys()


def test_a_4x4_box_in_a_4k_frame(user, tmp_path):
    picture = sky((3840, 2160), 0)
    picture[1000:1004, 2500:2504] = 0
    for name in "ab":
        write_picture(tmp_path / "4k" / f"{name}.png", picture)
    page = opened(user, tmp_path / "4k")
    view, xml = page.view, tmp_path / "4k/a.xml"
    user.zoom(view, view.to_screen(2502, 1002), 18)
    shot = view.grab().toImage()
    edge = view.to_screen(2500, 1002).toPoint()
    assert shot.pixelColor(edge.x() + 2, edge.y()).blue() == 0 and shot.pixelColor(edge.x() - 2, edge.y()).blue() > 150
    user.draw(view, 2500, 1000, 2504, 1004)
    assert saved(user, page, xml) == [("drone", 2500, 1000, 2504, 1004)]

    zoom, place = view.zoom, view.to_screen(2500, 1000)
    user.press("D")
    user.wait(lambda: page.editor.current.picture.name == "b.png")
    assert (view.zoom, view.to_screen(2500, 1000)) == (zoom, place)

    user.press("A", "Ctrl+=")  # at 100% the box is 4 screen pixels, and still has a body and handles
    user.wait(lambda: page.editor.current.picture.name == "a.png")
    middle = view.to_screen(2502, 1002)
    user.drag(view, middle, middle + QPointF(10, 0))
    corner = view.to_screen(2512, 1002) + QPointF(13, 13)
    user.drag(view, corner, corner + QPointF(3, 2))
    assert saved(user, page, xml) == [("drone", 2510, 1000, 2517, 1006)]


def test_quick_keys_act_on_the_pictures_that_they_were_meant_for(user, folder):
    (folder / "f1.xml").write_text(voc_xml(("drone", 1, 1, 9, 9)))
    (folder / "f2.xml").write_text(voc_xml(("bird", 20, 20, 30, 30)))
    page = opened(user, folder)
    user.press("D", "Ctrl+V", "Ctrl+V", "D", "Space")
    assert saved(user, page, folder / "f2.xml") == [("bird", 20, 20, 30, 30), ("drone", 1, 1, 9, 9)]
    assert saved(user, page, folder / "f10.xml") == [] and read_voc(folder / "f10.xml").verified
    assert page.files.progress_text.text() == "3 of 3 done"
    user.press("Ctrl+Z", "Ctrl+Z")
    assert saved(user, page, folder / "f2.xml") == [("bird", 20, 20, 30, 30)]
    assert page.editor.current.picture.name == "f2.jpg" and not (folder / "f10.xml").exists()


def test_a_damaged_xml_is_shown_as_damaged_and_never_overwritten(user, folder):
    (folder / "f1.xml").write_text(content := voc_xml(("drone", 1, 1, 9, 9))[:-20])
    page = opened(user, folder)
    assert page.damage.isVisible() and "f1.xml" in page.damage.text.text()
    user.draw(page.view, 10, 10, 50, 50)
    user.press("Space", "Ctrl+S", "D")
    assert saved(user, page, folder / "f2.xml") is None
    assert (folder / "f1.xml").read_text() == content
    assert page.files.status(0) is Status.DAMAGED and not page.damage.isVisible()


def test_another_programs_edit_is_not_lost(user, folder):
    page = opened(user, folder)
    (folder / "f1.xml").write_text(voc_xml(("bird", 1, 1, 9, 9)))
    user.draw(page.view, 10, 10, 50, 50)
    assert saved(user, page, folder / "f1.xml") == [("bird", 1, 1, 9, 9)]
    assert "another program" in page.banner.text.text() and list(page.tool.boxes.labels) == ["bird"]


def test_an_edit_that_cannot_be_saved_is_kept_and_retried(user, folder, tmp_path):
    (tmp_path / "classes.txt").write_text("quad\ngull\n")
    (tmp_path / "saved").write_text("a file where the label folder should be")
    page = opened(user, folder, tmp_path / "classes.txt", tmp_path / "saved")
    user.draw(page.view, 10, 10, 50, 50)
    user.press("Right", "D", "A")
    assert saved(user, page, tmp_path / "saved/f1.xml") is None
    assert "Not saved" in page.banner.text.text()
    assert np.array_equal(page.tool.boxes.xyxy, [(11, 10, 51, 50)])
    (tmp_path / "saved").unlink()
    user.press("Ctrl+S")
    assert saved(user, page, tmp_path / "saved/f1.xml") == [("quad", 11, 10, 51, 50)]


def test_a_deleted_picture_goes_to_the_trash_with_its_labels(user, folder, monkeypatch):
    trash = folder.parent / "trash"
    trash.mkdir()
    monkeypatch.setattr("uavdetect.project.edits.send2trash", lambda paths: [p.rename(trash / p.name) for p in paths])
    (folder / "f1.xml").write_text(voc_xml())
    page = opened(user, folder)
    user.press("Ctrl+Shift+D")
    user.wait(lambda: page.editor.current.picture.name == "f2.jpg")
    assert sorted(path.name for path in trash.iterdir()) == ["f1.jpg", "f1.xml"]
