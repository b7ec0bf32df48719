import json

import numpy as np
import pytest
import timm
import torch
from footage import cli
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from safetensors.torch import save_file
from torchvision.models.detection._utils import BoxCoder

from uavdetect.boxes import Boxes, around
from uavdetect.errors import BadFile
from uavdetect.evaluation.coco import coco_scores
from uavdetect.inference.runtimes import open_runtime
from uavdetect.inference.torch_runtime import TorchRuntime
from uavdetect.models.anchored import decoded
from uavdetect.models.backbones import load_weights
from uavdetect.models.blocks import Mish, SpatialPyramidPool
from uavdetect.models.info import METADATA_KEY, STARTER, read_info, read_metadata
from uavdetect.models.single_pass import NETWORK
from uavdetect.models.table import MODELS, model_spec
from uavdetect.models.weights import load_model, new_model, save_model
from uavdetect.models.yolo.assign import assign

every_model = pytest.mark.parametrize("spec", MODELS.values(), ids=list(MODELS))
BACKBONES = {spec.backbone.weights: spec for spec in reversed(MODELS.values()) if spec.backbone.pretrained}
PAPERS = {
    "yolov4": 63_953_841,
    **dict(zip((f"yolov4-mobilenetv{n}" for n in "123"), (40_543_633, 38_652_753, 39_580_673), strict=True)),
    **dict(zip((f"yolov4-lite-mobilenetv{n}" for n in "123"), (12_282_769, 10_391_889, 11_319_809), strict=True)),
    "yolov3": 61_539_889,
    "yolov3-tiny": 8_676_806,
    "yolov3-spp3": 63_867_441,
    "ssd300": 24_146_894,
    "faster-rcnn": pytest.approx(41.4e6, abs=5e4),
    "efficientdet-d0": pytest.approx(3.8e6, abs=5e4),
    "centernet": pytest.approx(32.7e6, abs=5e4),
}


def output(model):
    """Of the model's last network, on the smallest input that it takes."""
    network = list(model.eval().networks().values())[-1]
    side = model_spec(model.info.architecture).padded(64)
    shapes = [(1, side, side, 3) if example.ndim == 4 else example.shape for example in network.example]
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        return network.module(
            *(
                torch.randint(1, 255, shape, generator=generator).to(x)
                for shape, x in zip(shapes, network.example, strict=True)
            )
        )


def test_parameter_counts_are_the_papers():
    counts = {row["name"]: row["parameters"] for row in json.loads(cli("models", "--json").stdout)}
    assert counts.keys() == {"kestrel", *PAPERS} and {name: counts[name] for name in PAPERS} == PAPERS
    eighty = new_model(MODELS["yolov4-lite-mobilenetv1"], list(map(str, range(80))))
    assert sum(parameter.numel() for parameter in eighty.parameters()) == 12_692_029


@every_model
def test_losses_are_finite_with_and_without_targets(spec):
    model, side = new_model(spec, ["bird", "drone"]), spec.padded(128 if spec.name == "kestrel" else 64)
    grey = spec.finder(model.info, None).pixel_format == "gray"
    count = 4 if grey else 1 if spec.name == "ssd300" else 2
    pictures = torch.randint(0, 255, (count, side, side) + (3,) * (not grey), dtype=torch.uint8)
    extras = {"pictures": pictures, "scales": torch.tensor([1, 0.25, 1, 1]), "posed": torch.zeros(4, dtype=bool)}
    with torch.no_grad():
        assert sum(model(extras | {"targets": torch.zeros(0, 6)}).values()).isfinite()
    targets = torch.tensor([[0, 1, 10, 20, 14, 24], [0, 0, 30, 35, 64, 64], [0, 0, 0, 0, 0.5, 1]])
    with torch.autocast("cpu", torch.bfloat16, enabled=spec.name in ("kestrel", "efficientdet-d0", "yolov3-tiny")):
        loss = sum(model(extras | {"targets": targets}).values())
    loss.backward()
    assert loss > 0
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters())


