import numpy as np

from uavdetect.boxes import around, centres
from uavdetect.inference.tracking import Tracker
from uavdetect.models.finder import Sightings

CLASSES = ["bird", "drone"]


def follow(frames):
    """Each frame is a list of (x, y, chance of drone) for 10 px targets."""
    tracker, results = Tracker((640, 480), len(CLASSES)), []
    for targets in frames:
        rows = np.reshape(targets, (-1, 3)).astype(float)
        seen = Sightings(
            around(rows[:, :2], 10), np.full(len(rows), 0.9), np.column_stack([1 - rows[:, 2], rows[:, 2]])
        )
        settled, tracks = tracker.update(seen)
        boxes = settled.boxes(CLASSES, tracks)
        results.append(boxes[boxes.scores > 0.15])  # without runner-up classes
    return results


def test_a_speck_that_outruns_its_own_width_keeps_its_track():
    assert {boxes.tracks[0] for boxes in follow([[(20 + 14 * n, 100, 0.9)] for n in range(30)])} == {1}


def test_the_class_is_settled_over_the_track():
    frames = [[(100 + n, 100, 0.2 if n % 5 == 4 else 0.8)] for n in range(20)]
    assert {boxes.labels[0] for boxes in follow(frames)} == {"drone"}


def test_a_short_gap_is_bridged_and_a_long_one_is_not():
    results = follow([[] if n in (10, 11) or n >= 20 else [(100 + 4 * n, 100, 0.9)] for n in range(40)])
    assert [boxes.tracks.tolist() for boxes in results[9:14]] == [[1]] * 5
    assert np.allclose(centres(results[11].xyxy), (144, 100), atol=1.5)
    assert results[11].scores[0] < results[9].scores[0]
    assert not any(len(boxes) for boxes in results[26:])


def test_a_lone_sighting_is_not_bridged():
    assert [len(boxes) for boxes in follow([[(50, 50, 0.9)], [], []])] == [1, 0, 0]


def test_crossing_targets_keep_their_tracks_and_classes():
    results = follow([[(100 + 5 * n, 100, 0.9), (300 - 5 * n, 106, 0.1)] for n in range(40)])
    last = results[-1]
    assert dict(zip(last.labels, last.tracks, strict=True)) == {"drone": 1, "bird": 2}
    assert centres(last[last.labels == "drone"].xyxy)[0, 0] > 280
