import shutil

import numpy as np
import pytest
from footage import cli, flight, number_in, numbered, numbered_video, sky, snapshot, write_picture, write_video

from uavdetect.labels.voc import read_voc
from uavdetect.pictures import picture_size, read_picture
from uavdetect.progress import Problem
from uavdetect.project.catalogue import list_pictures
from uavdetect.project.clips import Clips
from uavdetect.project.extract import chosen_frames, extract
from uavdetect.project.extract_settings import ExtractSettings
from uavdetect.project.folder import Project
from uavdetect.project.split_lists import read_splits


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "project")


def run(project, *videos, **settings):
    """Return the problems."""
    return [event.message for event in extract(project, videos, ExtractSettings(**settings)) if type(event) is Problem]


def shown(project):
    return {picture.name: number_in(read_picture(picture.path)) for picture in list_pictures(project)}


def test_pictures_are_named_for_their_frames_and_remember_their_clip(tmp_path, project):
    video = numbered_video(tmp_path / "pass.mp4")
    assert run(project, video, every=10, start=5, end=40, size="80x48") == []
    assert shown(project) == {f"pass_{number:06d}.jpg": number for number in (10, 20, 30, 40)}
    picture, clips = list_pictures(project)[1], Clips(project)
    clip, number = clips.origin(picture)
    assert (clips.video_path(clip), number, clip.size) == (video, 20, (160, 96))
    assert picture_size(picture.path) == (80, 48) and clip.extracted == {"80x48": [10, 20, 30, 40]}


def test_frames_a_second_follow_the_clock():
    assert chosen_frames(np.arange(10) / 30, ExtractSettings(fps=10)) == [0, 3, 6, 9]
    assert chosen_frames(np.round(np.arange(5) / 30, 3), ExtractSettings(fps=30)) == [0, 1, 2, 3, 4]
    assert chosen_frames(np.array([0, 0.1, 0.2, 1.4, 1.5, 2.0]), ExtractSettings(fps=1)) == [0, 3, 5]


def test_extracting_again_adds_only_what_is_missing(tmp_path, project):
    flight(video := tmp_path / "pass.mp4")
    run(project, video, every=10, labels=True)
    (project.root / "Annotations/pass_000010.xml").write_text("edited, and even damaged")
    before = {name: file for name, file in snapshot(project.root).items() if name.endswith((".jpg", ".xml"))}
    renamed = shutil.move(video, tmp_path / "renamed.mp4")
    shutil.move(tmp_path / "pass.csv", tmp_path / "renamed.csv")
    assert run(project, renamed, every=5, labels=True) == []
    assert before.items() <= snapshot(project.root).items()
    assert [picture.key for picture in list_pictures(project)] == [f"pass_{n:06d}" for n in range(0, 30, 5)]
    assert Clips(project).by_name["pass"].path == renamed.as_posix()


def test_two_clips_with_one_name_do_not_collide(tmp_path, project):
    first, second = numbered_video(tmp_path / "a/clip.mp4", 3), numbered_video(tmp_path / "b/Clip.mov", 3, first=700)
    run(project, first, second)
    run(project, second, first)
    pictures = shown(project)
    assert pictures.pop("clip_000000.jpg") == 0
    assert [(name[:5], number) for name, number in pictures.items()] == [("Clip-", 700)]


@pytest.mark.parametrize(("left_there", "count"), [(0, 2), (1023, 3)])
def test_another_tools_frames_are_adopted_only_if_they_show_the_clip(tmp_path, project, left_there, count):
    write_picture(project.root / "JPEGImages/clip_000000.jpg", numbered(left_there))
    run(project, numbered_video(tmp_path / "clip.mp4", 10))
    assert len(shown(project)) == count and shown(project)["clip_000000.jpg"] == left_there


def test_a_flat_labelimg_folder_keeps_its_pictures_when_frames_are_added(tmp_path):
    write_picture(tmp_path / "flat/old.jpg")
    flight(tmp_path / "pass.mp4", frames=3)
    run(Project.create(tmp_path / "flat"), tmp_path / "pass.mp4", labels=True)
    found = {picture.name: picture.labelled for picture in list_pictures(Project(tmp_path / "flat"))}
    assert found == {"JPEGImages/pass_000000.jpg": True, "old.jpg": False}


def test_labels_are_scaled_and_frames_without_a_row_are_checked_empty(tmp_path, project):
    boxes = flight(tmp_path / "pass.mp4", appears=3)
    csv = tmp_path / "pass.csv"
    csv.write_text(csv.read_text().replace("5,drone", "5,Drone"))
    run(project, tmp_path / "pass.mp4", labels=True, size="96x32", split="test")
    run(project, tmp_path / "pass.mp4", split="val")
    assert len(read_voc(project.root / "Annotations/pass_000000.xml").boxes) == 0
    saved = read_voc(project.root / "Annotations/pass_000005.xml").boxes
    assert np.allclose(saved.xyxy, [np.multiply(boxes[5], (0.5, 0.25, 0.5, 0.25))])
    assert project.classes == list(saved.labels) == ["drone"]
    assert read_splits(project) == {f"pass_{n:06d}": "val" for n in range(0, 30, 5)}


def test_labels_for_frames_that_the_video_lacks_are_refused(tmp_path, project):
    flight(tmp_path / "pass.mp4")
    numbered_video(tmp_path / "pass.mp4", 20)
    (problem,) = run(project, tmp_path / "pass.mp4", labels=True)
    assert "pass.csv" in problem and "frame 29" in problem and "0 to 19" in problem
    assert not list_pictures(project)


def test_cancelling_keeps_whole_pictures_and_their_records(tmp_path, project):
    work = extract(project, [numbered_video(tmp_path / "long.mp4", 300)], ExtractSettings(every=1, split="val"))
    next(work)
    work.close()
    numbers = sorted(shown(project).values())
    assert 0 < len(numbers) < 300
    assert Clips(project).by_name["long"].extracted == {"160x96": numbers}
    assert len(read_splits(project)) == len(numbers)


def test_a_faint_speck_keeps_its_contrast(tmp_path, project):
    picture = sky((160, 96), 0)
    picture[41:44, 67:70] -= 10
    run(project, write_video(tmp_path / "faint.mp4", [picture] * 2, options={"crf": "0"}))
    grey = read_picture(list_pictures(project)[0].path, "gray").astype(float)
    assert grey[41:44, [63, 73]].mean() - grey[41:44, 67:70].mean() > 8


def test_the_command_names_bad_files_and_carries_on(tmp_path):
    (tmp_path / "empty.mp4").touch()
    short = numbered_video(tmp_path / "short.mp4", 400, container_options={"movflags": "faststart"})
    short.write_bytes(short.read_bytes()[: short.stat().st_size * 6 // 10])
    videos = tmp_path / "missing.mp4", tmp_path / "empty.mp4", short, numbered_video(tmp_path / "good.mp4")
    result = cli("extract", tmp_path / "new", *videos, "--every", 25)
    assert result.returncode == 1
    for sentence in ("missing.mp4 does not exist", "empty.mp4 is empty", "short.mp4 is cut short"):
        assert sentence in result.stderr
    assert {"good_000025.jpg", "short_000025.jpg"} <= shown(Project(tmp_path / "new")).keys()


@pytest.mark.parametrize("options", ["--every 0", "--every 2 --fps 3", "--size big", "--fps nan", "--split dev"])
def test_bad_options_are_refused_before_anything_is_made(tmp_path, options):
    assert cli("extract", tmp_path / "new", tmp_path / "a.mp4", *options.split()).returncode != 0
    assert not (tmp_path / "new").exists()
