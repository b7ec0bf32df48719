"""Following, proposals, the Review and Dataset pages, and other programs' labels, in the real window."""

import json
import shutil

import numpy as np
import pytest
from footage import draw_target, flight, sky, snapshot, voc_xml, write_picture, write_video
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from uavdetect.boxes import centres, iou
from uavdetect.project.catalogue import list_pictures
from uavdetect.project.extract import extract
from uavdetect.project.extract_settings import ExtractSettings
from uavdetect.project.folder import Project
from uavdetect.project.labelling import read_labelling
from uavdetect.project.split_lists import read_splits
from uavdetect.project.survey import Status


def annotating(user, folder, video):
    project = Project.create(folder / "project")
    list(extract(project, [video], ExtractSettings(every=5)))
    user.window.open_path(project.root)
    page = user.page("Annotate")
    user.wait(lambda: page.editor.editable and page.browser.places)
    return project, page


def on_disk(user, project):
    store = user.window.session.store
    user.wait(lambda: not store.is_busy)
    store.flush()
    return [read_labelling(picture) for picture in list_pictures(project)]


def after_following(user, page, project):
    user.wait(lambda: page.editor.editable and not page.tracks.is_following)
    return on_disk(user, project)


def click_at(user, view, x, y):
    user.drag(view, view.to_screen(x, y), view.to_screen(x, y))


@pytest.fixture
def labelled(user, flights, tmp_path):
    project = Project(shutil.copytree(flights.root, tmp_path / "project"))
    user.window.open_path(project.root)
    return project


def test_a_click_and_a_key_label_a_pass_and_a_correction_redoes_it(user, tmp_path):
    truth = flight(tmp_path / "pass.mp4", size=(320, 200))
    project, page = annotating(user, tmp_path, tmp_path / "pass.mp4")
    user.press("D", "D", "W")
    user.wait(lambda: page.editor.editable and page.browser.position == 2)
    click_at(user, page.view, *centres(np.array(truth[10])))
    user.press("F")
    first = after_following(user, page, project)
    assert all(iou(each.boxes.xyxy, np.array([truth[5 * n]])) > 0.6 for n, each in enumerate(first))
    user.wait(lambda: len(page.close_up.frames) == 21 and not page.close_up.loupe.image.isNull())

    user.press("C", "D")
    user.wait(lambda: page.editor.editable and page.browser.position == 3)
    middle = page.view.to_screen(*centres(page.tool.chosen.xyxy[0]))
    assert (middle - QPointF(page.view.rect().center())).manhattanLength() < 3 and not page.view.is_fitted
    user.press(*["Shift+Right"] * 6)
    second = after_following(user, page, project)
    assert [each.boxes.makers[0] for each in second] == ["follower"] * 2 + ["person"] * 2 + ["follower"] * 2
    assert second[:3] == first[:3] and np.ptp(second[5].boxes.xyxy[0, ::2]) >= np.ptp(first[5].boxes.xyxy[0, ::2]) + 4
    assert page.files.mark("pass_000015.jpg").keyframes == (1,)

    user.press("Ctrl+K")
    user.answer("kite")
    user.press("Ctrl+Shift+E")
    user.wait(lambda: "kite" in page.tool.boxes.labels)
    user.wait_for_focus()
    assert [(each.boxes.labels[0], each.boxes.tracks[0]) for each in on_disk(user, project)][2:4] == [
        ("drone", 1),
        ("kite", 2),
    ]
    user.press("Ctrl+Del")
    assert [each.annotation is None for each in on_disk(user, project)] == [False] * 3 + [True] * 3
    user.press(*["Ctrl+Z"] * 3)
    assert on_disk(user, project) == second
    user.press(*["Ctrl+Z"] * 6)
    assert on_disk(user, project) == first
    user.press("Ctrl+Z")
    assert [len(each.boxes) for each in on_disk(user, project)] == [0, 0, 1, 0, 0, 0]


