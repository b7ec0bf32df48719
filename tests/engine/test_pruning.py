"""Whole pruning runs. Most prune the starter, which needs no training first."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest
import torch
from footage import cli, command, flight
from pydantic import ValidationError

from uavdetect.dataset.samples import read_samples
from uavdetect.errors import Refusal
from uavdetect.models.info import STARTER, read_info
from uavdetect.models.table import MODELS
from uavdetect.models.weights import new_model, save_model
from uavdetect.pruning.distil import Distiller
from uavdetect.pruning.graph import ChannelGraph
from uavdetect.pruning.prune import prune
from uavdetect.pruning.ranking import free_ratio, norms_in
from uavdetect.pruning.run import PruneRecord, PruneRun
from uavdetect.pruning.settings import PruneSettings
from uavdetect.pruning.sparsity import EvenPenalty, FocusedPenalty
from uavdetect.pruning.story import Story
from uavdetect.training.events import Chosen, Measured, Point, Scales, Stage, Started, Step, Validation
from uavdetect.training.run import Run, RunRecord
from uavdetect.training.settings import TrainSettings
from uavdetect.training.train import train

QUICK = {"sparse_batch": 8, "tune_batch": 8, "val_pictures": 4}


def events_of(run, kind):
    return [event for event in run.read_events()[0] if isinstance(event, kind)]


def test_a_pruned_model_is_an_ordinary_model(flights, tmp_path):
    parent = shutil.copy(STARTER, tmp_path / "parent.safetensors")
    run = PruneRun(tmp_path / "run")
    options = PruneSettings(ratio=0.3, blocks=2, sparse_epochs=8, tune_epochs=2, **QUICK).arguments()
    result = cli("prune", flights.root, parent, "--out", run.folder, *options)
    assert result.returncode == 0, result.stderr
    assert result.stdout.strip() == str(run.best_file) and "× smaller" in result.stderr
    assert parent.read_bytes() == STARTER.read_bytes()

    story, scales = Story.of(run), events_of(run, Scales)
    assert scales[0].zeros == 0 and scales[-1].zero_share >= 0.3
    assert {0, 0.1, 0.5, 0.925, 0.98} < {point.ratio for point in story.by_ratio()}
    sizes = [point.measured.megabytes for point in story.by_ratio()]
    assert sizes == sorted(sizes, reverse=True)
    # What was made sparse leaves for nothing.
    assert story.points[0.3, 2].measured.map50 == pytest.approx(story.points[0, 0].measured.map50, abs=1e-3)
    assert story.compared.runtime == "OpenVINO" and story.compared.child.map50 > 0.5
    assert story.compared.child.megabytes * 1e6 == pytest.approx(run.best_file.stat().st_size)
    assert run.last_file.stat().st_size < 0.75 * STARTER.stat().st_size
    assert set(read_info(STARTER).footage) < set(read_info(run.best_file).footage)

    alone = shutil.move(run.best_file, tmp_path / "alone.safetensors")
    shutil.rmtree(run.folder)
    flight(tmp_path / "new.mp4", seed=20)
    assert cli("detect", tmp_path / "new.mp4", "--model", alone, "--out", tmp_path).returncode == 0
    assert sum(bool(json.loads(line)["boxes"]) for line in (tmp_path / "new.jsonl").read_text().splitlines()) > 20

    list(train(flights, tmp_path / "more", TrainSettings(start_from=alone, epochs=1, batch=8, val_pictures=2)))
    assert read_info(Run(tmp_path / "more").best_file).pruned == read_info(alone).pruned
    again = PruneRun(tmp_path / "again")
    list(prune(flights, tmp_path / "more", again.folder, PruneSettings(ratio=0.2, blocks=1, minutes=0.1, force=True)))
    assert len(read_info(again.best_file).pruned.removed) == 3
    assert again.best_file.stat().st_size < 0.95 * alone.stat().st_size


def test_a_destructive_cut_is_refused_before_fine_tuning(flights, adapted, tmp_path):
    run = PruneRun(tmp_path / "run")
    settings = PruneSettings(ratio=0.95, sparse_epochs=0, tune_epochs=1, **QUICK)
    with pytest.raises(Refusal, match=r"would destroy the model.*A ratio of [\d.]+ with \d+ blocks keeps.*--force"):
        list(prune(flights, adapted, run.folder, settings))
    assert not events_of(run, Step) and not run.best_file.exists()

    with pytest.raises(Refusal, match="already holds a run"):
        list(prune(flights, STARTER, run.folder))
    with pytest.raises(Refusal, match="cannot change its penalty"):
        list(prune(flights, STARTER, run.folder, PruneSettings(penalty="even"), resume=True))
    for event in prune(flights, STARTER, run.folder, PruneSettings(force=True), resume=True):
        if isinstance(event, Stage) and event.name == "compare":
            break
    assert run.best_file.stat().st_size < 0.2 * STARTER.stat().st_size
    with pytest.raises(Refusal, match="would destroy"):  # forcing one cut does not force the next
        list(prune(flights, STARTER, run.folder, PruneSettings(ratio=0.98), resume=True))


def test_every_stage_can_be_cancelled_and_resumed(flights, tmp_path):
    settings = PruneSettings(ratio=0.3, sparse_epochs=5, tune_epochs=4, **QUICK)
    whole, broken = PruneRun(tmp_path / "whole"), PruneRun(tmp_path / "broken")
    for event in prune(flights, STARTER, whole.folder, settings):
        if isinstance(event, Stage) and event.name == "sweep":
            break

    for sitting, (stage, kind) in enumerate(
        [("sparsify", Step), ("sweep", Point), ("fine-tune", Step), ("compare", Stage)]
    ):
        now = None
        for event in prune(flights, STARTER, broken.folder, None if sitting else settings, resume=bool(sitting)):
            now = event.name if isinstance(event, Stage) else now
            if now == stage and isinstance(event, kind):
                broken.request_stop("cancel")
        assert (now, event.outcome) == (stage, "cancelled")
    assert broken.sparse.last_file.read_bytes() == whole.sparse.last_file.read_bytes()
    cuts = [(point.ratio, point.blocks) for point in events_of(broken, Point)]
    assert len(cuts) == len(set(cuts)) and broken.best_file.exists()


def test_a_killed_run_resumes_and_keeps_to_its_minutes(flights, adapted, tmp_path):
    run = PruneRun(tmp_path / "run")
    child = subprocess.Popen(command("prune", flights.root, adapted, "--out", run.folder, "--minutes", "0.5"))
    while not events_of(run, Started):
        assert child.poll() is None
        time.sleep(0.1)
    os.kill(child.pid, signal.SIGKILL)
    child.wait()
    *_, ended = prune(flights, STARTER, run.folder, PruneSettings(force=True), resume=True)
    assert ended.outcome == "finished" and events_of(run, Chosen)
    budgets = [RunRecord.read(path).settings.minutes for path in run.folder.glob("**/run.json")]
    assert len(budgets) == 2 and sum(budgets) < PruneRecord.read(run.record_file).settings.minutes == 0.5


@pytest.mark.parametrize("steps", [20, 400])
def test_the_even_penalty_moves_a_scale_as_far_in_any_number_of_steps(steps):
    model = new_model(MODELS["kestrel"], ["drone"]).eval()
    penalty = EvenPenalty(ChannelGraph.of(model), strength=0.6)
    small, whole = model.verifier.mix[0].weight, model.search.context[2][1].weight  # the second feeds an upsample
    small.detach()[:2] = torch.tensor([0.5, -0.9])
    penalty.attach(model, model)
    for step in range(steps):
        penalty.after_step(step / steps, (step + 1) / steps, rate=1e-3, loss=1.0)
    assert small[:3].tolist() == pytest.approx([0, -0.3, 0.4], abs=1e-4) and (whole == 1).all()


@pytest.mark.parametrize(
    "ratio, steps, loss_later, reached",
    [(0.5, 100, 3, (0.5, 0.51)), (None, 1000, 1, (0.8, 0.9)), (None, 1000, 3, (0.05, 0.5)), (None, 50, 1, (0.05, 0.2))],
)
def test_the_focused_penalty_spares_what_is_used_and_holds_back_where_it_must(ratio, steps, loss_later, reached):
    model = new_model(MODELS["kestrel"], ["drone"]).eval()
    graph = ChannelGraph.of(model)
    penalty = FocusedPenalty(graph, ratio, blocks=0)
    penalty.attach(model, model)
    for norm in norms_in(model):
        norm.weight.grad, norm.bias.grad = torch.rand_like(norm.weight) * 1e-3, torch.zeros_like(norm.bias)
    used = model.verifier.mix[0].weight
    used.grad[-40:] = 1
    for step in range(steps):
        penalty.after_step(step / steps, (step + 1) / steps, rate=1e-3, loss=1 if step < 0.15 * steps else loss_later)
    assert reached[0] <= free_ratio(model, graph) <= reached[1]
    assert (used[-40:] == 1).all()


@pytest.mark.parametrize("name", ["kestrel", "yolov3-tiny"])
def test_distillation_pulls_towards_the_parent_and_matches_classes_by_name(name, flights):
    torch.manual_seed(0)
    parent = new_model(MODELS[name], ["Bird", "kite", "Drone"], input_size=64).eval()
    for layer, rows in parent.class_layers():
        layer.bias.detach().view(rows.repeats, -1)[:] = torch.tensor([3, 0, 0, 0, 3, -2, 5, 2])
    child = MODELS[name].build(parent.info.model_copy(update={"classes": ["drone", "bird"]})).eval()
    batch = MODELS[name].batches(child.info, read_samples(flights, print)).make(4, 0, 0)
    teacher = Distiller(parent)
    teacher.attach(child, child)

    def loss():
        child({key: torch.from_numpy(value) for key, value in batch.items()})
        return teacher.losses()["parent"]

    stranger = loss()
    stranger.backward()
    assert all(layer.bias.grad.any() for layer, _ in child.class_layers())
    assert all(each.grad is None for each in parent.parameters())
    child.inherit(parent)
    assert stranger > 0.1 and loss() < 1e-5


def test_a_trial_decides_on_distillation(flights, adapted, tmp_path):
    run = PruneRun(tmp_path / "run")
    settings = PruneSettings(ratio=0.9, force=True, sparse_epochs=0, tune_epochs=7, **QUICK)
    for event in prune(flights, adapted, run.folder, settings):
        if isinstance(event, Stage) and event.name == "fine-tune":
            break
    alone, taught = (Run(run.cut_folder(0.9, 0) / f"trial-{name}") for name in ("alone", "taught"))
    assert "parent" in events_of(taught, Step)[0].losses and "parent" not in events_of(alone, Step)[0].losses
    scores = [max(each.map50 for each in events_of(trial, Validation)) for trial in (alone, taught)]
    assert ("distillation" in event.message) == (scores[1] > scores[0])


def test_the_fastest_cut_within_the_loss_is_chosen():
    def point(ratio, map50, milliseconds, megabytes):
        figures = {"map50": map50, "milliseconds": milliseconds, "megabytes": megabytes}
        return Point(ratio=ratio, blocks=0, measured=Measured(map50_95=0, widths={}, **figures))

    story = Story()
    for each in [(None, 0.8, 20, 9), (0, 0.82, 20, 9), (0.5, 0.8, 10, 4), (0.6, 0.795, 10.3, 3), (0.9, 0.7, 4, 1)]:
        story.add(point(*each))
    assert [story.fastest(story.by_ratio(), within).ratio for within in (0, 1, 11)] == [0.5, 0.6, 0.9]


def test_what_cannot_be_pruned_is_refused_at_once(flights, tmp_path):
    save_model(new_model(MODELS["efficientdet-d0"], ["drone"]), other := tmp_path / "other.safetensors")
    result = cli("prune", flights.root, other, "--out", tmp_path / "run")
    assert result.returncode == 1 and "only Kestrel and the YOLOs" in result.stderr
    assert not (tmp_path / "run").exists()
    with pytest.raises(Refusal, match="residual blocks, so 50 cannot"):
        list(prune(flights, STARTER, tmp_path / "run", PruneSettings(blocks=50)))
    save_model(new_model(MODELS["kestrel"], ["kite"]), other)
    with pytest.raises(Refusal, match="finds nothing in the validation pictures"):
        list(prune(flights, other, tmp_path / "run"))
    with pytest.raises(ValidationError, match="either epochs or minutes"):
        PruneSettings(minutes=1, sparse_epochs=1, tune_epochs=1)


def test_the_papers_recipe_fills_in_what_is_left_open():
    settings = PruneSettings(recipe="pruned-yolov3-spp3", tune_batch=8).completed()
    assert (settings.penalty, settings.optimiser, settings.sparse_rate) == ("even", "sgd", 1e-3)
    assert (settings.sparse_epochs, settings.sparse_batch, settings.tune_epochs, settings.tune_batch) == (
        300,
        20,
        50,
        8,
    )
    assert settings.minutes is None and PruneSettings(recipe=settings.recipe, minutes=5).completed().tune_epochs is None


def test_what_a_kill_left_in_any_stage_is_cleared_away(tmp_path):
    run = PruneRun(tmp_path)
    for folder in (run.folder, run.sparse.folder, run.cut_folder(0.3, 0), run.cut_folder(0.3, 0) / "tuned"):
        folder.mkdir(exist_ok=True)
        (folder / ".0123.part").touch()
    with run.claimed():
        assert not list(tmp_path.rglob("*.part"))
