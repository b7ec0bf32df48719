import json

import numpy as np
import onnxruntime
import pytest
import torch
from footage import cli, draw_target, sky

from uavdetect import Detector
from uavdetect.errors import Refusal
from uavdetect.export.check import check
from uavdetect.export.export import export
from uavdetect.export.whole import _resampled
from uavdetect.inference.model import open_model
from uavdetect.inference.torch_runtime import TorchRuntime
from uavdetect.models.info import STARTER
from uavdetect.models.table import MODELS
from uavdetect.models.weights import load_model, new_model, save_model
from uavdetect.pictures import resized


@pytest.mark.parametrize("size", [(40, 30), (97, 73), (33, 25), (161, 121), (416, 312)])
def test_the_exported_resizing_is_the_programs_own(size):
    picture = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
    ours = _resampled(_resampled(torch.from_numpy(picture), size[1]).transpose(0, 1), size[0]).transpose(0, 1)
    assert np.abs(ours.numpy() - resized(picture, size)).max() <= 1


def test_a_yolo_in_onnx_takes_any_picture_in_another_runtime(tmp_path):
    torch.manual_seed(0)
    model = new_model(MODELS["yolov3-tiny"], ["dröne", "bird"], input_size=200).eval()
    save_model(model, tmp_path / "tiny.safetensors")
    *_, done = export(tmp_path / "tiny.safetensors", tmp_path / "out/tiny.onnx", "onnx")
    assert [path.name for path in done.files] == ["tiny.onnx", "tiny.uavdetect.json"]
    assert b"site-packages" not in done.files[0].read_bytes()
    session = onnxruntime.InferenceSession(done.files[0])
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["dröne", "bird"]
    for size in (1280, 720), (90, 200), (64, 48):
        rows, scale = MODELS["yolov3-tiny"].finder(model.info, TorchRuntime(model)).candidates(picture := sky(size, 1))
        (theirs,) = session.run(None, {"picture": picture[None]})[0]
        assert np.allclose(theirs[:, :4], rows[:, :4] * np.tile(scale, 2), atol=0.1)
        assert np.allclose(theirs[:, 4:], rows[:, 4:], atol=0.01)

    model.head.towers[0][1].bias.detach().add_(1)
    with pytest.raises(Refusal, match="differs from the original"):
        check(model, open_model(done.files[0]))


def test_kestrel_in_openvino_detects_as_the_original_and_int8_must_earn_its_place(flights, adapted, tmp_path):
    result = cli("export", adapted, tmp_path / "out", "--to", "openvino", "--int8", flights.root)
    assert result.returncode == 0, result.stderr
    assert sorted(result.stdout.splitlines()) == sorted(map(str, (tmp_path / "out").iterdir()))
    exported = Detector(tmp_path / "out", 0.05)
    assert ("INT8 is kept" if exported.model.card.int8 else "INT8 is not kept") in result.stderr
    assert exported.model.parameters == sum(each.numel() for each in load_model(STARTER).parameters()) - 2 * 193
    draw_target(picture := sky((192, 128), 4), "drone", 90, 60)
    ours, theirs = Detector(adapted, 0.05).find(picture), exported.find(picture)
    assert np.allclose(ours.xyxy[0], theirs.xyxy[0], atol=2)


def test_what_cannot_be_exported_is_refused(tmp_path):
    for destination, to, cause in ("a.onnx", "openvino", "ends in .xml"), (STARTER, "onnx", "neither a folder"):
        with pytest.raises(Refusal, match=cause):
            list(export(STARTER, tmp_path / destination, to))
    assert not list(tmp_path.iterdir())
