import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from uavdetect.errors import BadFile, Refusal
from uavdetect.models.info import METADATA_KEY
from uavdetect.models.table import MODELS
from uavdetect.models.weights import load_model, new_model, save_model, save_tensors
from uavdetect.pruning.cut import Cutter
from uavdetect.pruning.graph import ChannelGraph
from uavdetect.pruning.ranking import free_ratio, largest_scales, leaving_ratios, norms_in

FAMILIES = ["kestrel", "yolov4-lite-mobilenetv1", "yolov4-lite-mobilenetv2", "yolov4-lite-mobilenetv3", "yolov3-tiny"]
LARGE = ["yolov3-spp3", "yolov3", "yolov4", "yolov4-mobilenetv2"]


def inputs(network, side=64):
    generator = torch.Generator().manual_seed(0)
    shapes = [(2, side, side, 3) if each.ndim == 4 else each.shape for each in network.example]
    return [
        torch.randint(1, 255, shape, generator=generator).to(each.dtype)
        for shape, each in zip(shapes, network.example, strict=True)
    ]


def outputs(model):
    with torch.no_grad():
        return [network.module(*inputs(network)) for network in model.networks().values()]


def lively(name):
    """A network in which every layer matters: random scales and shifts, and the statistics that go with them."""
    torch.manual_seed(0)
    model = new_model(MODELS[name], ["drone", "bird"])
    with torch.no_grad():
        for norm in norms_in(model):
            norm.weight.uniform_(0.2, 0.6), norm.bias.uniform_(-0.3, 0.8)
            norm.momentum = 1
        outputs(model.train())
        for norm in norms_in(model):
            norm.running_var += 0.01
    return model.eval()


def parameters(model):
    return sum(each.numel() for each in model.parameters())


@pytest.mark.parametrize("name", FAMILIES + LARGE)
def test_a_ratio_of_0_changes_nothing_and_a_real_cut_reloads(name, tmp_path):
    model = lively(name)
    before, cutter = outputs(model), Cutter(model)
    assert all(map(torch.equal, outputs(cutter.cut(0)), before))

    child = cutter.cut(0.7, len(cutter.blocks) // 2)
    assert parameters(child) < 0.4 * parameters(model)
    save_model(child, tmp_path / "child.safetensors")
    assert all(map(torch.allclose, outputs(load_model(tmp_path / "child.safetensors")), outputs(child)))
    assert all(map(torch.equal, outputs(model), before))


@pytest.mark.parametrize("name", [*FAMILIES, "yolov3-spp3", "yolov4"])
def test_cutting_what_has_a_scale_of_zero_changes_nothing_away_from_the_borders(name):
    model = lively(name)
    graph = ChannelGraph.of(model)
    zero = leaving_ratios(graph, np.random.default_rng(0).random(len(graph.prunable))) <= 0.4
    with torch.no_grad():
        for layer, channels in graph.norms.items():
            model.get_parameter(f"{layer}.weight")[zero[channels]] = 0
    for module in model.modules():
        # The deepest layers see the whole of a small picture. This padding makes its borders like its middle.
        if isinstance(module, nn.Conv2d) and module is not getattr(getattr(model, "search", None), "stem", None):
            module.padding_mode = "replicate"
        if isinstance(module, nn.ZeroPad2d):
            module.forward = lambda features, by=module.padding: nn.functional.pad(features, by, "replicate")
        if hasattr(module, "conv_expand"):  # a gate that varies would make the constant vary
            module.conv_expand.weight.detach().zero_()
    cutter = Cutter(model)
    blocks = cutter.blocks[:2]
    for block in blocks:
        norms_in(model.get_submodule(block))[-1].weight.detach().zero_()
    cutter = Cutter(model)
    assert set(cutter.blocks[:2]) == set(blocks)
    ratio = free_ratio(model, graph)
    assert 0.38 < ratio < 0.41
    child = cutter.cut(ratio, len(blocks))
    assert parameters(child) < 0.6 * parameters(model)
    for ours, theirs in zip(outputs(child), outputs(model), strict=True):
        torch.testing.assert_close(ours, theirs, atol=2e-3, rtol=1e-3)


@pytest.fixture(scope="module")
def cutters():
    return [Cutter(lively(name)) for name in ("kestrel", "yolov4-lite-mobilenetv2")]


@settings(max_examples=10)
@given(st.integers(0, 1), st.floats(0, 0.99), st.floats(0, 1), st.floats(0, 0.99))
def test_any_cut_runs_reloads_and_can_be_cut_again(cutters, tmp_path_factory, which, ratio, share, again):
    cutter, path = cutters[which], tmp_path_factory.mktemp("cut") / "model.safetensors"
    child = Cutter(cutter.cut(ratio, round(share * len(cutter.blocks))))
    grandchild = child.cut(again, len(child.blocks) // 2)
    save_model(grandchild, path)
    for loaded, made, whole in zip(outputs(load_model(path)), outputs(grandchild), outputs(cutter.model), strict=True):
        assert loaded.shape == whole.shape and loaded.isfinite().all()
        torch.testing.assert_close(loaded, made)


def test_the_papers_rules_hold_in_yolov3_spp3():
    model = lively("yolov3-spp3")
    cutter = Cutter(model)
    assert len(cutter.blocks) == 23
    means = [torch.cat([norm.weight for norm in norms_in(model.get_submodule(b))]).mean() for b in cutter.blocks]
    assert means == sorted(means)

    # One threshold, and a channel of a residual sum stays if any of its layers wants it.
    scales = largest_scales(model, cutter.graph)
    stage = model.backbone.stages[2]
    shared = torch.stack([stage.conv_down.bn.weight, *(block.conv2.bn.weight for block in stage.blocks)]).amax(0)
    assert np.allclose(scales[cutter.graph.norms["backbone.stages.2.conv_down.bn"]], shared.detach())
    threshold = scales[leaving_ratios(cutter.graph, scales) <= 0.5].max()
    half = cutter.cut(0.5)
    for name, norm in half.named_modules():
        if isinstance(norm, nn.BatchNorm2d) and "routes" not in name:
            assert 0 <= norm.num_features - (scales[cutter.graph.norms[name]] > threshold).sum() < 8
    total, left = (sum(norm.num_features for norm in norms_in(each)) - 384 for each in (model, half))
    assert 1 - left / total == pytest.approx(0.5, abs=0.005)

    least = cutter.cut(0.99, 23)
    assert {norm.num_features % 8 for norm in norms_in(least)} == {0}
    assert min(norm.num_features for norm in norms_in(least.head.towers[2])) >= 0.01 * 1024
    assert [route[0][0].out_channels for route in least.neck.routes] == [256, 128]
    with pytest.raises(Refusal, match="has 23 residual blocks"):
        cutter.cut(0.5, 24)


def test_every_yolo_and_kestrel_can_be_pruned():
    assert {name for name, spec in MODELS.items() if spec.family.prunes} == {
        name for name in MODELS if name.startswith(("yolo", "kestrel"))
    }


@pytest.mark.parametrize(
    "shape",
    [
        {"outputs": {"nowhere": 8}},
        {"removed": ["search"]},
        {"outputs": {"search.lateral.0": 10**9, "verifier.gather": 8}},
    ],
)
def test_a_file_whose_shape_is_wrong_is_refused(cutters, tmp_path, shape):
    model = cutters[0].model
    info = json.dumps(model.info.model_dump() | {"pruned": shape})
    save_tensors(tmp_path / "odd.safetensors", model.state_dict(), {METADATA_KEY: info})
    with pytest.raises(BadFile, match="is damaged"):
        load_model(tmp_path / "odd.safetensors")
