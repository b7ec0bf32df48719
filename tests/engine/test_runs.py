"""Every family through the one loop, recipes, memory, the queue, and several processes."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch
from footage import cli, command, flight
from pydantic import ValidationError
from safetensors.torch import load_file

from uavdetect import Detector
from uavdetect.dataset.samples import read_samples
from uavdetect.errors import Refusal
from uavdetect.models.info import read_info
from uavdetect.models.table import MODELS
from uavdetect.project.extract import extract
from uavdetect.project.extract_settings import ExtractSettings
from uavdetect.project.folder import Project
from uavdetect.training import fitting, loop
from uavdetect.training.events import Started, Step, Validation
from uavdetect.training.history import PastRun, differences
from uavdetect.training.queue import Queue
from uavdetect.training.recipes import with_recipe
from uavdetect.training.run import Run, RunRecord
from uavdetect.training.settings import TrainSettings
from uavdetect.training.train import train

TINY = {"model": "yolov3-tiny", "input_size": 64, "batch": 16, "val_pictures": 2}


def of_kind(run, kind):
    return [event for event in run.read_events()[0] if isinstance(event, kind)]


def saved_settings(run):
    return RunRecord.read(run.record_file).settings


def wait_for(condition):
    while not condition():
        time.sleep(0.05)


def same_weights(first, second):
    first, second = load_file(first.last_file), load_file(second.last_file)
    return all(torch.equal(first[name], second[name]) for name in first)


@pytest.fixture
def project(flights, tmp_path):
    yield Project(shutil.copytree(flights.root, tmp_path / "project"))
    shutil.rmtree(tmp_path)  # the checkpoints are large


@pytest.mark.parametrize("name", ["ssd300", "faster-rcnn", "efficientdet-d0", "centernet"])
def test_each_family_trains_resumes_and_validates(name, project, monkeypatch):
    monkeypatch.setattr(loop, "REPORT_SECONDS", 0)
    size = {"frozen_share": 1} if name == "ssd300" else {"input_size": 64}
    run = Run(project.root / "run")
    settings = TrainSettings(model=name, backbone="none", epochs=9, batch=2, val_pictures=1, **size)
    for how, steps in (("cancel", 0), ("finish", 1)):
        for event in train(project, run.folder, settings, resume=steps > 0):
            if isinstance(event, Step):
                run.request_stop(how)
        assert of_kind(run, Started)[-1].step == steps
    assert event.outcome == "finished" and of_kind(run, Validation)[0].step == 2
    if name == "faster-rcnn":  # the one that detects in PyTorch
        assert len(Detector(run.folder, threshold=0).find(np.zeros((50, 70, 3), np.uint8))) > 0


@pytest.mark.parametrize(
    "options", [TINY | {"optimiser": "sgd"}, {"model": "kestrel", "backbone": "none", "batch": 16}]
)
def test_a_seed_gives_one_result_also_across_a_stop(project, monkeypatch, options):
    monkeypatch.setattr(loop, "REPORT_SECONDS", 0)
    whole, parts, other = (Run(project.root / name) for name in "abc")
    list(train(project, whole.folder, TrainSettings(**options, epochs=1, seed=3)))
    list(train(project, other.folder, TrainSettings(**options, epochs=1, seed=4)))
    for event in train(project, parts.folder, TrainSettings(**options, epochs=1, seed=3)):
        if isinstance(event, Step):
            parts.request_stop("cancel")
    list(train(project, parts.folder, resume=True))
    assert same_weights(whole, parts) and not same_weights(whole, other)
    record = RunRecord.read(parts.record_file)
    assert record.settings.seed == 3 and record.versions["torch"] in torch.__version__
    (labels,) = record.labels
    seen = [json.loads(line) for line in (parts.folder / labels).read_text().splitlines()]
    assert len(seen) == 64 and {row["split"] for row in seen} == {"train", "val"} and len(seen[0]["xyxy"]) == 1
    assert differences([PastRun(run).refreshed() for run in (whole, other)]) == {"seed": [3, 4]}


def test_a_batch_that_memory_cannot_hold_is_accumulated(project, monkeypatch):
    monkeypatch.setattr(fitting, "memory_bytes", lambda device: 20 << 20)
    run = Run(project.root / "run")
    list(train(project, run.folder, TrainSettings(**TINY, epochs=1)))
    assert 2 <= saved_settings(run).micro_batch < 16 == saved_settings(run).batch
    assert of_kind(run, Step)[-1].step == 3


def test_targets_that_resizing_would_lose_are_trained_and_sought_at_full_resolution(tmp_path):
    videos = [tmp_path / f"wide{seed}.mp4" for seed in range(3)]
    for seed, video in enumerate(videos):
        flight(video, seed=seed, frames=4, size=(1280, 256))
    project, run = Project.create(tmp_path / "project"), Run(tmp_path / "run")
    list(extract(project, videos, ExtractSettings(every=1, labels=True)))
    list(train(project, run.folder, TrainSettings(model="yolov3-tiny", crop=96, epochs=1, val_pictures=1)))
    info, spec, shapes = read_info(run.best_file), MODELS["yolov3-tiny"], []
    assert info.full_resolution and set(info.anchors) == {(20, 16)}
    batch = spec.batches(info, read_samples(project, print), 96, mosaic=False).make(16, 0, 0)
    assert batch["pictures"].shape[1:3] == (96, 96)
    assert np.median(batch["targets"][:, 4] - batch["targets"][:, 2]) == pytest.approx(20, rel=0.25)

    def network(name, pictures):
        shapes.append(pictures.shape)
        return np.array([[[700, 96, 720, 112, 9, 0]]], np.float32)

    found = spec.finder(info, SimpleNamespace(run=network)).find(np.zeros((250, 1280, 3), np.uint8))
    assert shapes == [(1, 256, 1280, 3)] and found.xyxy.tolist() == [[700, 96, 720, 112]]
    with pytest.raises(Refusal, match="one size only"):
        list(train(project, tmp_path / "ssd", TrainSettings(model="ssd300", full_resolution=True)))
    shutil.rmtree(tmp_path)


def test_a_recipe_is_the_papers_unless_told_otherwise():
    first = with_recipe(TrainSettings(recipe="lightweight-yolov4"))
    assert (first.epochs, first.frozen_batch, first.frozen_rate, first.batch, first.rate) == (100, 128, 1e-3, 64, 1e-4)
    assert (first.crop, first.full_resolution, first.activation) == (416, False, "mish")
    second = with_recipe(TrainSettings(recipe="pruned-yolov3-spp3", minutes=5, batch=4))
    assert (second.model, second.optimiser, second.epochs, second.batch) == ("yolov3-spp3", "sgd", None, 4)


def test_settings_reach_a_child_process_whole(project):
    settings = TrainSettings(**TINY, epochs=1, mosaic=False, full_resolution=True, crop=64, recipe="pruned-yolov3-spp3")
    assert cli("train", project.root, "--out", project.root / "run", *settings.arguments()).returncode == 0
    saved = saved_settings(Run(project.root / "run"))
    assert (saved.mosaic, saved.full_resolution, saved.optimiser, saved.val_share) == (False, True, "sgd", 0.2)


def test_a_format_1_run_resumes(project):
    run = Run(project.root / "run")
    options = {"model": "yolov4-lite-mobilenetv3", "backbone": "none", "input_size": 64, "batch": 24, "val_pictures": 2}
    list(train(project, run.folder, TrainSettings(**options, epochs=1)))
    run.record_file.write_text(json.dumps({"format": 1, "settings": options | {"epochs": 1, "activation": "mish"}}))
    list(train(project, run.folder, TrainSettings(epochs=2), resume=True))
    assert of_kind(run, Started)[-1].step == 2 and of_kind(run, Step)[-1].epoch == 2


def test_the_queue_goes_on_past_a_refusal_a_cancel_and_a_kill(project):
    queue = Queue(project)
    with pytest.raises(ValidationError):
        queue.add_sweep(TrainSettings(**TINY, epochs=1), "16, many", "")
    killed, refused = queue.add(TrainSettings(**TINY, epochs=9999)), queue.add(TrainSettings(model="none-such"))
    cancelled, swept = queue.add_sweep(TrainSettings(**TINY, epochs=1), "24", "1e-4, 1e-3")
    queue.start()
    queue.cancel(cancelled)
    wait_for(lambda: of_kind(killed, Step))
    (trainer,) = (p for p in psutil.Process().children(recursive=True) if f"--out={killed.folder}" in p.cmdline())
    assert not any("Qt6" in each.path for each in trainer.memory_maps())  # no child can open a window
    trainer.send_signal(signal.SIGKILL)
    wait_for(lambda: not queue.is_working)
    ends = [run.read_events()[0][-1] for run in (killed, refused, cancelled, swept)]
    assert [end.outcome for end in ends] == ["failed", "failed", "cancelled", "finished"] and not queue.runs()
    assert "can be resumed" in ends[0].message and "no model called" in ends[1].message
    assert (saved_settings(swept).batch, saved_settings(swept).rate) == (24, 1e-3)
    for run in (killed, cancelled):
        assert list(train(project, run.folder, TrainSettings(epochs=1), resume=True))[-1].outcome == "finished"


def test_two_machines_under_torchrun_share_the_work_and_stop_together(project):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    run = Run(project.root / "run")
    settings = TrainSettings(**TINY, epochs=9999, frozen_share=1e-4, micro_batch=4, device="cpu")
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nnodes=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    trainer = command("train", project.root, "--out", run.folder, *settings.arguments())[1:]
    nodes = [
        subprocess.Popen([*launcher, f"--node-rank={n}", *trainer], stdout=subprocess.PIPE, text=True) for n in (0, 1)
    ]
    wait_for(lambda: any(not step.frozen for step in of_kind(run, Step)) or nodes[0].poll() is not None)
    run.request_stop("finish")
    assert [node.communicate()[0].strip() for node in nodes] == [str(run.best_file), ""]
    assert [node.returncode for node in nodes] == [0, 0]
    (started,), last = of_kind(run, Started), of_kind(run, Step)[-1]
    assert started.device == "2 × CPU" and last.epoch == pytest.approx(last.step * 16 / 48, abs=1e-4)


def test_two_processes_learn_what_one_learns_from_the_same_batches(project):
    one, two = Run(project.root / "one"), Run(project.root / "two")
    options = TINY | {"epochs": 1, "optimiser": "sgd", "device": "cpu"}
    list(train(project, one.folder, TrainSettings(**options, micro_batch=8)))
    result = cli("train", project.root, "--out", two.folder, *TrainSettings(**options, gpus=2).arguments())
    assert result.returncode == 0 and "2 × CPU" in result.stderr
    first, second = load_file(one.last_file), load_file(two.last_file)
    biases = [name for name in first if name.endswith(".1.bias") and "backbone" in name]  # they start at 0
    assert biases and all((first[name] - second[name]).norm() < 0.05 * first[name].norm() for name in biases)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU, and UAVDETECT_TEST_GPU=1")
def test_a_gpu_trains_and_detects_as_the_cpu_does(project):
    run = Run(project.root / "run")
    list(train(project, run.folder, TrainSettings(**TINY | {"input_size": 128}, epochs=40, device="cuda")))
    picture = next(project.picture_folder.iterdir())
    ours, theirs = (next(Detector(run.folder, 0, device).detect(picture)).boxes for device in ("cuda", "cpu"))
    assert np.allclose(ours.xyxy[0], theirs.xyxy[0], atol=1)
