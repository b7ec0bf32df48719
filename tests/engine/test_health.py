import json
import shutil

import pytest
from footage import cli, flight, voc_xml, write_picture

from uavdetect.health.findings import find_problems
from uavdetect.health.inventory import Finding, take_inventory
from uavdetect.health.view import network_view, position_heat
from uavdetect.pictures import read_picture
from uavdetect.project.extract import extract
from uavdetect.project.extract_settings import ExtractSettings
from uavdetect.project.folder import Project
from uavdetect.project.split_lists import assign_split


@pytest.fixture
def project(flights, tmp_path):
    return Project(shutil.copytree(flights.root, tmp_path / "project"))


def inventory_of(project):
    return list(take_inventory(project))[-1]


def clips_in(inventory, split):
    return {sample.clip for sample in inventory.splits[split]}


def test_a_sound_project_is_counted_and_has_no_problem(flights):
    result = cli("check", flights.root, "--json")
    report = json.loads(result.stdout)
    assert result.returncode == 0 and report["problems"] == [] and (report["labelled"], report["boxes"]) == (64, 64)
    assert report["classes"] == {name: {"train": 24, "val": 8, "test": 0} for name in ("drone", "bird")}
    assert report["clips"][1]["boxes"] == {"bird": 8}


def test_each_kind_of_problem_is_found_with_its_picture(project):
    pictures, labels = project.picture_folder, project.label_folder
    shutil.copy(pictures / "pass2_000000.jpg", pictures / "zcopy.jpg")
    write_picture(pictures / "again.png", read_picture(pictures / "pass3_000004.jpg"))
    shutil.copy(labels / "pass3_000004.xml", labels / "again.xml")
    (pictures / "pass4_000000.jpg").write_bytes((pictures / "pass4_000000.jpg").read_bytes()[:900])
    (labels / "pass5_000000.xml").write_text("<annotation>")
    (labels / "pass6_000000.xml").write_text(voc_xml(("Drone", 9, 9, 1, 1)))
    (labels / "gone.xml").write_text(voc_xml())
    assign_split(project, [f"pass{clip}_{n:06d}" for clip in range(8) for n in range(0, 30, 4)], "train")
    assign_split(project, ["again", "pass0_000012"], "val")
    found = [each for each in find_problems(inventory_of(project)) if isinstance(each, Finding)]
    assert {(each.kind, each.picture and each.picture.name) for each in found} == {
        ("duplicate", "zcopy.jpg"),
        ("near-copy", "again.png"),
        ("mixed-clip", "pass0_000000.jpg"),
        ("unreadable", "pass4_000000.jpg"),
        ("unreadable", "pass5_000000.jpg"),
        *((kind, "pass6_000000.jpg") for kind in ("class-name", "class-split", "repaired")),
        ("stray", None),
    }
    assert cli("check", project.root).returncode == 1


def test_splits_are_balanced_and_test_clips_stay_as_footage_is_added(project, flights, tmp_path):
    assert cli("split", project.root, "--val", 0.25, "--test", 0.25).returncode == 0
    first = inventory_of(project)
    assert first.class_counts() == {name: {"train": 16, "val": 8, "test": 8} for name in ("drone", "bird")}
    videos = [tmp_path / f"new{seed}.mp4" for seed in range(4)]
    for seed, video in enumerate(videos):
        flight(video, seed=20 + seed, frames=9)
    list(extract(project, [*videos, *flights.root.parent.glob("*.mp4")], ExtractSettings(every=3, labels=True)))
    grown = inventory_of(project)
    assert clips_in(grown, "test") == clips_in(first, "test") and len(grown.splits["test"]) > 16
    grown.divide(0.3, 0.1, again=True)
    assert clips_in(grown, "test") == clips_in(first, "test") and all(clip.listed for clip in grown.clip_counts())
    grown.move(["new0"], "test")
    assert "new0" in clips_in(inventory_of(project), "test")


def test_one_clip_is_divided_in_time_with_gaps(tmp_path):
    flight(tmp_path / "only.mp4", frames=40)
    project = Project.create(tmp_path / "project")
    list(extract(project, [tmp_path / "only.mp4"], ExtractSettings(every=1, labels=True)))
    inventory_of(project).divide()
    frames = {split: [int(s.picture.key[-6:]) for s in own] for split, own in inventory_of(project).splits.items()}
    assert frames == {"train": list(range(24)), "val": list(range(26, 32)), "test": list(range(34, 40))}


def test_sizes_are_those_that_the_network_sees(flights):
    inventory = inventory_of(flights)
    small, usual = (network_view(inventory, "yolov3-tiny", size) for size in (96, None))
    assert small.sizes[0].tolist() == [10, 8] and small.too_small == 48 and usual.too_small == 0
    assert len(usual.anchors) == 6 and usual.anchor_iou > 0.99 and position_heat(inventory.samples).sum() == 64
