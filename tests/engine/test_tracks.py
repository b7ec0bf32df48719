import numpy as np
import pytest
from footage import cli, flight, snapshot, voc_xml
from hypothesis import given
from hypothesis import strategies as st

from uavdetect.assist.tracks import Carried, Tracks, follow_track
from uavdetect.boxes import Boxes, iou
from uavdetect.dataset.samples import read_samples
from uavdetect.errors import Refusal
from uavdetect.labels.sheet import Annotation
from uavdetect.project.catalogue import list_pictures
from uavdetect.project.clips import Clips
from uavdetect.project.edits import Edit, Step, save_edit
from uavdetect.project.extract import extract
from uavdetect.project.extract_settings import ExtractSettings
from uavdetect.project.folder import Project
from uavdetect.project.labelling import Labelling, read_labelling, read_proposals
from uavdetect.project.notes import NOTHING, write_notes
from uavdetect.project.sequences import sequences

SCALE = np.array([192, 128] * 2)


def clip_in(folder, **settings):
    truth = flight(folder / "pass.mp4")
    project = Project.create(folder / "project")
    list(extract(project, [folder / "pass.mp4"], ExtractSettings(every=5, **settings)))
    (sequence,) = sequences(Clips(project), list_pictures(project))
    return project, sequence, truth


def apply(edits):
    step = Step(tuple(edits))
    for edit in step.edits:
        save_edit(edit, durable=False)
    return step


def put(picture, boxes, verified=False):
    apply([Edit(picture, read_labelling(picture), Labelling(Annotation(boxes, verified)))])


def tracks(sequence):
    return Tracks(sequence, read_labelling)


def carried(track, x=20, label="drone"):
    return Carried(track, label, range(30), {n: np.array([x + n, 20, x + n + 10, 30]) / SCALE for n in range(0, 30, 5)})


def state(sequence):
    return {number: read_labelling(picture) for number, picture in sequence.pictures.items()}


@pytest.mark.parametrize("video_is_there", [True, False])
def test_one_box_labels_the_resized_frames_of_a_clip(tmp_path, video_is_there):
    _, sequence, truth = clip_in(tmp_path, size="384x256")
    if not video_is_there:
        flight(tmp_path / "pass.mp4", seed=7)  # another clip under the same name
    put(sequence.pictures[10], Boxes.of(np.array(truth[10]) * 2, "drone", tracks=1))
    *_, (result, _) = follow_track(sequence, tracks(sequence).keyframes(1), 10, 1, "drone")
    apply(tracks(sequence).carry(result))
    for number, labelling in state(sequence).items():
        assert iou(labelling.boxes.xyxy, np.array([truth[number]]) * 2) > 0.7
        assert labelling.boxes.makers.tolist() == ["person" if number == 10 else "follower"]


def test_following_respects_what_a_person_did(tmp_path):
    _, sequence, _ = clip_in(tmp_path)
    pictures, bird = sequence.pictures, Boxes.of((100, 100, 110, 110), "bird")
    put(pictures[0], NOTHING)
    put(pictures[5], bird, verified=True)
    put(pictures[10], Boxes.of((31, 21, 39, 29), "drone"))
    put(pictures[15], bird)
    apply([Edit(pictures[20], Labelling(), Labelling().dismissing(Boxes.of((1, 1, 5, 5), "drone", tracks=1)))])
    pictures[25].label_path.write_text("<annotation>")
    apply(tracks(sequence).carry(carried(1)))
    now = {number: read_labelling(pictures[number]) for number in range(0, 25, 5)}
    assert now[0].boxes == NOTHING and now[5].boxes == bird and now[20].annotation is None
    assert now[10].boxes == Boxes.of((31, 21, 39, 29), "drone", tracks=1)
    assert now[15].boxes.labels.tolist() == ["bird", "drone"] and pictures[25].label_path.read_text() == "<annotation>"


def test_a_deleted_track_leaves_its_pictures_unlabelled_not_empty(tmp_path):
    project, sequence, _ = clip_in(tmp_path)
    before = snapshot(project.root)
    apply(tracks(sequence).carry(carried(1)))
    apply(tracks(sequence).delete(1))
    assert snapshot(project.root) == before


