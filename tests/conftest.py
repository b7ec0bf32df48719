import os
import shutil
import tempfile

import pytest
from hypothesis import settings

# Before Qt or the hub load: no screen, no network, no GPU, and none of the user's own caches.
HOME = tempfile.mkdtemp(prefix="uavdetect-tests-")
os.environ.update(
    QT_QPA_PLATFORM="offscreen",
    HF_HUB_OFFLINE="0" if os.environ.get("UAVDETECT_WATCHED") else "1",  # see .ci/offline
    HF_HOME=f"{HOME}/hub",
    HF_HUB_CACHE=f"{HOME}/hub",
    OMP_NUM_THREADS="1",  # the tests run side by side
    GLOO_SOCKET_IFNAME="lo",
    XDG_CACHE_HOME=f"{HOME}/cache",
    XDG_CONFIG_HOME=f"{HOME}/config",
    XDG_STATE_HOME=f"{HOME}/state",
    XDG_DATA_HOME=f"{HOME}/data",
)
if not os.environ.get("UAVDETECT_TEST_GPU"):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


def pytest_unconfigure():
    shutil.rmtree(HOME, ignore_errors=True)


@pytest.fixture(scope="session")
def flights(tmp_path_factory):
    """A labelled project of eight short clips. Tests must not change it."""
    from footage import flight

    from uavdetect.project.extract import extract
    from uavdetect.project.extract_settings import ExtractSettings
    from uavdetect.project.folder import Project

    folder = tmp_path_factory.mktemp("flights")
    videos = [folder / f"pass{seed}.mp4" for seed in range(8)]
    for seed, video in enumerate(videos):
        flight(video, ("drone", "bird")[seed % 2], seed)
    project = Project.create(folder / "project")
    list(extract(project, videos, ExtractSettings(every=4, labels=True)))
    return project


@pytest.fixture(scope="session")
def trained(flights, tmp_path_factory):
    """The folder of a finished run of the lightweight YOLOv4, from random weights."""
    from footage import cli

    run = tmp_path_factory.mktemp("runs") / "yolo"
    options = ["--model", "yolov4-lite-mobilenetv3", "--backbone", "none", "--epochs", "16", "--input-size", "128"]
    result = cli("train", flights.root, "--out", run, *options)
    assert result.returncode == 0, result.stderr
    assert result.stdout.strip() == str(run / "best.safetensors")
    return run


@pytest.fixture(scope="session")
def adapted(flights, tmp_path_factory):
    """The folder of a run that fine-tuned the starter on `flights`, whose boxes are looser than it knows."""
    from uavdetect.training.settings import TrainSettings
    from uavdetect.training.train import train

    run = tmp_path_factory.mktemp("runs") / "adapted"
    list(train(flights, run, TrainSettings(epochs=6, batch=8, val_pictures=8)))
    return run


@pytest.fixture(scope="session")
def unseen(tmp_path_factory):
    """A project of six more clips, all in test. Tests must not change it."""
    from footage import flight

    from uavdetect.project.extract import extract
    from uavdetect.project.extract_settings import ExtractSettings
    from uavdetect.project.folder import Project

    folder = tmp_path_factory.mktemp("unseen")
    videos = [folder / f"new{number}.mp4" for number in range(6)]
    for number, video in enumerate(videos):
        flight(video, ("drone", "bird")[number % 2], 100 + number)
    project = Project.create(folder / "project")
    list(extract(project, videos, ExtractSettings(every=5, labels=True, split="test")))
    return project