def test_it_shows_where_it_is_unsure_and_the_next_box_goes_on(user, tmp_path):
    pictures, truth = [sky((320, 200), 0) for _ in range(70)], {}
    for number in (*range(13), *range(45, 70)):
        truth[number] = draw_target(pictures[number], "drone", 40 + 3 * number, 100)
    project, page = annotating(user, tmp_path, write_video(tmp_path / "gap.mp4", pictures))
    user.draw(page.view, *truth[0])
    user.press("F")
    user.wait(lambda: page.editor.editable and page.editor.current.picture.key == "gap_000015" and page.tool.drawing)
    assert "Unsure at gap_000015.jpg" in page.message.text()
    QTest.mouseClick(page.timeline, Qt.MouseButton.LeftButton, pos=page.timeline.rect().center() * 1.5)
    user.wait(lambda: page.editor.editable and page.editor.current.picture.key == "gap_000050")
    user.draw(page.view, *truth[50])
    found = after_following(user, page, project)
    assert [each.boxes.tracks.tolist() for each in found] == [[1]] * 3 + [[]] * 6 + [[1]] * 5


def test_proposals_arrive_in_the_background_and_are_accepted_by_track(user, tmp_path):
    flight(tmp_path / "pass.mp4", size=(640, 512))
    project, page = annotating(user, tmp_path, tmp_path / "pass.mp4")
    user.answer("0.25")
    user.press("P")
    user.wait_for_focus()
    user.wait(lambda: len(page.tool.proposals) and page.files.status(5) is Status.PROPOSED, 120)
    assert not any(each.annotation for each in on_disk(user, project))
    user.press("R", "N", "Return", "N", "Shift+Return")
    user.wait(lambda: page.files.status(5) is Status.LABELLED)
    assert [len(each.boxes) for each in on_disk(user, project)] == [0, 1, 1, 1, 1, 1]
    user.press("Ctrl+Z")
    user.wait(lambda: len(page.tool.proposals) and page.files.status(5) is Status.PROPOSED)


def test_the_wall_shows_the_odd_box_and_edits_many_at_once(user, labelled):
    (labelled.label_folder / "pass2_000008.xml").write_text(voc_xml(("drone", 5, 5, 25, 21)))
    before = on_disk(user, labelled)
    page = user.page("Review")
    user.wait(lambda: page.wall.odd)
    user.click(page.odd_first)
    assert len(page.wall.items) == 32 and page.wall.items[0].picture.key == "pass2_000008"
    QTest.mouseClick(page.wall.viewport(), Qt.MouseButton.LeftButton, pos=QPointF(20, 20).toPoint())
    user.press("Del")
    user.wait(lambda: len(page.wall.items) == 31)
    on_disk(user, labelled)
    assert not (labelled.label_folder / "pass2_000008.xml").exists()

    page.choose(("drone", "pass4", 0))
    user.press("Ctrl+A", "2")
    assert sum("bird" in each.boxes.labels for each in on_disk(user, labelled)) == 40
    for old, new, classes in (("drone", "uav", ["uav", "bird"]), ("uav", "bird", ["bird"])):
        page.choose((old,))
        user.answer(new)
        user.press("F2")
        user.wait_for_focus()
        assert {label for each in on_disk(user, labelled) for label in each.boxes.labels} == set(classes)
        assert Project(labelled.root).classes == classes == user.window.session.classes
    assert Project(labelled.root).settings.classes == ["uav", "bird"]  # so that bird keeps its id
    user.press(*["Ctrl+Z"] * 4)
    assert on_disk(user, labelled) == before and Project(labelled.root).classes == ["drone", "bird"]

    user.wait(lambda: page.tree.topLevelItem(0).text(1) == "32")
    drones = page.tree.topLevelItem(0)
    user.wait(
        lambda: [drones.child(n).text(0) for n in range(drones.childCount())] == [f"pass{n}" for n in (0, 2, 4, 6)]
    )
    page.choose(("bird", "pass3", 0))
    user.press("Ctrl+A", "Return")
    annotate = user.window.show_page("Annotate")
    user.wait(lambda: annotate.editor.current.picture.key == "pass3_000000" and annotate.tool.selected == 0)