@every_model
def test_a_model_file_stands_alone_and_its_descendant_keeps_the_classes_that_it_shares(spec, tmp_path):
    model = new_model(spec, ["鸟", "drone"], activation="relu6")
    save_model(model, path := tmp_path / "m.safetensors")
    loaded, before = load_model(path), output(model)
    assert loaded.info == model.info == read_info(path)
    assert torch.equal(output(loaded), before)
    path.unlink()
    child = new_model(spec, ["kite", "Drone", "balloon"], activation="relu6")
    child.inherit(loaded)
    after = output(child)
    # These mix all classes into the presence, or take the likeliest class's box, or mask all but the peaks.
    shared = {
        "ssd300": [0, 1, 2, 3, 6],
        "efficientdet-d0": [0, 1, 2, 3, 6],
        "faster-rcnn": [6],
        "centernet": [0, 1, 2, 3],
    }
    columns = shared.get(spec.name, [0, 1, 2, 3, 4, 6])
    assert torch.allclose(before[..., columns], after[..., columns], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("spec", BACKBONES.values(), ids=list(BACKBONES))
def test_backbone_weights_load_from_timms_file_and_no_other(spec, tmp_path):
    weights = timm.create_model(spec.backbone.weights).state_dict()
    weights = {name: value for name, value in weights.items() if not name.startswith("pre_logits")}  # VGG's 400 MB
    save_file(weights, right := tmp_path / "right.safetensors")
    save_file(dict([next(iter(weights.items()))]), tmp_path / "wrong.safetensors")
    model = new_model(spec, ["drone"])
    load_weights(model.backbone, right, spec.backbone)
    right.unlink()
    assert all(torch.equal(value, weights[name]) for name, value in model.backbone.state_dict().items())
    assert set(model.backbone.parameters()) <= set(model.parameters())
    with pytest.raises(BadFile, match=r"wrong\.safetensors does not hold"):
        load_weights(model.backbone, tmp_path / "wrong.safetensors", spec.backbone)


@pytest.mark.parametrize("name", ["ssd300", "efficientdet-d0", "centernet"])
def test_the_fast_runtime_gives_what_pytorch_gives(name, tmp_path):
    model, spec = new_model(MODELS[name], ["bird", "drone"]).eval(), MODELS[name]
    save_model(model, path := tmp_path / "m.safetensors")
    pictures = np.random.default_rng(0).integers(0, 255, (1, spec.padded(64), spec.padded(160), 3), np.uint8)
    fast, plain = (runtime.run(NETWORK, pictures)[0] for runtime in (open_runtime(path, "cpu"), TorchRuntime(model)))
    path.unlink()
    # Loosely, since a processor may use bf16. Then the flat heat of an untrained CenterNet ties, and has more peaks.
    assert fast.shape == plain.shape
    assert np.median((np.abs(fast - plain) / (np.abs(plain) + 1))[plain[:, 4] > -20], axis=0).max() < 0.05


def test_decoding_undoes_torchvisions_coding():
    anchors, boxes = torch.tensor([[10.0, 20, 50, 40], [0, 0, 8, 8]]), torch.tensor([[12.0, 15, 70, 44], [1, 2, 3, 9]])
    offsets = BoxCoder((10, 10, 5, 5)).encode_single(boxes, anchors)
    assert torch.allclose(decoded(offsets, anchors, (10, 10, 5, 5)), boxes, atol=1e-4)


def test_a_format_1_model_file_still_opens():
    assert json.loads(read_metadata(STARTER)[METADATA_KEY])["format"] == 1
    assert load_model(STARTER).info.classes == ["airplane", "bird", "drone", "helicopter"]


def test_the_quick_mish_is_mish():
    ours, theirs = (torch.linspace(-40, 40, 2001, requires_grad=True) for _ in range(2))
    values = Mish()(ours), torch.nn.functional.mish(theirs)
    sum(values).sum().backward()
    assert torch.allclose(*values, atol=1e-5) and torch.allclose(ours.grad, theirs.grad, atol=1e-5)


def test_spp_pools_over_5_9_and_13():
    features = torch.randn(1, 2, 15, 15)
    pools = [torch.nn.functional.max_pool2d(features, size, 1, size // 2) for size in (13, 9, 5, 1)]
    assert torch.equal(SpatialPyramidPool()(features), torch.cat(pools, 1))


def test_assigned_predictions_start_near_their_target():
    model = new_model(MODELS["yolov4-lite-mobilenetv3"], ["drone"]).eval()
    with torch.no_grad():
        boxes = model.candidates(torch.zeros(1, 96, 160, 3, dtype=torch.uint8))[0, :, :4]
    xyxy = torch.tensor([[130.0, 70, 138, 78], [20, 10, 100, 90]])
    target, row = assign(xyxy, model.head.anchors, model.head.strides, (96, 160))
    distance = ((boxes[row, :2] + boxes[row, 2:]) - (xyxy[target, :2] + xyxy[target, 2:])).abs().amax(1) / 2
    assert distance[target == 0].max() <= 8.1 and distance[target == 1].max() <= 32.1


def test_scores_equal_pycocotools():
    rng = np.random.default_rng(0)
    truths = [
        Boxes.of(around(rng.uniform(50, 500, (3, 2)), rng.uniform(8, 40, (3, 2))), list("aab")) for _ in range(30)
    ]
    found = [Boxes.of(t.xyxy + rng.normal(0, 2, (3, 4)), rng.choice(list("ab"), 3), rng.random(3)) for t in truths]

    def rows(pictures):
        return [
            {"image_id": n, "category_id": ord(label), "bbox": [x, y, x1 - x, y1 - y], "score": score, "iscrowd": 0}
            for n, boxes in enumerate(pictures)
            for (x, y, x1, y1), label, score in zip(boxes.xyxy, boxes.labels, boxes.scores, strict=True)
        ]

    truth = COCO()
    annotations = [row | {"id": n + 1, "area": 100} for n, row in enumerate(rows(truths))]
    categories = [{"id": ord(label)} for label in "ab"]
    truth.dataset = {"images": [{"id": n} for n in range(30)], "categories": categories, "annotations": annotations}
    truth.createIndex()
    judge = COCOeval(truth, truth.loadRes(rows(found)), "bbox")
    judge.evaluate()
    judge.accumulate()
    judge.summarize()
    scores = coco_scores(truths, found)
    assert [scores.map50_95, scores.map50] == pytest.approx(judge.stats[:2], abs=1e-6)
    ten = [Boxes.of([(0, 0, 9, 9)], "a")] * 10
    assert coco_scores(ten, ten[:1] + [Boxes.of()] * 9).map50 == pytest.approx(0.1, abs=0.01)
