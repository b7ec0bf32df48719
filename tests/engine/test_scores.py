"""The measures themselves, on made-up boxes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavdetect.boxes import Boxes, iou
from uavdetect.evaluation.alarms import ClipAlarms, VideoScores
from uavdetect.evaluation.passes import find_passes
from uavdetect.evaluation.pictures import PictureScores
from uavdetect.evaluation.resampling import Difference, drawn_map50, draws
from uavdetect.evaluation.watching import disagreements, judged
from uavdetect.inference.events import events_of, format_events
from uavdetect.inference.results import Results
from uavdetect.rows import rows_of

CLASSES = ["bird", "drone"]
NOTHING = Boxes.of()


def square(x, y=0, side=10):
    return [x, y, x + side, y + side]


def scene(seed, pictures=12):
    rng, truths, found = np.random.default_rng(seed), [], []
    for _ in range(pictures):
        count = rng.integers(4)
        xyxy = np.reshape([square(*rng.uniform(0, 40, 2), rng.uniform(4, 40)) for _ in range(count)], (-1, 4))
        truths.append(Boxes.of(xyxy, rng.choice(CLASSES, count).tolist(), difficult=rng.random(count) < 0.2))
        near = np.concatenate([xyxy, xyxy, [square(20, 20)]]) + rng.normal(0, 1, (2 * count + 1, 4)).clip(-1.5, 1.5)
        found.append(Boxes.of(near, rng.choice(CLASSES, len(near)).tolist(), rng.random(len(near))))
    return truths, found


def plain_voc_ap(truths, found, name):
    own = [boxes[boxes.labels == name] for boxes in truths]
    ranked = [
        (s, n, xyxy)
        for n, b in enumerate(found)
        for s, xyxy, label in zip(b.scores, b.xyxy, b.labels, strict=True)
        if label == name
    ]
    taken, hits = set(), []
    for _, picture, xyxy in sorted(ranked, key=lambda each: -each[0]):
        overlaps = np.r_[iou(xyxy[None], own[picture].xyxy)[0], 0]
        best = overlaps.argmax()
        if overlaps[best] < 0.5:
            hits.append(False)
        elif not own[picture].difficult[best]:
            hits.append((picture, best) not in taken)
            taken.add((picture, best))
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return sum(precision[n:].max() for n in np.flatnonzero(hits)) / sum((~boxes.difficult).sum() for boxes in own)


@given(st.integers(0, 10**6))
def test_voc_ap_equals_the_plain_loop_and_every_box_has_its_cell(seed):
    truths, found = scene(seed)
    scores = PictureScores(truths, found, 0.3)
    assert scores.voc_map() == pytest.approx(np.mean([plain_voc_ap(truths, found, name) for name in scores.classes]))
    counts = scores.confusion
    assert counts[: len(scores.classes)].sum(axis=1).tolist() == scores.true_counts.tolist()
    assert all(len(scores.confused(*cell)) == counts[cell] for cell in np.ndindex(counts.shape))
    assert sum(scores.size_counts()) == scores.true_counts.sum()


@given(st.integers(0, 10**6))
def test_a_draw_of_clips_scores_as_those_clips_would(seed):
    truths, found = scene(seed)
    truths = [boxes.changed(slice(None), difficult=False) for boxes in truths]
    truths = [boxes[:1] for boxes in truths]  # where COCO's matching and VOC's agree
    clip_of, weights = np.arange(12) // 3, np.array([[1.0, 1, 1, 1], [0, 1, 0, 1]])
    drawn = drawn_map50(PictureScores(truths, found, 0.3), clip_of, weights)
    for row, value in zip(weights, drawn, strict=True):
        kept = np.flatnonzero(row[clip_of])
        plain = PictureScores([truths[n] for n in kept], [found[n] for n in kept], 0.3)
        assert value == pytest.approx(plain.coco.map50, abs=0.011)  # a recall may lie exactly on one of the 101 points


def test_a_difference_in_one_clip_is_not_real_however_many_frames_it_has():
    truths = [Boxes.of([square(0)], "drone")] * 400
    clip_of, weights = np.arange(400) // 50, draws(8)

    def difference(better):
        drawn = [
            drawn_map50(
                PictureScores(truths, [t if ok else NOTHING for t, ok in zip(truths, mask, strict=True)], 0.3),
                clip_of,
                weights,
            )
            for mask in (np.arange(400) % 2 == 0, (np.arange(400) % 2 == 0) | better)
        ]
        return Difference.of(0, drawn[1] - drawn[0], 8)

    assert not difference(clip_of == 0).is_real and difference(np.arange(400) % 16 == 1).is_real
    assert Difference.of(0.5, np.full(9, 0.5), clips=3).interval is None


def test_a_tight_box_on_a_speck_is_a_hit_by_centre_only():
    truth = Boxes.of([square(0, side=6), square(20, side=8), square(40, side=32), square(90, side=33)], "drone")
    found = Boxes.of([square(2, 2, 2), square(40, side=32), square(200)], ["Drone", "bird", "drone"], [0.9, 0.8, 0.7])
    scores = PictureScores([truth], [found], 0.5)
    assert scores.size_counts() == [1, 1, 1, 1]
    assert scores.recall_by_size("iou") == [0, 0, 0, 0] and scores.recall_by_size("centre") == [1, 0, 0, 0]
    assert scores.names == ["drone", "bird"] and scores.confusion.tolist() == [[1, 1, 2], [0, 0, 0], [1, 0, 0]]
    assert [each.tolist() for each in judged(truth, found)] == [[False, True, True], [False, True, True, True]]


def tracked(*tracks, frames=100):
    """From (frames, x at frame 0, speed, score) for each."""
    results = Results(["drone"])
    for number in range(frames):
        here = [
            (n, square(x + speed * number), score)
            for n, (span, x, speed, score) in enumerate(tracks, 1)
            if number in span
        ]
        results.add(
            number, number / 10, Boxes.of([e[1] for e in here], "drone", [e[2] for e in here], [e[0] for e in here])
        )
    return results


def test_alarms_passes_and_delays_come_from_sparse_labels():
    times = np.arange(100) / 10
    # Two passes. Nothing is known after frame 80.
    labelled = {n: Boxes.of([square(4 * n)] if n <= 20 or 50 <= n <= 70 else [], "drone") for n in range(0, 81, 5)}
    truth = find_passes(labelled, times)
    assert truth.starts.tolist() == [0, 5] and truth.covered.sum() == 81
    found = tracked(
        (range(3, 23), 0, 4, 0.9),  # on the first pass, and a little beyond its last label
        (range(62, 64), 0, 4, 0.4),  # on the second, between two labels
        (range(30, 60), 500, 0, 0.6),  # one false alarm, however long
        (range(31, 33), 700, 0, 0.2),  # another, which no labelled frame shows
        (range(90, 99), 500, 0, 0.99),
    )
    video = VideoScores([ClipAlarms.of(truth, found.rows, times, 10)])
    assert video.hours == pytest.approx(8.1 / 3600)
    low, high = video.at(0.1), video.at(0.7)
    assert (low.false_alarms, low.caught, low.passes, low.delay) == (2, 2, 2, pytest.approx(0.75))
    assert (high.false_alarms, high.caught, high.delay) == (0, 1, pytest.approx(0.3))
    assert [video.threshold_for(budget) for budget in (0, 445, 900)] == [0.601, 0.201, 0.01]
    assert video.share_caught(0, np.ones(1)) == 0.5


def test_two_drones_at_once_are_two_passes_and_a_brief_absence_is_none():
    labelled = {
        n: Boxes.of([square(n), square(300 - n)][: 1 if n == 10 else 2][:: (-1) ** n], "drone") for n in range(0, 30, 5)
    }
    truth = find_passes(labelled, np.arange(30) / 25)
    assert len(truth.starts) == 2
    assert all(np.ptp(truth.rows["xyxy"][truth.rows["track"] == track, 0]) < 50 for track in (0, 1))


def test_disagreements_are_stretches_and_flicker_is_none():
    times, steady = np.arange(100) / 10, (range(100), 0, 1, 0.9)
    first = tracked(steady, (range(20, 30), 500, 0, 0.9), (range(31, 40), 500, 0, 0.9), (range(60, 61), 500, 0, 0.9))
    second = tracked((range(90), 2, 1, 0.5))
    shown = [(first.rows, ["drone"]), (second.rows, ["Drone"])]
    assert disagreements(shown, times, is_video=True).tolist() == [[20, 39], [90, 99]]
    assert len(disagreements(shown, times, is_video=False)) == 30
    assert disagreements([shown[0], (first.rows, ["bird"])], times, True).tolist() == [[0, 99]]
    assert disagreements([shown[0], shown[0]], times, True).shape == (0, 2)


def test_an_event_takes_the_class_that_its_track_scored_most_for():
    frames = [
        Boxes.of([square(0)], "bird", 0.95, 7),
        *[Boxes.of([square(5)] * 2, ["=drone", "bird"], [0.6, 0.2], 7)] * 3,
    ]
    rows = rows_of([*frames, Boxes.of([square(9), square(30)], "bird", 0.5)], ["=drone", "bird"])
    lines = format_events(events_of(rows), ["=drone", "bird"]).decode().splitlines()
    assert lines[1] == "7,'=drone,0,3,0.0,0.0,1,0.6,5.0,0.0,15.0,10.0" and len(lines) == 4


def test_results_give_each_frame_back_and_live_ones_stay_bounded():
    whole, live = Results(["a"]), Results(["a"], limit=500)
    for number in range(5000):
        for results in (whole, live):
            results.add(number, number, Boxes.of([square(number)] * (number % 3), "a", 0.5, 1))
    assert whole[2] == Boxes.of([square(2)] * 2, "a", 0.5, 1) and not len(whole[3]) and 5000 not in whole
    assert len(live.rows) <= 2100 and live[4999] == whole[4999]
    assert whole.before(10, 3)["picture"].tolist() == [7, 8, 8, 10]
