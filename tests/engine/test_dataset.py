from itertools import product

import numpy as np
import pytest
from footage import voc_xml, write_picture

from uavdetect.boxes import Boxes
from uavdetect.dataset.mosaic import Mosaics
from uavdetect.dataset.samples import Sample, read_samples
from uavdetect.dataset.splits import split_samples
from uavdetect.dataset.tiles import Tiles
from uavdetect.project.catalogue import Picture
from uavdetect.project.folder import Project


def clip(name, label="drone", frames=20):
    boxes = Boxes.of([(1, 1, 9, 9)], label)
    return [
        Sample(Picture(f"{name}_{n:06d}.jpg", "", "", True, ""), (80, 60), boxes, name, None) for n in range(frames)
    ]


def clips_in(samples):
    return {sample.clip for sample in samples}


def test_validation_takes_whole_clips_of_each_class():
    samples = [sample for n in range(20) for sample in clip(f"c{n}", ("drone", "bird")[n % 2])] + clip("only", "kite")
    splits = split_samples(samples, {})
    assert not clips_in(splits["train"]) & clips_in(splits["val"])
    assert sorted({sample.boxes.labels[0] for sample in splits["val"]}) == ["bird", "drone"]
    assert len(clips_in(splits["val"])) == 2


def test_one_clip_is_split_into_stretches_with_a_gap():
    samples = clip("a", frames=100)
    splits = split_samples(samples, {})
    assert (splits["train"], splits["val"]) == (samples[:75], samples[80:])


def test_listed_splits_are_followed_and_new_frames_join_their_clip():
    listed = {"a_000000": "test", "b_000003": "val", "c_000000": "train"}
    splits = split_samples(clip("a") + clip("b") + clip("c") + clip("new"), listed)
    assert {name: clips_in(s) for name, s in splits.items()} == {"train": {"c", "new"}, "val": {"b"}, "test": {"a"}}


def test_only_checked_pictures_are_samples_and_damage_is_reported(tmp_path):
    for name, xml in (("a (1)", voc_xml(("drone", 70, 5, 99, 9))), ("a (2)", voc_xml()), ("b", "<"), ("c", None)):
        write_picture(tmp_path / f"{name}.jpg")
        if xml:
            (tmp_path / f"{name}.xml").write_text(xml)
    problems = []
    samples = read_samples(Project(tmp_path), problems.append)
    assert [(sample.clip, sample.boxes.xyxy.tolist()) for sample in samples] == [("a", [[70, 5, 80, 9]]), ("a", [])]
    assert len(problems) == 1 and "b.xml" in problems[0]


@pytest.mark.parametrize(
    "maker, side, crop",
    [*product([Mosaics, Tiles], [20, 150], [416]), (Mosaics, 30, 128)],  # the last are joined in fours
)
def test_boxes_follow_their_targets_through_augmentation(tmp_path, maker, side, crop):
    picture = np.full((480, 640, 3), 200, np.uint8)
    picture[200 : 200 + side, 180 : 180 + side] = 20
    write_picture(tmp_path / "a.png", picture)
    (tmp_path / "a.xml").write_text(voc_xml(("drone", 180, 200, 180 + side, 200 + side)))
    batches = maker(read_samples(Project(tmp_path), print), ["drone"], crop, lambda size: 416 / max(size))
    batch = batches.make(24, step=3, seed=0)
    assert np.array_equal(batch["pictures"], batches.make(24, step=3, seed=0)["pictures"])
    checked = 0
    for index, _, x0, y0, x1, y1 in batch["targets"].round().astype(int).tolist():
        pixels = batch["pictures"][index].astype(float)
        if min(x0, y0) >= 4 and max(x1, y1) <= len(pixels) - 4 and min(x1 - x0, y1 - y0) > 8:
            inside = pixels[y0 + 2 : y1 - 2, x0 + 2 : x1 - 2]
            assert inside.std() < 16
            assert abs(inside.mean() - pixels[y0 - 4 : y1 + 4, x0 - 4 : x1 + 4].mean()) > 8
            checked += 1
    assert checked >= 10
