import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from footage import cli, flight, numbered_video, sky, write_picture
from safetensors.numpy import save_file

from uavdetect import Detector
from uavdetect.boxes import iou
from uavdetect.errors import Refusal
from uavdetect.inference.openvino_runtime import OpenVinoRuntime
from uavdetect.inference.torch_runtime import TorchRuntime
from uavdetect.models.weights import load_model
from uavdetect.video.reader import Video


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_three_lines_of_python_find_the_target(trained, tmp_path):
    truth = flight(tmp_path / "new.mp4", seed=99)
    frames = list(Detector(trained, threshold=0.05).detect(tmp_path / "new.mp4"))
    assert [frame.number for frame in frames] == list(range(30))
    hits = [(iou(frame.boxes.xyxy[:1], np.array([truth[frame.number]])) > 0.3).any() for frame in frames]
    assert np.mean(hits) > 0.8


def test_openvino_agrees_with_torch_on_any_shape(trained):
    fast, plain = OpenVinoRuntime(trained / "best.safetensors"), TorchRuntime(load_model(trained / "best.safetensors"))
    for number in range(8):  # more shapes than get a compilation of their own
        picture = sky((32 * (number + 1), 96), number)[None]
        # Loose enough for a processor on which OpenVINO picks bf16.
        assert np.abs(fast.run("candidates", picture) - plain.run("candidates", picture)).mean() < 0.2


def test_detect_writes_a_line_for_every_frame_and_the_video(tmp_path):
    flight(tmp_path / "pass.mp4", seed=99)
    write_picture(tmp_path / "stills/b10.jpg"), write_picture(tmp_path / "stills/b9.png")
    sources = tmp_path / "pass.mp4", tmp_path / "stills", tmp_path / "stills/b9.png"
    result = cli("detect", *sources, "--out", tmp_path / "out", "--video", "--threshold", 0.15)
    assert result.returncode == 0 and len(result.stdout.splitlines()) == 4
    found = lines(tmp_path / "out/pass.jsonl")
    assert [(line["frame"], line["time"]) for line in found] == [(n, n / 25) for n in range(30)]
    assert set(found[9]["boxes"][0]) == {"label", "score", "xyxy", "track"}
    assert all(box["score"] >= 0.15 for line in found for box in line["boxes"])
    assert [line["image"] for line in lines(tmp_path / "out/stills.jsonl")] == ["b9.png", "b10.jpg"]
    with Video(tmp_path / "out/pass-detected.mp4") as drawn, Video(tmp_path / "pass.mp4") as source:
        assert np.allclose(drawn.times, source.times)
        difference = np.abs(drawn.frame(9).pixels().astype(int) - source.frame(9).pixels())
        assert difference.max() > 60 and np.median(difference) <= 3


def test_the_threshold_only_filters(trained, tmp_path):
    flight(tmp_path / "pass.mp4", seed=99)
    every, some = (list(Detector(trained, threshold).detect(tmp_path / "pass.mp4")) for threshold in (0, 0.2))
    assert [frame.boxes[frame.boxes.scores >= 0.2] for frame in every] == [frame.boxes for frame in some]


def test_bad_sources_are_named_and_the_others_carry_on(trained, tmp_path):
    short = numbered_video(tmp_path / "short.mp4", 200, container_options={"movflags": "faststart"})
    short.write_bytes(short.read_bytes()[: short.stat().st_size * 7 // 10])
    (tmp_path / "text.jpg").write_text("no picture")
    sources = tmp_path / "gone.mp4", tmp_path / "text.jpg", short, numbered_video(tmp_path / "good.mp4", 5)
    result = cli("detect", *sources, "--out", tmp_path / "out", "--model", trained, "--no-track")
    assert result.returncode == 1
    for sentence in ("gone.mp4 does not exist", "text.jpg is not a picture", "short.mp4 is cut short"):
        assert sentence in result.stderr
    assert sorted(path.name for path in (tmp_path / "out").glob("[!.]*")) == ["good.jsonl", "short.jsonl"]
    assert 20 < len(lines(tmp_path / "out/short.jsonl")) < 200


def test_a_namesake_never_overwrites_earlier_results(trained, tmp_path):
    first, second = numbered_video(tmp_path / "a/clip.mp4", 3), numbered_video(tmp_path / "b/clip.mp4", 4)
    for sources in ([first], [second, first]):
        cli("detect", *sources, "--out", tmp_path / "out", "--model", trained)
    lengths = {path.stem[:5]: len(lines(path)) for path in (tmp_path / "out").glob("*.jsonl")}
    assert lengths == {"clip": 3, "clip-": 4}


def test_a_cached_model_runs_without_torch_or_qt(trained, tmp_path):
    flight(tmp_path / "pass.mp4", frames=3)
    code = (
        "import sys; from uavdetect import Detector; frames = list(Detector(sys.argv[1]).detect(sys.argv[2]));"
        "print(len(frames), {'torch', 'PySide6'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, trained, tmp_path / "pass.mp4"]).strip() == b"3 set()"


def test_files_that_are_not_models_are_refused(trained, tmp_path):
    (tmp_path / "text.safetensors").write_text("hello there, this is text")
    save_file({"weight": np.zeros(3)}, tmp_path / "foreign.safetensors")
    cut = shutil.copy(trained / "best.safetensors", tmp_path / "cut.safetensors")
    cut.write_bytes(cut.read_bytes()[:-100])
    causes = {"text": "not a model file", "foreign": "not a UAV Detect model", "cut": "cut short", "gone": "not exist"}
    for name, cause in causes.items():
        with pytest.raises(Refusal, match=f"{name}.safetensors .*{cause}"):
            Detector(tmp_path / f"{name}.safetensors")
