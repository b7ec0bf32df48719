"""What happens to folders and disks in real work."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from footage import command, flight, snapshot

from uavdetect.boxes import Boxes
from uavdetect.dataset.samples import read_samples
from uavdetect.errors import describe
from uavdetect.evaluation.evaluate import evaluate
from uavdetect.evaluation.settings import EvaluateSettings
from uavdetect.models.info import STARTER
from uavdetect.progress import Problem
from uavdetect.project.catalogue import list_pictures
from uavdetect.project.clips import Clips
from uavdetect.project.edits import Edit, save_edit
from uavdetect.project.extract import extract
from uavdetect.project.extract_settings import ExtractSettings
from uavdetect.project.folder import Project
from uavdetect.project.labelling import read_labelling
from uavdetect.training.events import Validation
from uavdetect.training.run import Run
from uavdetect.training.settings import TrainSettings
from uavdetect.training.train import train


@contextmanager
def room_for(size):
    """A write past this size of file fails part-way, as on a full disk."""
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


def contents(folder):
    return {name: content for name, (content, _) in snapshot(folder).items()}


@pytest.fixture
def project(flights, tmp_path):
    return Project(shutil.copytree(flights.root, tmp_path / "project"))


def test_a_full_disk_is_named_and_costs_no_label_picture_or_run(project, tmp_path):
    before, picture = contents(project.root), list_pictures(project)[0]
    labelling = read_labelling(picture)
    with room_for(100), pytest.raises(OSError) as failure:
        save_edit(Edit(picture, labelling, labelling.with_boxes(Boxes.of([[1, 1, 9, 9]], "drone"))))
    assert describe(failure.value).startswith(f"{picture.label_path}: ") and contents(project.root) == before

    flight(video := tmp_path / "more.mp4", seed=50)
    with room_for(1000):
        (problem,) = (each for each in extract(project, [video]) if isinstance(each, Problem))
    assert "more_000000.jpg" in problem.message and len(list_pictures(project)) == 64
    assert list(extract(project, [video]))[-1].added == 6

    run = Run(tmp_path / "run")
    list(train(project, run.folder, TrainSettings(epochs=1, batch=8, val_pictures=2)))
    kept = run.checkpoint_file.read_bytes(), run.best_file.read_bytes()
    with room_for(1 << 20), pytest.raises(OSError) as failure:
        list(train(project, run.folder, TrainSettings(epochs=2), resume=True))
    assert ".safetensors: " in describe(failure.value) == run.read_events()[0][-1].message
    assert (run.checkpoint_file.read_bytes(), run.best_file.read_bytes()) == kept
    assert list(train(project, run.folder, resume=True))[-1].outcome == "finished"


@pytest.mark.skipif(sys.platform != "linux", reason="it gives up root's right to write anywhere in Linux's way")
def test_a_read_only_project_can_be_read_and_refuses_changes_by_name(project, tmp_path):
    def run(*arguments):
        as_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
        return subprocess.run([*as_user, *command(*arguments)], capture_output=True, text=True)

    flight(video := tmp_path / "more.mp4", seed=50)
    subprocess.run(["chmod", "-R", "a-w", project.root], check=True)
    before = snapshot(project.root)
    assert run("check", project.root).returncode == 0 and run("evaluate", project.root, "starter").returncode == 0
    for arguments in (["extract", video], ["split"], ["propose"], ["train", "--out", project.root / "runs/a"]):
        result = run(arguments[0], project.root, *arguments[1:])
        assert result.returncode == 1 and result.stderr.startswith(str(project.root)), result.stderr
        assert "Permission denied" in result.stderr
    assert snapshot(project.root) == before
    subprocess.run(["chmod", "-R", "u+w", project.root], check=True)


def test_a_video_that_was_moved_away_is_missed_and_found_again(tmp_path):
    flight(video := tmp_path / "clip.mp4")
    project = Project.create(tmp_path / "project")
    list(extract(project, [video], ExtractSettings(labels=True, split="test")))
    moved = video.rename(tmp_path / "renamed.mp4")
    flight(video, seed=9)  # another clip takes its name
    *_, evaluation = evaluate(project, [STARTER], EvaluateSettings(video=True))
    assert len(evaluation.samples) == 6 and "1 of 1 clips have no video at hand" in evaluation.notes[-1]

    assert list(extract(project, [moved]))[-1].added == 0
    *_, evaluation = evaluate(project, [STARTER], EvaluateSettings(video=True))
    assert evaluation.models[0].video.hours > 0


def test_a_project_that_was_moved_goes_on_with_its_clips_and_its_runs(project, adapted, tmp_path):
    flight(video := project.root / "inside.mp4", seed=50)
    list(extract(project, [video], ExtractSettings(labels=True)))
    parent = shutil.copytree(adapted, project.runs_folder / "parent")
    for event in train(project, project.runs_folder / "child", TrainSettings(start_from=parent, epochs=2, batch=8)):
        if isinstance(event, Validation):
            break
    labels = [each.boxes for each in read_samples(project, print)]

    moved = Project(project.root.rename(tmp_path / "neuer Ort 无人机"))
    clips = Clips(moved)
    assert clips.by_name["inside"].is_at(clips.video_path(clips.by_name["inside"]))
    assert [each.boxes for each in read_samples(moved, print)] == labels
    assert list(train(moved, moved.runs_folder / "child", resume=True))[-1].outcome == "finished"
