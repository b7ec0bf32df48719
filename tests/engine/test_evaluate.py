import csv
import json
import shutil

import pytest
from footage import cli, flight
from lxml import html
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from uavdetect import Detector
from uavdetect.errors import Refusal
from uavdetect.evaluation.evaluate import evaluate, store_budget_threshold
from uavdetect.evaluation.settings import EvaluateSettings
from uavdetect.inference.analysis import Analysis
from uavdetect.models.info import STARTER, read_info
from uavdetect.models.weights import load_model
from uavdetect.progress import Problem
from uavdetect.project.extract import extract
from uavdetect.project.extract_settings import ExtractSettings
from uavdetect.project.folder import Project

NASTY = "<img src=x>=&'"


@pytest.fixture
def project(unseen, tmp_path):
    return Project(shutil.copytree(unseen.root, tmp_path / "project"))


def test_the_command_agrees_with_pycocotools_and_writes_its_files(project, adapted, tmp_path):
    label = project.root / "Annotations/new0_000000.xml"
    label.write_text(label.read_text().replace("<difficult>0", "<difficult>1"))
    model = shutil.copytree(adapted, tmp_path / NASTY)
    files = "--coco", tmp_path / "coco", "--html", tmp_path / "report.html", "--csv", tmp_path / "scores.csv"
    result = cli("evaluate", project.root, "starter", model, "--json", "--video", *files)
    assert result.returncode == 0, result.stderr
    scores = json.loads(result.stdout)
    for number, each in enumerate(scores, 1):
        truth = COCO(tmp_path / "coco/truth.json")
        judge = COCOeval(truth, truth.loadRes(str(tmp_path / f"coco/detections-{number}.json")), "bbox")
        judge.evaluate(), judge.accumulate(), judge.summarize()
        assert [each["mAP50_95"], each["mAP50"]] == pytest.approx(judge.stats[:2], abs=1e-6)
    starter, own = scores
    assert (own["model"], own["split"], own["pictures"]) == (str(model), "test", 36) and own["mAP50"] > 0.5
    assert own["parameters"] == sum(each.numel() for each in load_model(model / "best.safetensors").parameters())
    low, high = own["difference"]["mAP50"]["interval"]
    assert low <= own["mAP50"] - starter["mAP50"] <= high
    video = own["video"]["at_budget"]
    assert (video["passes"], video["false_alarms"]) == (3, 0) and video["caught"] > 0

    report = html.parse(tmp_path / "report.html").getroot()
    assert NASTY in report.text_content() and len(report.xpath("//svg")) == 7
    assert {link[:22] for _, _, link, _ in report.iterlinks()} == {"data:image/png;base64,"}
    rows = list(csv.DictReader((tmp_path / "scores.csv").open(encoding="utf-8")))
    (row,) = (row for row in rows if (row["model"], row["score"]) == (NASTY, "mAP50"))
    assert float(row["value"]) == pytest.approx(own["mAP50"], abs=1e-5) and "COCO" in row["rule"]


def test_footage_that_a_model_trained_on_is_left_out_for_all(project, flights, adapted):
    trained_on = set(read_info(adapted / "best.safetensors").footage)
    clips = [json.loads(path.read_text()) for path in sorted((flights.root / "Clips").iterdir())]
    seen = next(clip["path"] for clip in clips if clip["digest"] in trained_on)
    video = shutil.copy(seen, project.root / "renamed.mp4")
    shutil.copy(seen.replace(".mp4", ".csv"), project.root / "renamed.csv")
    list(extract(project, [video], ExtractSettings(every=10, labels=True, split="test")))
    (project.root / "JPEGImages/new1_000005.jpg").write_bytes(b"damaged")
    *events, evaluation = evaluate(project, [STARTER, adapted])
    assert (
        len(evaluation.samples) == 35 and "3 pictures are left out of all scores, since adapted" in evaluation.notes[0]
    )
    assert ["new1_000005.jpg" in each.message for each in events if isinstance(each, Problem)] == [True]

    list(extract(project, [video], ExtractSettings(every=10, labels=True, split="val")))
    with pytest.raises(Refusal, match="Every picture of the val split is of footage that adapted trained on"):
        list(evaluate(project, [adapted], EvaluateSettings(split="val")))
    result = cli("evaluate", project.root, adapted, "--split", "val", "--keep-trained")
    assert "flatters" in result.stdout and "Tiny targets" in result.stdout


def test_a_threshold_is_stored_and_used_and_costs_no_cache(project, adapted, tmp_path):
    model = shutil.copy(adapted / "best.safetensors", tmp_path / "model.safetensors")
    result = cli("threshold", project.root, model, "--false-alarms", 0, "--split", "test")
    assert result.returncode == 0 and "0.0 false alarms an hour" in result.stderr
    assert Detector(model).threshold == float(result.stdout) != 0.25 and Detector(model, 0.5).threshold == 0.5

    clip = json.loads((project.root / "Clips/new0.json").read_text())["path"]
    again = Analysis(model, project.root / clip)
    assert not list(again.run()) and again.analyst.detector is None and len(again.results[29])

    *_, evaluation = evaluate(project, [STARTER], EvaluateSettings(video=True))
    with pytest.raises(Refusal, match="starter model is part of the program"):
        store_budget_threshold(evaluation.models[0], 5)


def test_a_cached_pass_is_not_taken_for_a_changed_clip(tmp_path):
    flight(clip := tmp_path / "clip.mp4", seed=31, frames=6)
    assert list(Analysis(STARTER, clip).run()) and not list(Analysis(STARTER, clip).run())
    assert list(Analysis(STARTER, clip, track=False).run())
    flight(clip, seed=32, frames=6)
    assert list(Analysis(STARTER, clip).run())


def test_clips_with_no_target_give_false_alarms_alone(tmp_path):
    flight(video := tmp_path / "empty.mp4", appears=30)
    project = Project.create(tmp_path / "project")
    list(extract(project, [video], ExtractSettings(labels=True, split="test")))
    with pytest.raises(Refusal, match="has no box to find"):
        list(evaluate(project, [STARTER]))
    result = cli("evaluate", project.root, "starter", "starter", "--video", "--json", "--html", tmp_path / "a.html")
    video = json.loads(result.stdout)[1]["video"]
    assert (video["target"], video["at_budget"]["passes"], video["at_threshold"]["false_alarms"]) == ("drone", 0, 0)
