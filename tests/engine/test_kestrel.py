import json

import numpy as np
import pytest
from footage import cli, draw_target, flight, sky, write_picture, write_video

from uavdetect import Detector
from uavdetect.boxes import centres, iou
from uavdetect.inference.openvino_runtime import OpenVinoRuntime
from uavdetect.inference.torch_runtime import TorchRuntime
from uavdetect.models.finder import Sightings
from uavdetect.models.info import STARTER, read_info
from uavdetect.models.table import MODELS
from uavdetect.models.weights import load_model
from uavdetect.training.events import Validation
from uavdetect.training.settings import TrainSettings
from uavdetect.training.train import train


@pytest.fixture(scope="module")
def starter():
    return Detector()


def holds_a_centre(box, boxes):
    return bool(((centres(boxes.xyxy) >= box[:2]) & (centres(boxes.xyxy) <= box[2:])).all(axis=1).any())


def test_the_starter_is_small_and_knows_the_four_classes():
    assert STARTER.stat().st_size <= 5_000_000
    assert read_info(STARTER).classes == ["airplane", "bird", "drone", "helicopter"]


@pytest.mark.parametrize("size", [(1, 1), (7, 300), (320, 256), (641, 479), (1920, 1080)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_of_any_size_is_quiet(size, level):
    assert len(Detector(threshold=0).find(np.full((size[1], size[0], 3), level, np.uint8))) == 0


@pytest.mark.parametrize(("size", "radius"), [((320, 256), 4), ((3840, 2160), 4), ((1280, 720), 12), ((1280, 720), 90)])
def test_one_target_far_or_near_gives_one_box(starter, size, radius):
    picture = sky(size, 1)
    box = draw_target(picture, "drone", size[0] * 4 // 5, size[1] * 3 // 5, radius)
    found = starter.find(picture)
    assert len(found) == 1 and holds_a_centre(box, found)


def test_a_flock_is_not_cut_off_at_the_usual_number_of_candidates(starter):
    picture = sky((1280, 720), 2)
    boxes = [draw_target(picture, "bird", x, y, 5) for x in range(70, 1250, 120) for y in range(70, 700, 140)]
    found = starter.find(picture)
    assert sum(holds_a_centre(box, found) for box in boxes) >= 0.9 * len(boxes)


@pytest.mark.parametrize("appears", [3, 4, 5])
def test_a_new_target_in_1080p_is_reported_within_three_frames_and_then_in_each(starter, tmp_path, appears):
    truth = flight(tmp_path / "pass.mp4", seed=appears, frames=12, size=(1920, 1080), appears=appears)
    frames = list(starter.detect(tmp_path / "pass.mp4"))
    assert [frame.number for frame in frames] == list(range(12))
    assert not any(len(frame.boxes) for frame in frames[:appears])
    assert all(holds_a_centre(truth[frame.number], frame.boxes) for frame in frames[appears + 2 :])
    assert len({track for frame in frames for track in frame.boxes.tracks}) == 1


def test_a_target_that_vanishes_is_let_go(starter, tmp_path):
    pictures = [sky((640, 512), 3) for _ in range(24)]
    for picture in pictures[:10]:
        draw_target(picture, "drone", 300, 200)
    counts = [len(frame.boxes) for frame in starter.detect(write_video(tmp_path / "gone.mp4", pictures))]
    assert counts[:10] == [1] * 10 and not any(counts[16:])


def test_detect_uses_the_starter_and_a_picture_agrees_with_its_frame(tmp_path):
    picture = sky((640, 512), 4)
    box = draw_target(picture, "drone", 200, 300)
    sources = write_picture(tmp_path / "still.png", picture), write_video(tmp_path / "clip.mp4", [picture])
    assert cli("detect", *sources, "--out", tmp_path).returncode == 0
    still, clip = (json.loads((tmp_path / f"{name}.jsonl").read_text())["boxes"][0] for name in ("still", "clip"))
    assert iou(np.array([still["xyxy"]]), np.array([clip["xyxy"], box])).min() > 0.2


def test_openvino_agrees_with_torch():
    picture = sky((640, 512), 5)
    draw_target(picture, "drone", 200, 300)
    runtimes = OpenVinoRuntime(STARTER), TorchRuntime(load_model(STARTER))
    fast, plain = (MODELS["kestrel"].finder(read_info(STARTER), runtime).find(picture[..., 1]) for runtime in runtimes)
    assert np.allclose(fast.xyxy[0], plain.xyxy[0], atol=1.5) and abs(fast.scores[0] - plain.scores[0]) < 0.05


def test_runner_up_classes_stay_below_the_default_threshold():
    boxes = Sightings(np.array([[1.0, 1, 9, 9]]), np.ones(1), np.array([[0.5, 0.5, 0]])).boxes(
        ["a", "b", "c"], np.array([7])
    )
    assert list(boxes.labels) == ["a", "b"] and list(boxes.tracks) == [7, 7]
    assert boxes.scores[0] > 0.25 > boxes.scores[1]


@pytest.mark.parametrize(
    ("settings", "reaches"), [({"epochs": 25}, 0.7), ({"model": "kestrel", "backbone": "none", "epochs": 80}, 0.3)]
)
def test_it_learns_from_the_starter_and_from_nothing(flights, tmp_path, settings, reaches):
    events = list(train(flights, tmp_path, TrainSettings(**settings, batch=16, val_pictures=8)))
    assert max(event.map50 for event in events if isinstance(event, Validation)) >= reaches
    info = read_info(tmp_path / "best.safetensors")
    assert (info.architecture, info.classes) == ("kestrel", ["drone", "bird"])
    assert (set(read_info(STARTER).footage) <= set(info.footage)) == ("model" not in settings)


def test_the_verifier_gives_one_crop_what_it_gives_that_crop_among_others():
    crops, sides = np.random.default_rng(0).integers(0, 255, (3, 64, 64), np.uint8), np.full(3, 40, np.float32)
    runtime = OpenVinoRuntime(STARTER)
    assert np.allclose(
        runtime.run("verifier", crops[:1], sides[:1]), runtime.run("verifier", crops, sides)[:1], atol=0.3
    )
