import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from uavdetect.boxes import Boxes, around, centres, iou, shifted_within, sides, suppress
from uavdetect.dataset.anchors import fit_anchors

box = st.tuples(*[st.integers(0, 80)] * 2, *[st.integers(1, 20)] * 2).map(lambda b: (*b[:2], b[0] + b[2], b[1] + b[3]))
boxes = st.lists(box, min_size=1, max_size=12).map(lambda rows: np.array(rows, float))


@given(box, box)
def test_iou_equals_counting_pixels(first, second):
    masks = np.zeros((2, 100, 100), bool)
    for mask, (x0, y0, x1, y1) in zip(masks, (first, second), strict=True):
        mask[y0:y1, x0:x1] = True
    assert np.isclose(iou(np.array([first]), np.array([second]))[0, 0], masks.all(0).sum() / masks.any(0).sum())


@given(boxes)
def test_centre_and_size_give_the_box_back(xyxy):
    assert np.array_equal(around(centres(xyxy), sides(xyxy)), xyxy)


@given(box, st.tuples(st.integers(-200, 200), st.integers(-200, 200)))
def test_a_moved_box_keeps_its_size_and_stays_inside(corners, shift):
    moved = shifted_within(np.array(corners, float), shift, (100, 100))
    assert np.array_equal(sides(moved), sides(np.array(corners)))
    assert moved.min() >= 0 and moved.max() <= 100


@given(boxes)
def test_suppression_keeps_the_best_and_covers_the_rest(xyxy):
    clashes = iou(xyxy, xyxy) > 0.3
    kept = suppress(clashes, -np.arange(len(xyxy)))
    assert kept[0] == 0
    assert clashes[np.ix_(kept, kept)].sum() == len(kept)
    assert clashes[kept].any(axis=0).all()


def test_changing_boxes_leaves_the_original():
    original = Boxes.of([(1, 2, 3, 4), (5, 6, 7, 8)], "drone")
    assert list(original.changed(1, labels="bird").labels) == ["drone", "bird"]
    assert list(original.labels) == ["drone", "drone"]
    assert Boxes.join([original[:1], original.without(0)]) == original


def test_anchors_find_clusters_of_sizes():
    truth = np.array([(6, 6), (30, 12), (80, 90)])
    sizes = np.repeat(truth, 100, axis=0) * np.random.default_rng(0).uniform(0.9, 1.1, (300, 2))
    assert np.allclose(fit_anchors(sizes, 3), truth, rtol=0.03)
    assert fit_anchors(np.array([(8.0, 8.0)]), 9).tolist() == [[8, 8]] * 9
