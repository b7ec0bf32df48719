import csv
import shutil

import numpy as np
from footage import hovering, sky, write_picture, write_video
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from rtsp import Camera

from uavdetect.boxes import Boxes, centres
from uavdetect.dataset.samples import read_samples
from uavdetect.project.catalogue import list_pictures
from uavdetect.project.folder import Project
from uavdetect.project.labelling import read_labelling, read_proposals


def one_then_two(path):
    """A drone all along, and a second from frame 30."""
    return write_video(path, [hovering(number, second=number >= 30) for number in range(60)])


def watching(user, source):
    page = user.page("Detect")
    user.drop(source)
    user.wait(lambda: page.saving.lines.isEnabled() and len(page.findings.events.events), 120)
    return page


def test_events_jump_filter_and_export_without_detecting_again(user, tmp_path):
    page = watching(user, one_then_two(tmp_path / "clip.mp4"))
    listed, work = page.findings.events, page.work
    user.wait(lambda: len(listed.events) == 2 and len(listed.crops) == 2)
    assert (
        listed.events.first["picture"].tolist() == [0, 30]
        and sum(lane.strengths for lane in page.findings.strip.lanes).all()
    )
    QTest.mouseClick(
        listed.viewport(), Qt.MouseButton.LeftButton, pos=listed.visualRect(listed.model().index(1)).center()
    )
    user.wait(lambda: page.player.number == listed.events.best["picture"][1] and len(page.layer.shown) == 2)
    assert np.allclose(centres(page.layer.meant.xyxy), (250, 160), atol=4) and len(page.layer.recent) > 10

    page.player.view.zoom_to(1)
    user.wait(lambda: len(page.layer.inset_places) == 2)
    QTest.mouseClick(page.player.view, Qt.MouseButton.LeftButton, pos=page.layer.inset_places[0][0].center().toPoint())
    assert listed.currentIndex().row() == 0

    user.answer(tmp_path / "events.csv")
    user.press("Ctrl+E")
    user.wait(lambda: "Saved" in page.banner.text.text())
    user.wait_for_focus()
    rows = list(csv.DictReader((tmp_path / "events.csv").open()))
    assert [(row["first_seen"], row["last_frame"]) for row in rows] == [("0.0", "59"), ("1.2", "59")]

    user.press("1", "2", "3", "4")
    user.wait(lambda: not len(listed.events) and not len(page.layer.shown))
    user.press("1", "2", "3", "4", "]", "]", "Space")
    user.wait(lambda: page.player.number == 59 and len(listed.events) == 2)
    assert page.work is work and page.player.speed.currentText() == "4×"


def test_a_false_track_is_sent_back_without_teaching_the_other_target_as_background(user, tmp_path):
    project = Project.create(tmp_path / "project")
    user.window.open_path(project.root)
    page = watching(user, one_then_two(tmp_path / "clip.mp4"))
    user.wait(lambda: len(page.layer.shown) == 1)
    user.press("Shift+N")
    user.wait(lambda: "6 pictures saved" in page.banner.text.text() and "In 6 more" in page.banner.text.text())
    user.window.session.store.flush()
    samples = read_samples(project, print)
    assert [(each.picture.name, len(each.boxes)) for each in samples] == [
        (f"clip_{n:06d}.jpg", 0) for n in range(0, 30, 5)
    ]
    last = list_pictures(project)[-1]
    (still_open,) = centres(read_labelling(last).open_among(read_proposals(last)).xyxy)
    assert np.allclose(still_open, (250, 160), atol=4)

    user.wait(lambda: not page.sending.job)
    user.press("Ctrl+Z")
    user.window.session.store.flush()
    assert not read_samples(project, print)

    user.answer("kite")
    user.press("C")
    user.wait(lambda: "1 picture saved with this kite" in page.banner.text.text() and not page.sending.job)
    user.wait_for_focus()
    user.press("N")  # a label is never taken away
    user.wait(lambda: "0 pictures saved" in page.banner.text.text())
    assert [list(each.boxes.labels) for each in read_samples(project, print)] == [["kite"]]
    user.click(page.banner.buttons[-1])
    annotate = user.window.show_page("Annotate")
    user.wait(lambda: annotate.editor.current and annotate.editor.current.picture.name == "clip_000000.jpg")


def test_a_folder_is_watched_past_a_damaged_picture_and_sent_as_proposals(user, tmp_path):
    for number in range(4):
        write_picture(tmp_path / f"stills/{number}.png", hovering(number) if number else sky((100, 80), 0))
    (tmp_path / "stills/2.png").write_bytes(b"damaged")
    user.window.open_path(Project.create(tmp_path / "project").root)
    page = watching(user, tmp_path / "stills")
    assert "2.png" in page.banner.text.text() and not page.saving.video.isEnabled()
    user.press("Space")
    user.wait(lambda: page.player.number == 3 and len(page.layer.shown))
    user.press("P")
    user.wait(lambda: "Sent 1 picture" in page.banner.text.text())
    (picture,) = list_pictures(user.window.session.project)
    assert picture.name == "stills_3.png" and len(read_proposals(picture)) == 1 and not picture.labelled


def test_a_stream_is_watched_reconnects_and_its_password_is_saved_nowhere(user, tmp_path, caplog):
    user.window.open_path(Project.create(tmp_path / "project").root)
    page = user.page("Detect")
    with Camera(hovering) as camera:
        user.answer(camera.address)
        user.press("Ctrl+L")
        user.wait(
            lambda: len(page.layer.shown) and page.findings.events.crops and len(page.findings.events.events), 120
        )
        user.wait_for_focus()
        camera.hang_up()
        user.wait(lambda: "No signal" in page.player.view.message)
        assert page.layer.boxes == Boxes.of()
        user.wait(lambda: len(page.layer.shown) and not page.player.view.image.isNull())
        user.press("P")
        user.wait(lambda: "Sent 1 picture" in page.banner.text.text())
        user.answer(tmp_path / "events.csv")
        user.press("Ctrl+E")
        user.wait(lambda: "Saved" in page.banner.text.text())
        assert page.sources.currentText() == camera.name
        user.window.close()
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) > 4 and not any(b"s3cr" in bytes(path) + path.read_bytes() for path in files)
    assert "s3cr" not in caplog.text


def test_a_model_is_exported_by_the_command_and_its_refusal_is_shown(user, tmp_path):
    page = watching(user, one_then_two(tmp_path / "clip.mp4"))
    page.use_model(gone := shutil.copy(page.models.path, tmp_path / "gone.safetensors"))
    user.wait(lambda: page.saving.lines.isEnabled())
    gone.unlink()
    user.accept(then=lambda: user.answer(tmp_path / "out.onnx"))
    user.press("Ctrl+Shift+E")
    user.wait(lambda: "gone.safetensors does not exist" in page.banner.text.text() and not page.exporting.job)
