"""What release 0.3.0 saved must open in every later one. Never make `stored/0.3.0` again: add a folder beside it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from uavdetect import Detector
from uavdetect.dataset.samples import read_samples
from uavdetect.dataset.splits import split_samples
from uavdetect.project.catalogue import list_pictures
from uavdetect.project.clips import Clips
from uavdetect.project.folder import Project
from uavdetect.project.labelling import read_labelling, read_proposals
from uavdetect.project.split_lists import read_splits
from uavdetect.pruning.prune import prune
from uavdetect.pruning.run import PruneRun
from uavdetect.pruning.settings import PruneSettings
from uavdetect.pruning.story import Story
from uavdetect.training.events import Started
from uavdetect.training.history import PastRun
from uavdetect.training.run import Run
from uavdetect.training.train import train


@pytest.fixture
def project(tmp_path):
    return Project(shutil.copytree(Path(__file__).parent / "stored/0.3.0", tmp_path / "project"))


def test_the_project(project):
    assert project.classes == ["drone", "bird"]
    splits = split_samples(read_samples(project, pytest.fail), read_splits(project))
    assert [len(each) for each in splits.values()] == [6, 3, 0]
    clips, picture = Clips(project), list_pictures(project)[0]
    assert [clip.digest for clip in clips.by_name.values()] == [
        "c603094a617d5fa538f096ad56989112",
        "f4f0399003a690fbfab868e7c6426733",
        "fc81f1cfce896f010b02f389c8121fc9",
    ]
    assert [clips.video_path(clip) for clip in clips.by_name.values()] == [
        project.root / f"footage/pass{n}.mp4" for n in range(3)
    ]
    labelling = read_labelling(picture)
    assert labelling.annotation.verified and labelling.dismissed.xyxy.tolist() == [[5, 5, 15, 15]]
    assert (labelling.boxes.tracks.tolist(), list(labelling.boxes.makers)) == ([3], ["follower"])
    assert read_proposals(picture).scores.tolist() == [0.5]


def test_the_model_file(project):
    detector, sample = Detector(project.root / "model.safetensors"), read_samples(project, print)[0]
    (frame,) = detector.detect(sample.picture.path)
    assert detector.threshold == 0.1 and detector.info.pruned
    assert np.allclose(frame.boxes.xyxy[0], sample.boxes.xyxy[0], atol=4)


def test_the_runs(project):
    run = Run(project.root / "stopped")
    assert len(PastRun(run).refreshed().curves.validations) == 1
    events = list(train(project, run.folder, resume=True))
    assert next(each.step for each in events if isinstance(each, Started)) > 0 and events[-1].outcome == "finished"

    pruning = PruneRun(project.root / "waiting")
    assert len(Story.of(pruning).by_ratio()) > 10
    for event in prune(project, Path(), pruning.folder, PruneSettings(ratio=0, force=True), resume=True):
        if getattr(event, "name", "") == "compare":
            break
    assert pruning.best_file.exists()
