import json

import cv2
import numpy as np
import pytest
from footage import cli, draw_target, sky, write_picture, write_video

from uavdetect.assist.follow import follow, interpolated
from uavdetect.assist.frames import open_frames
from uavdetect.assist.speck import box_at
from uavdetect.boxes import centres, iou, sides

SIZE = (320, 200)


def scene(places, radii=None, extras=lambda picture, number: None):
    """Pictures of a drone at each place, or of none, and its boxes."""
    pictures, boxes = [], {}
    for number, place in enumerate(places):
        pictures.append(sky(SIZE, 0))
        extras(pictures[-1], number)
        if place is not None:
            radius = 6 if radii is None else int(radii[number])
            boxes[number] = np.array(draw_target(pictures[-1], "drone", *map(int, place), radius), float)
    return pictures, boxes


def followed(path, keyframes, start):
    with open_frames(path) as frames:
        work = follow(frames, keyframes, start)
        while True:
            try:
                next(work)
            except StopIteration as end:
                return end.value


def worst_iou(found, truth):
    return min(iou(found[number][None], box[None])[0, 0] for number, box in truth.items())


def test_the_command_follows_both_ways_and_writes_every_frame(tmp_path):
    pictures, truth = scene([(40 + 3 * n, 100 + 40 * np.sin(n / 9)) for n in range(80)])
    video, out = write_video(tmp_path / "无人机.mp4", pictures), tmp_path / "out.jsonl"
    result = cli(
        "follow", video, "--frame", 50, "--box", ",".join(map(str, truth[50])), "--label", "drone", "--out", out
    )
    assert result.returncode == 0, result.stderr
    lines = [json.loads(line) for line in out.read_text().splitlines()]
    assert [line["frame"] for line in lines] == list(range(80)) and lines[25]["time"] == 1
    assert lines[50]["boxes"] == [{"label": "drone", "score": 1.0, "xyxy": truth[50].tolist(), "track": 1}]
    assert worst_iou({line["frame"]: np.array(line["boxes"][0]["xyxy"]) for line in lines}, truth) > 0.65


@pytest.mark.parametrize(
    ("frame", "box", "cause"),
    [(9, "1,1,5,5", "no frame 9"), (0, "1,1,5", "X0,Y0,X1,Y1"), (0, "-9,-9,-1,-1", "no area")],
)
def test_a_bad_start_is_refused(tmp_path, frame, box, cause):
    video = write_video(tmp_path / "a.mp4", scene([(50, 50)] * 3)[0])
    result = cli("follow", video, "--frame", frame, "--box", box, "--label", "drone", "--out", tmp_path / "o.jsonl")
    assert result.returncode == 1 and cause in result.stderr and not (tmp_path / "o.jsonl").exists()


def test_a_folder_of_frames_and_a_target_that_grows(tmp_path):
    pictures, truth = scene([(100 + n, 100) for n in range(90)], np.linspace(6, 20, 90))
    for number, picture in enumerate(pictures):
        write_picture(tmp_path / f"f{number}.png", picture)
    last = followed(tmp_path, {0: truth[0]}, 0).boxes[89]
    assert sides(last)[0] == pytest.approx(sides(truth[89])[0], rel=0.2) and np.abs(centres(last - truth[89])).max() < 3


def test_a_loose_box_round_a_faint_speck_follows_the_speck(tmp_path):
    pictures = [sky(SIZE, 1) for _ in range(40)]
    for number, picture in enumerate(pictures):
        picture[99:102, 59 + 4 * number : 62 + 4 * number] -= 25
    found = followed(write_video(tmp_path / "a.mp4", pictures), {0: np.array([48.0, 88, 73, 113])}, 0)
    assert np.abs(centres(found.boxes[39]) - (216.5, 100.5)).max() < 2


def test_it_stops_where_the_target_goes_and_takes_no_other(tmp_path):
    def twin(picture, _):
        draw_target(picture, "drone", 250, 40, 6)

    pictures, truth = scene([(40 + 2 * n, 120) if n < 20 else None for n in range(60)], extras=twin)
    found = followed(write_video(tmp_path / "a.mp4", pictures), {5: truth[5]}, 5)
    assert sorted(found.boxes) == list(range(20)) and found.unsure == [20]


def test_a_jolt_of_the_camera_and_a_blink_are_survived(tmp_path):
    places = [None if 30 <= n < 33 else (40 + 2 * n + 110 * (n >= 15), 120) for n in range(45)]
    pictures, truth = scene(places)
    found = followed(write_video(tmp_path / "a.mp4", pictures), {0: truth[0]}, 0)
    assert worst_iou(found.boxes, truth) > 0.6 and not found.unsure
    assert found.scores[31] <= 0.5 and abs(centres(found.boxes[31])[0] - 212) < 2


def test_a_keyframe_bounds_the_stretch_and_its_size_is_blended_in(tmp_path):
    pictures, truth = scene([(40 + 3 * n, 100) for n in range(60)])
    keyframes = {10: truth[10], 30: truth[30] + (-4, -4, 4, 4), 50: truth[50]}
    found = followed(write_video(tmp_path / "a.mp4", pictures), keyframes, 30)
    assert sorted(found.boxes) == list(range(10, 51)) and (found.first, found.last) == (10, 50)
    assert sides(found.boxes[20]) == pytest.approx(sides(truth[20]) + 4, abs=1.5)


def test_interpolation_is_straight_and_stays_between_the_keyframes():
    boxes = interpolated({10: np.array([0.0, 0, 4, 4]), 20: np.array([10.0, 20, 18, 28])}, [5, 10, 15, 25])
    assert {number: box.tolist() for number, box in boxes.items()} == {10: [0, 0, 4, 4], 15: [5, 10, 11, 16]}


@pytest.mark.parametrize(("side", "contrast"), [(2, -60), (2, 25), (5, -10), (5, 25), (20, -60), (20, 25), (70, -60)])
def test_a_click_boxes_the_thing_beside_it(side, contrast):
    grey = cv2.cvtColor(sky(SIZE, 2), cv2.COLOR_RGB2GRAY).astype(int)
    grey[60 : 60 + side, 100 : 100 + side] += contrast
    grey = grey.astype(np.uint8)
    found = box_at(grey, np.array([97.0, 62]) if side < 10 else np.array([100.0, 60]) + side / 2)
    assert np.abs(found - (98, 58, 102 + side, 62 + side)).max() <= max(1, side / 10)
    assert box_at(grey, np.array([300.0, 20])) is None


@pytest.mark.parametrize("box", [(0, 0, 320, 200), (0, 0, 1, 1), (318, 0, 320, 200), (150.2, 90.1, 150.6, 90.4)])
def test_any_box_can_be_followed_without_leaving_the_picture(tmp_path, box):
    rng = np.random.default_rng(0)
    for number in range(6):
        write_picture(tmp_path / f"{number}.png", rng.integers(0, 255, (200, 320, 3), np.uint8) * (number % 3 > 0))
    boxes = np.array(list(followed(tmp_path, {2: np.array(box, float)}, 2).boxes.values()))
    assert (boxes >= 0).all() and (boxes <= (*SIZE, *SIZE)).all()