def test_a_project_that_was_left_gives_the_next_one_none_of_its_classes(user, labelled, tmp_path):
    page, session = user.page("Review"), user.window.session
    user.wait(lambda: page.wall.items)
    session.pictures_changed.emit()
    user.page("Train")
    user.window.open_path(write_picture(tmp_path / "other/a.jpg").parent)
    user.wait(lambda: user.window.show_page("Annotate").editor.editable)
    user.page("Review")
    user.wait(lambda: not page.progress.isVisible())
    assert session.classes == [] and page.wall.items == []


def test_the_dataset_page_splits_and_jumps_to_a_problem(user, labelled):
    (labelled.label_folder / "pass6_000004.xml").write_text(voc_xml(("Drone", 5, 5, 25, 21)))
    page = user.page("Dataset")
    user.wait(lambda: page.problems.verdict.text() and page.view)
    assert page.clips.topLevelItemCount() == 8 and not page.inputs.layers[0].view.image.isNull()
    page.model.setCurrentText("ssd300")
    user.wait(lambda: "At 300 px" in page.seen.text())
    user.press("Ctrl+Shift+S")
    user.wait(lambda: page.inventory and len(read_splits(labelled)) == 64)
    page.clips.setCurrentItem(page.clips.topLevelItem(0))
    user.press("3")
    user.wait(lambda: page.inventory and page.clips.topLevelItem(0).text(3) == "test" and page.problems.verdict.text())
    assert (
        read_splits(labelled)["pass0_000000"] == "test"
        and "'Drone' looks like 'drone'" in page.problems.findings[0].message
    )
    spot = page.problems.list.visualItemRect(page.problems.list.item(0)).center()
    QTest.mouseClick(page.problems.list.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    annotate = user.window.show_page("Annotate")
    user.wait(lambda: annotate.editor.current and annotate.editor.current.picture.key == "pass6_000004")


def test_a_folder_with_other_labels_is_imported_and_exported(user, tmp_path):
    folder = write_picture(tmp_path / "set/a.jpg").parent
    (folder / "boxes.csv").write_text("image,label,xmin,ymin,xmax,ymax\na.jpg,drone,28,16,20,10\n")
    before = snapshot(folder)
    user.window.open_path(folder)
    page = user.page("Annotate")
    user.wait(lambda: page.banner.buttons)
    assert snapshot(folder) == before
    user.click(page.banner.buttons[0])
    user.wait(lambda: len(page.tool.boxes))
    assert user.window.banner.text.text() == "Imported 1 picture and 1 box. 1 repair made on the way."
    user.answer(tmp_path / "out")
    user.press("Ctrl+Alt+E")
    user.wait(lambda: "Exported 1 picture" in user.window.banner.text.text())
    assert sorted(snapshot(tmp_path / "out")) == ["Annotations/a.xml", "JPEGImages/a.jpg", "classes.txt"]


def test_a_sweep_is_queued_labelling_goes_on_and_the_runs_are_compared(user, labelled):
    page = user.page("Train")
    page.setup.model.setCurrentText("yolov3-tiny")
    page.setup.unit.setCurrentText("epochs")
    page.setup.amount.setValue(1)
    page.setup.advanced.editors["input_size"].setValue(64)
    user.answer("16")
    user.press("Ctrl+Shift+W")
    user.wait_for_focus()
    user.wait(lambda: [each.state for each in page.all_runs.runs].count("queued") == 2, 60)
    page.queue.cancel(page.queue.runs()[-1])
    annotate = user.page("Annotate")
    user.wait(lambda: annotate.editor.editable)
    user.draw(annotate.view, 5, 5, 20, 20)
    assert len(on_disk(user, labelled)[0].boxes) == 2
    user.page("Train")
    user.wait(lambda: sorted(each.state for each in page.all_runs.runs) == ["cancelled", "finished", "finished"], 200)
    table = page.all_runs.settings
    assert "rate" in [table.topLevelItem(n).text(0) for n in range(table.topLevelItemCount())]
    assert len(user.drawn(page.all_runs.scores).curves) == 2
    assert json.loads((labelled.runs_folder / "sweep-b16-lr0.0003-1/run.json").read_text())["settings"]["rate"] == 3e-4
    shutil.rmtree(labelled.runs_folder)
