import json

import numpy as np
import pytest
import timm
import torch
from footage import cli
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from safetensors.torch import save_file

from uavdetect.boxes import Boxes, around
from uavdetect.errors import BadFile
from uavdetect.evaluation.coco import coco_scores
from uavdetect.models.blocks import Mish, SpatialPyramidPool
from uavdetect.models.info import read_info
from uavdetect.models.table import MODELS
from uavdetect.models.weights import load_model, new_model, save_model
from uavdetect.models.yolo.assign import assign

every_model = pytest.mark.parametrize("spec", MODELS.values(), ids=list(MODELS))


def outputs(model):
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        return [
            network.module.eval()(*(torch.randint(1, 255, x.shape, generator=generator).to(x) for x in network.example))
            for network in model.networks().values()
        ]


def test_parameter_counts_are_the_papers():
    counts = {row["name"]: row["parameters"] for row in json.loads(cli("models", "--json").stdout)}
    assert [counts[f"yolov4-lite-mobilenetv{n}"] for n in (1, 2, 3)] == [12_282_769, 10_391_889, 11_319_809]
    eighty = new_model(MODELS["yolov4-lite-mobilenetv1"], list(map(str, range(80))))
    assert sum(parameter.numel() for parameter in eighty.parameters()) == 12_692_029


@every_model
@pytest.mark.parametrize("targets", [[], [[0, 1, 10, 20, 14, 24], [1, 0, 60, 70, 128, 128], [1, 0, 0, 0, 0.5, 1]]])
def test_losses_are_finite_with_and_without_targets(spec, targets):
    model = new_model(spec, ["bird", "drone"])
    grey = spec.finder(model.info, None).pixel_format == "gray"
    pictures = torch.randint(0, 255, (4, 128, 128) if grey else (4, 128, 128, 3), dtype=torch.uint8)
    with torch.autocast("cpu", torch.bfloat16, enabled=bool(targets) and spec.name == "kestrel"):
        batch = {"pictures": pictures, "targets": torch.tensor(targets).reshape(-1, 6)}
        loss = sum(
            model(batch | {"scales": torch.tensor([1, 0.25, 1, 1]), "posed": torch.zeros(4, dtype=bool)}).values()
        )
    loss.backward()
    assert loss > 0
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters())


@every_model
def test_a_model_file_stands_alone(spec, tmp_path):
    model = new_model(spec, ["鸟", "drone"], np.array([(0.1, 0.2)]), activation="relu6")
    save_model(model, tmp_path / "m.safetensors")
    loaded = load_model(tmp_path / "m.safetensors")
    assert loaded.info == model.info == read_info(tmp_path / "m.safetensors")
    assert all(map(torch.equal, outputs(loaded), outputs(model)))


@every_model
def test_a_descendant_keeps_the_classes_that_it_shares(spec):
    parent = new_model(spec, ["bird", "drone"])
    child = new_model(spec, ["kite", "Drone", "balloon"])
    child.inherit(parent)
    before, after = outputs(parent)[-1], outputs(child)[-1]
    assert torch.allclose(before[..., [0, 1, 2, 3, 4, 6]], after[..., [0, 1, 2, 3, 4, 6]], atol=1e-4)


@every_model
def test_backbone_weights_load_from_timms_file_and_no_other(spec, tmp_path):
    classifier = timm.create_model(spec.backbone.weights)
    save_file(classifier.state_dict(), tmp_path / "right.safetensors")
    save_file({"conv_stem.weight": classifier.conv_stem.weight.detach()}, tmp_path / "wrong.safetensors")
    backbone = new_model(spec, ["drone"]).backbone
    backbone.load_weights(tmp_path / "right.safetensors", spec.backbone)
    assert all(torch.equal(value, classifier.state_dict()[name]) for name, value in backbone.state_dict().items())
    with pytest.raises(BadFile, match=r"wrong\.safetensors does not hold"):
        backbone.load_weights(tmp_path / "wrong.safetensors", spec.backbone)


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
        boxes = model.networks()["yolo"].module(torch.zeros(1, 96, 160, 3, dtype=torch.uint8))[0, :, :4]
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
