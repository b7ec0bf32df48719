import shutil
import signal
import subprocess
import time

import pytest
import torch
from footage import cli, command, write_picture
from safetensors.torch import load_file

from uavdetect.errors import BadFile, Refusal
from uavdetect.models.info import read_info
from uavdetect.models.table import MODELS
from uavdetect.models.weights import load_model, new_model, save_tensors
from uavdetect.project.clips import Clips
from uavdetect.project.folder import Project
from uavdetect.training import loop
from uavdetect.training.events import Ended, Started, Step, Validation
from uavdetect.training.learner import Learner
from uavdetect.training.machine import make_fabric
from uavdetect.training.run import Run
from uavdetect.training.schedule import Phase, Schedule
from uavdetect.training.settings import TrainSettings
from uavdetect.training.train import train

YOLO = "yolov4-lite-mobilenetv3"
QUICK = {"model": YOLO, "backbone": "none", "input_size": 64, "batch": 12, "val_pictures": 2}


def of_kind(events, kind):
    return [event for event in events if isinstance(event, kind)]


@pytest.fixture
def every_step(monkeypatch):
    monkeypatch.setattr(loop, "REPORT_SECONDS", 0)


def test_a_run_learns_and_records_what_it_trained_on(trained, flights):
    events, _ = Run(trained).read_events()
    assert max(each.map50 for each in of_kind(events, Validation)) > 0.2
    assert events[-1].outcome == "finished"
    info = read_info(trained / "last.safetensors")
    assert info.classes == ["drone", "bird"] and len(info.anchors) == 9
    assert len(info.footage) == 6 and set(info.footage) < {clip.digest for clip in Clips(flights).by_name.values()}


def test_the_schedule_anneals_and_restarts_on_unfreezing():
    schedule = Schedule(0.5, Phase(True, 1e-3, 128), Phase(False, 1e-4, 64), settles=True)
    phases = [schedule.at(progress) for progress in (0.02, 0.25, 0.499, 0.52, 0.75, 1)]
    assert [phase.rate for phase in phases] == pytest.approx([1e-3, 5e-4, 1e-5, 1e-4, 5e-5, 1e-6], rel=0.02)
    assert [(phase.frozen, phase.batch) for phase in phases] == [(True, 128)] * 3 + [(False, 64)] * 3
    assert [phase.settled for phase in phases] == [False] * 5 + [True]