def test_split_rename_and_join(tmp_path):
    _, sequence, _ = clip_in(tmp_path)
    apply(tracks(sequence).carry(carried(1)))
    apply(tracks(sequence).split(1, 15))
    apply(tracks(sequence).rename(2, "bird"))
    apply(tracks(sequence).carry(carried(3, x=100)))
    assert tracks(sequence).spans() == {1: ("drone", 0, 10), 2: ("bird", 15, 25), 3: ("drone", 0, 25)}
    with pytest.raises(Refusal, match="two targets"):
        tracks(sequence).join(1, 3)
    apply(tracks(sequence).join(1, 2))
    assert tracks(sequence).spans() == {1: ("drone", 0, 25), 3: ("drone", 0, 25)}


def test_an_edit_in_labelimg_wins_and_keeps_the_track(tmp_path):
    _, sequence, _ = clip_in(tmp_path)
    apply(tracks(sequence).carry(carried(1)))
    sequence.pictures[0].label_path.write_text(voc_xml(("kite", 90, 90, 99, 99), ("drone", 22, 20, 32, 30)))
    boxes = read_labelling(sequence.pictures[0]).boxes
    assert boxes.tracks.tolist() == [0, 1] and boxes.makers.tolist() == ["person", "person"]


@pytest.fixture(scope="module")
def shared_clip(tmp_path_factory):
    return clip_in(tmp_path_factory.mktemp("tracks"))[1]


moves = st.tuples(st.sampled_from(["carry", "split", "rename", "join", "delete"]), st.integers(1, 3), st.integers(1, 3))


@given(st.lists(moves, max_size=5))
def test_every_track_edit_is_one_step_that_undoes_exactly(shared_clip, moves):
    states, steps = [], []
    for move, first, second in moves:
        now = tracks(shared_clip)
        if move != "carry" and not (
            first in now.spans() and second in now.spans() and (move != "join" or first != second)
        ):
            continue
        arguments = {"carry": [carried(first, 40 * second)], "split": [first, 5 * second], "rename": [first, "bird"]}
        before = state(shared_clip)
        try:
            steps.append(apply(getattr(now, move)(*arguments.get(move, [first, second][: 1 + (move == "join")]))))
        except Refusal:
            continue
        states.append(before)
    for step, before in zip(reversed(steps), reversed(states), strict=True):
        apply(step.reversed().edits)
        assert state(shared_clip) == before


def test_proposals_are_not_labels_until_accepted_and_a_rejected_one_stays_away(tmp_path):
    project, sequence, _ = clip_in(tmp_path)
    proposals = Boxes.of([(10, 10, 30, 30), (60, 60, 80, 80)], ["drone", "bird"], 0.7, [1, 2], makers="model")
    for picture in sequence.pictures.values():
        write_notes(picture.proposals_path, proposals, NOTHING)
    assert read_samples(project, print) == []
    put(sequence.pictures[0], Boxes.of((18, 18, 22, 22), "kite"))
    apply(tracks(sequence).accept(1))
    apply(tracks(sequence).reject(2))
    assert [sample.boxes.labels.tolist() for sample in read_samples(project, print)] == [["kite"]] + [["drone"]] * 5
    assert not any(len(read_labelling(each).open_among(read_proposals(each))) for each in sequence.pictures.values())


def test_the_starter_proposes_and_picks_the_frames_to_extract(tmp_path):
    truth = flight(tmp_path / "late.mp4", size=(640, 512), appears=15)
    assert cli("extract", tmp_path / "project", tmp_path / "late.mp4", "--where", "seen").returncode == 0
    pictures = list_pictures(Project(tmp_path / "project"))
    assert [picture.key for picture in pictures] == ["late_000015", "late_000020", "late_000025"]
    put(pictures[0], drawn := Boxes.of(truth[15], "kite"))
    for video_is_there in (True, False):
        pictures[2].proposals_path.unlink()
        if not video_is_there:
            (tmp_path / "late.mp4").unlink()
        assert cli("propose", tmp_path / "project").stdout == "3 boxes proposed in 3 pictures\n"
        assert iou(read_proposals(pictures[2]).xyxy, np.array([truth[25]])) > 0.1
        assert len({read_proposals(picture).tracks[0] for picture in pictures}) == 1
    assert read_labelling(pictures[0]).boxes == drawn and not pictures[1].label_path.exists()
