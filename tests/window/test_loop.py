import json
import shutil

import numpy as np
from footage import flight, numbered_video

from app.detect.page import DetectPage
from uavdetect.boxes import iou
from uavdetect.training.events import Started
from uavdetect.video.reader import Video

YOLO = "yolov4-lite-mobilenetv3"


def choose_yolo(page, epochs, input_size):
    page.setup.model.setCurrentText(YOLO)
    page.setup.unit.setCurrentText("epochs")
    page.setup.amount.setValue(epochs)
    page.setup.advanced.editors["input_size"].setValue(input_size)


def test_the_whole_loop_through_the_window(user, tmp_path):
    truth = {f"pass{seed}": flight(tmp_path / f"pass{seed}.mp4", seed=seed) for seed in range(5)}
    (tmp_path / "project").mkdir()
    user.answer(tmp_path / "project")
    user.press("Ctrl+N")
    user.wait_for_focus()

    user.drop(*sorted(tmp_path.glob("*.mp4")))
    footage = user.page("Footage")
    user.wait(lambda: all(entry.thumbnail for entry in footage.clips.entries))
    assert footage.clips.entries[0].lines()[1] == "0:01 · 192×128 · 25 fps"
    footage.options.every.setValue(10)
    user.click(footage.extract_button)
    user.wait(lambda: "Added 15 pictures" in footage.banner.text.text())

    annotate = user.page("Annotate")
    for clip, boxes in truth.items():
        for number in (0, 10, 20):
            name = f"{clip}_{number:06d}.jpg"
            user.wait(lambda name=name: annotate.editor.editable and annotate.editor.current.picture.name == name)
            user.draw(annotate.view, *boxes[number])
            user.press("D")
    user.wait(lambda: len(list((tmp_path / "project/Annotations").glob("*.xml"))) == 15)

    train = user.page("Train")
    train.setup.unit.setCurrentText("epochs")
    train.setup.amount.setValue(40)
    train.setup.advanced.editors["batch"].setValue(8)
    user.click(train.buttons[train.start])
    user.wait(lambda: train.run_view.steps, 120)
    assert train.is_training and "left" in train.run_view.head.time_left.text()
    user.wait(lambda: not train.is_training, 300)
    assert train.run_view.ended.outcome == "finished"
    plots = train.run_view.plots
    assert (
        set(user.drawn(plots.losses).curves) == {"search", "box", "object", "class"}
        and user.drawn(plots.scores).curves["mAP50"].yData.max() > 0.3
    )
    user.wait(lambda: not train.run_view.previews.layers[0].view.image.isNull())

    unseen = flight(tmp_path / "unseen.mp4", seed=99)
    user.click(train.buttons[train.detect])
    detect = user.page("Detect")
    user.drop(tmp_path / "unseen.mp4")
    user.wait(lambda: detect.work.source.stem == "unseen" and detect.saving.lines.isEnabled(), 120)
    detect.confidence.set(0.05)
    user.press("Space")
    user.wait(lambda: detect.player.number == 29)
    user.press("Left", "Left")
    user.wait(lambda: detect.player.number == 27)
    assert detect.layer.boxes == detect.work.results[27]
    assert iou(detect.layer.shown.xyxy[:1], np.array([unseen[27]])) > 0.3
    detect.confidence.set(1)
    assert len(detect.layer.shown) == 0
    detect.confidence.set(0.05)

    for key, name in (("Ctrl+S", "found.jsonl"), ("Ctrl+Shift+S", "found.mp4")):
        user.answer(tmp_path / name)
        user.press(key)
        user.wait(lambda name=name: name in detect.banner.text.text() and detect.saving.lines.isEnabled())
        user.wait_for_focus()
    lines = [json.loads(line) for line in (tmp_path / "found.jsonl").read_text().splitlines()]
    assert len(lines) == 30 and lines[27]["boxes"][0]["label"] == "drone"
    with Video(tmp_path / "found.mp4") as video:
        assert len(video) == 30


def test_cancel_resume_and_finish_early(user, flights, tmp_path):
    user.window.open_path(shutil.copytree(flights.root, tmp_path / "project"))
    train = user.page("Train")
    choose_yolo(train, epochs=5000, input_size=64)
    user.click(train.buttons[train.start])
    user.wait(lambda: train.banner.buttons, 120)  # there is no network here, so no ImageNet weights
    assert "could not be downloaded" in train.banner.text.text()
    user.click(train.banner.buttons[1])
    user.wait(lambda: train.run_view.steps, 120)
    user.click(train.buttons[train.cancel])
    user.wait(lambda: not train.is_training, 60)
    assert train.run_view.ended.outcome == "cancelled"
    reached = train.run_view.steps[-1].step

    user.click(train.buttons[train.resume])
    user.wait(lambda: train.run_view.steps and train.run_view.steps[-1].step > reached, 120)
    for answer, closes in (("Cancel", False), ("Go on", True)):
        user.choose(answer)
        assert train.may_close() == closes and train.run.is_active
    user.wait_for_focus()
    user.window.open_path(tmp_path / "project")  # as on reopening: the page attaches to the run
    user.page("Train")
    user.wait(lambda: train.is_training and train.run_view.steps)
    user.click(train.buttons[train.finish])
    user.wait(lambda: train.run_view.ended, 60)
    assert train.run_view.ended.outcome == "finished" and train.run_view.curves.validations
    assert [event.step >= reached for event in train.run.read_events()[0] if isinstance(event, Started)] == [
        False,
        True,
    ]


def test_a_range_is_extracted_and_a_bad_file_is_named(user, tmp_path):
    (tmp_path / "notes.mp4").write_text("not a video")
    user.drop(numbered_video(tmp_path / "clip.mp4", 100), tmp_path / "notes.mp4")
    footage = user.page("Footage")
    user.wait(lambda: footage.player.number == 0 and "notes.mp4 is not a video" in footage.banner.text.text())
    for number, key in ((30, "I"), (60, "O")):
        user.press("Shift+Right")
        user.wait(lambda number=number: footage.player.number == number)
        user.press(key)
    assert footage.plan.text() == "7 pictures from this clip"
    (tmp_path / "project").mkdir()
    user.answer(tmp_path / "project")
    user.click(footage.extract_button)
    user.wait(lambda: footage.clips.entries[0].extracted)
    names = sorted(path.name for path in (tmp_path / "project/JPEGImages").iterdir())
    assert names == [f"clip_{number:06d}.jpg" for number in range(30, 61, 5)]


def test_a_first_video_shows_the_starters_boxes_with_no_set_up(user, tmp_path):
    truth = flight(tmp_path / "first.mp4", size=(640, 512))
    user.drop(tmp_path / "first.mp4")
    detect = user.window.findChild(DetectPage)
    user.wait(lambda: detect.isVisible() and len(detect.layer.shown), 120)
    assert iou(detect.layer.shown.xyxy, np.array([truth[0]])).max() > 0.1
    assert [entry.path.name for entry in user.page("Footage").clips.entries] == ["first.mp4"]
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["first.csv", "first.mp4"]