def test_mixed_precision_leaves_the_boxes_exact(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    fabric, boxes = make_fabric("cpu"), torch.tensor([513.5])
    assert fabric.strategy.precision.precision == "bf16-mixed"
    assert fabric.setup_module(torch.nn.Identity())(boxes).tolist() == [513.5]


def test_small_batches_end_with_the_statistics_fixed():
    learner = Learner(new_model(MODELS["yolov3-tiny"], ["drone"]), make_fabric("cpu"))
    batch = {"pictures": torch.randint(255, (2, 64, 64, 3), dtype=torch.uint8), "targets": torch.zeros(0, 6)}
    for settled in (False, True):
        before = [each.clone() for each in learner.model.buffers()]
        learner.step([batch], Phase(False, 1e-3, 2, settled), 0)
        assert all(map(torch.equal, before, learner.model.buffers())) == settled


def test_the_frozen_phase_leaves_the_backbone_as_it_was(flights, tmp_path):
    weights = new_model(MODELS[YOLO], ["drone"]).backbone.state_dict()
    save_tensors(tmp_path / "imagenet.safetensors", weights, {})
    settings = TrainSettings(**QUICK | {"backbone": str(tmp_path / "imagenet.safetensors")}, epochs=1, frozen_share=1)
    list(train(flights, tmp_path / "run", settings))
    after = load_model(tmp_path / "run/last.safetensors").backbone.state_dict()
    assert all(torch.equal(after[name], value) for name, value in weights.items())


def test_a_cancelled_run_resumes_to_the_same_weights_and_can_be_extended(flights, tmp_path, every_step):
    settings = TrainSettings(**QUICK, epochs=2)
    list(train(flights, tmp_path / "whole", settings))
    run = Run(tmp_path / "parts")
    for event in train(flights, run.folder, settings):
        if isinstance(event, Step) and event.step == 3:
            run.request_stop("cancel")
    assert event.outcome == "cancelled"
    with pytest.raises(BadFile, match="already holds a run"):
        list(train(flights, run.folder, settings))
    assert of_kind(train(flights, run.folder, resume=True), Started)[0].step == 3
    whole, parts = load_file(tmp_path / "whole/last.safetensors"), load_file(run.last_file)
    assert all(torch.equal(whole[name], parts[name]) for name in whole)

    assert not of_kind(train(flights, run.folder, resume=True), Step)
    assert of_kind(train(flights, run.folder, TrainSettings(epochs=3), resume=True), Step)[-1].epoch == 3


def test_finishing_early_validates_and_saves(flights, tmp_path, every_step):
    run, events = Run(tmp_path), []
    for event in train(flights, run.folder, TrainSettings(**QUICK, epochs=500)):
        events.append(event)
        if isinstance(event, Step):
            run.request_stop("finish")
    assert [type(event) for event in events[-3:]] == [Step, Validation, Ended]
    assert events[-1].outcome == "finished" and run.best_file.read_bytes() == run.last_file.read_bytes()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_or_interrupted_run_resumes(flights, tmp_path, how):
    run = Run(tmp_path / "run")
    child = subprocess.Popen(
        command("train", flights.root, "--out", run.folder, *TrainSettings(**QUICK, epochs=8).arguments())
    )
    while not of_kind(run.read_events()[0], Validation):
        assert child.poll() is None
        time.sleep(0.05)
    assert run.is_active
    child.send_signal(how)
    assert child.wait() != 0 and not run.is_active
    with run.events_file.open("a") as file:
        file.write('{"kind":"st')
    list(train(flights, run.folder, TrainSettings(epochs=3), resume=True))
    events, _ = run.read_events()
    assert of_kind(events, Started)[1].step > 0 and events[-1].outcome == "finished"


def test_minutes_fit_the_schedule(flights, tmp_path):
    steps = of_kind(train(flights, tmp_path, TrainSettings(**QUICK, minutes=0.15)), Step)
    assert steps[-1].progress == 1 and Run(tmp_path).best_file.exists()


def test_missing_imagenet_weights_stop_the_run_and_name_the_choices(flights, tmp_path):
    result = cli("train", flights.root, "--out", tmp_path, "--model", YOLO, "--epochs", 1)
    assert result.returncode == 1
    assert "--backbone FILE" in result.stderr and "--backbone none" in result.stderr
    assert Run(tmp_path).read_events()[0][-1].needs_backbone and not Run(tmp_path).last_file.exists()


def test_a_project_without_boxes_is_refused(tmp_path):
    write_picture(tmp_path / "project/a.jpg")
    result = cli("train", tmp_path / "project", "--out", tmp_path / "run")
    assert result.returncode == 1 and "no box to train on" in result.stderr


def test_damaged_files_are_named_and_left_out(flights, tmp_path):
    project = Project(shutil.copytree(flights.root, tmp_path / "project"))
    (project.root / "Annotations/pass0_000004.xml").write_text("<annotation>")
    for picture in project.picture_folder.glob("*_000008.jpg"):
        picture.write_bytes(picture.read_bytes()[:900])
    events = list(train(project, tmp_path / "run", TrainSettings(**QUICK, epochs=1)))
    said = " ".join(map(str, events))
    assert "pass0_000004.xml is not well-formed" in said and "_000008.jpg is damaged" in said
    assert of_kind(events, Step) and events[-1].outcome == "finished"


def test_fine_tuning_keeps_the_ancestors_footage(trained, flights, tmp_path):
    events = list(train(flights, tmp_path, TrainSettings(start_from=trained, epochs=1, rate=1e-5, frozen_rate=1e-5)))
    assert of_kind(events, Validation)[-1].map50 > 0.2
    assert read_info(tmp_path / "best.safetensors").footage == read_info(trained / "best.safetensors").footage


def test_a_bad_step_is_skipped_and_leaves_the_model_finite():
    learner = Learner(new_model(MODELS[YOLO], ["drone"]), make_fabric("cpu"))
    batch = {"pictures": torch.full((2, 64, 64, 3), torch.nan), "targets": torch.tensor([[0, 0, 9, 9, 20, 20.0]])}
    assert learner.step([batch], Phase(False, 1e-3, 2), 0) is None
    assert all(value.isfinite().all() for value in learner.model.state_dict().values())


def test_lasting_nan_stops_the_run(flights, tmp_path, monkeypatch):
    monkeypatch.setattr(Learner, "step", lambda *_: None)
    with pytest.raises(Refusal, match="no longer finite"):
        list(train(flights, tmp_path, TrainSettings(**QUICK, epochs=500)))
    assert Run(tmp_path).read_events()[0][-1].outcome == "failed"
