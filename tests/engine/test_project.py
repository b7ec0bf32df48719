import json

import numpy as np
import pytest
from footage import cli, numbered, snapshot, voc_xml, write_picture
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from uavdetect.boxes import Boxes
from uavdetect.errors import BadFile
from uavdetect.files import replacing
from uavdetect.labels.sheet import Annotation
from uavdetect.names import natural_key
from uavdetect.pictures import picture_size, read_picture
from uavdetect.project.catalogue import first_picture, list_pictures
from uavdetect.project.edits import ChangedMeanwhile, Edit, History, Step, save_edit
from uavdetect.project.folder import Project
from uavdetect.project.labelling import Labelling, read_annotation
from uavdetect.project.split_lists import read_splits

ONE_BOX = Annotation(Boxes.of([(1, 2, 9, 8)], "drone"))


def labels_by_name(project):
    return {p.name: list(found.boxes.labels) if (found := read_annotation(p)) else None for p in list_pictures(project)}


@pytest.mark.parametrize(
    ("pictures", "labels"),
    [(".", "."), ("JPEGImages", "Annotations"), ("images", "annotations"), ("day 1/上", "day 1/上")],
)
def test_a_labelimg_folder_opens_in_place_and_unchanged(tmp_path, pictures, labels):
    for name in ("f10.jpg", "f2.PNG", "._f2.jpg"):
        write_picture(tmp_path / pictures / name)
    (tmp_path / labels).mkdir(exist_ok=True)
    (tmp_path / labels / "f10.xml").write_text(voc_xml(("drone", 1, 1, 5, 5)))
    before = snapshot(tmp_path)
    found = labels_by_name(Project(tmp_path))
    assert [(name.rpartition("/")[2], boxes) for name, boxes in found.items()] == [
        ("f2.PNG", None),
        ("f10.jpg", ["drone"]),
    ]
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("with_label_folder", [False, True])
@given(st.lists(st.sampled_from(["a.jpg", "a.png", "x/a.jpg", "y/a.jpg", "y/a.png", "x/y/a.jpg"]), unique=True))
def test_namesakes_keep_their_own_labels_as_more_arrive(tmp_path_factory, with_label_folder, names):
    folder = tmp_path_factory.mktemp("namesakes")
    (folder / "pictures").mkdir()
    expected = {}
    for name in names:
        write_picture(folder / "pictures" / name)
        project = Project(folder / "pictures", folder / "saved" if with_label_folder else None)
        assert labels_by_name(project) == expected | {name: None}
        picture = next(picture for picture in list_pictures(project) if picture.name == name)
        assert first_picture(project) == list_pictures(project)[0]
        save_edit(Edit(picture, Labelling(), Labelling(Annotation(Boxes.of([(1, 2, 9, 8)], name)))))
        expected[name] = [name]
        assert labels_by_name(project) == expected


@given(st.lists(st.sampled_from(["add", "remove", "verify", "undo", "redo"]), max_size=25))
def test_undo_and_redo_walk_the_saved_states(tmp_path_factory, moves):
    folder = tmp_path_factory.mktemp("undo")
    write_picture(folder / "a.jpg")
    (picture,) = list_pictures(Project(folder))
    history, states, at = History(), [None], 0
    for move in moves:
        now = states[at] or Annotation()
        if move == "undo" and history.done:
            save_edit(*history.undo().edits)
            at -= 1
        elif move == "redo" and history.undone:
            save_edit(*history.redo().edits)
            at += 1
        elif move not in ("undo", "redo"):
            boxes = {"add": Boxes.join([now.boxes, ONE_BOX.boxes.scaled(1 + at / 7, 1)]), "remove": now.boxes[1:]}
            after = Annotation(boxes.get(move, now.boxes), now.verified ^ (move == "verify"))
            history.record(Step((edit := Edit(picture, Labelling(states[at]), Labelling(after)),)))
            save_edit(edit)
            states[at + 1 :], at = [after], at + 1
        saved = read_annotation(picture)
        assert (saved is None) == (states[at] is None)
        if saved:
            assert saved.verified == states[at].verified
            assert np.allclose(saved.boxes.xyxy, states[at].boxes.xyxy)


@pytest.mark.parametrize(("content", "error"), [("<annotation><obj", BadFile), (voc_xml(), ChangedMeanwhile)])
def test_a_save_never_overwrites_what_it_has_not_read(tmp_path, content, error):
    write_picture(tmp_path / "a.jpg")
    (picture,) = list_pictures(Project(tmp_path))
    picture.label_path.write_text(content)
    with pytest.raises(error, match=r"a\.xml"):
        save_edit(Edit(picture, Labelling(), Labelling(ONE_BOX)))
    assert picture.label_path.read_text() == content


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    (tmp_path / "a.xml").write_text("old")
    with pytest.raises(OSError, match=r"a\.xml"), replacing(tmp_path / "a.xml") as scratch:
        scratch.write_text("ha")
        raise OSError(28, "No space left on device")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.xml": "old"}


def test_class_ids_are_stable_between_two_programs(tmp_path):
    first, second = Project.create(tmp_path), Project(tmp_path)
    first.add_classes(["drone", "bird"])
    second.add_classes(["airplane", "drone"])
    assert Project(tmp_path).classes == ["drone", "bird", "airplane"]


@pytest.mark.parametrize(("text", "cause"), [(json.dumps({"format": 2}), "newer"), ("{", "damaged"), ("[]", "damaged")])
def test_unreadable_settings_are_refused(tmp_path, text, cause):
    (tmp_path / "uavdetect.json").write_text(text)
    with pytest.raises(BadFile, match=cause):
        Project.create(tmp_path)
    assert (tmp_path / "uavdetect.json").read_text() == text


@pytest.mark.parametrize("ending", [".jpg", ".png", ".tif", ".webp"])
def test_size_and_pixels_agree_on_exif_rotation(tmp_path, ending):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(numbered(5))).save(path := tmp_path / f"无人机{ending}", exif=exif)
    assert picture_size(path) == (160, 96)
    assert np.allclose(read_picture(path)[-8, 8], (220, 30, 30), atol=12)


def test_a_picture_cut_short_is_refused(tmp_path):
    path = write_picture(tmp_path / "a.jpg", np.random.default_rng(0).integers(0, 255, (99, 99, 3), np.uint8))
    path.write_bytes(path.read_bytes()[:4000])
    with pytest.raises(BadFile, match=r"a\.jpg is damaged"):
        read_picture(path)


def test_importing_yolo_joins_classes_and_carries_on_past_a_bad_file(tmp_path):
    source, project = tmp_path / "export", Project.create(tmp_path / "project")
    project.add_classes(["drone"])
    for split, name, row in (("train", "a", "0 .3 .25 .1 .1"), ("valid", "a", ""), ("valid", "b", "7 .5 .5 .1 .1")):
        write_picture(source / split / "images" / f"{name}.jpg", numbered(len(row), (80, 60)))
        (source / split / "labels").mkdir(exist_ok=True)
        (source / split / "labels" / f"{name}.txt").write_text(row)
    (source / "data.yaml").write_text("names: [Drone, Bird]")
    for _ in range(2):
        result = cli("import-yolo", project.root, source, "--split", "train")
        assert result.returncode == 1 and "b.txt" in result.stderr
        assert sorted(labels_by_name(Project(project.root)).values()) == [[], ["drone"]]
    assert list(read_splits(project).values()) == ["train", "train"]


@given(
    st.lists(st.from_regex(r"([ab]{1,2}[0-9]{0,2}/)?[aB_]{0,2}[0-9]{1,3}\.jpg", fullmatch=True), min_size=1, max_size=8)
)
def test_the_first_picture_is_that_of_the_whole_list(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("first")
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    assert natural_key(first_picture(Project(folder)).name) == natural_key(list_pictures(Project(folder))[0].name)


def test_a_thermal_still_uses_the_whole_range(tmp_path):
    counts = np.full((40, 60), 7900, np.uint16)
    counts[10:13, 20:23] = 7990
    Image.fromarray(counts).save(tmp_path / "a.tif")
    pixels = read_picture(tmp_path / "a.tif")
    assert pixels.dtype == np.uint8 and pixels[11, 21].tolist() == [255] * 3 and pixels[0, 0].tolist() == [0] * 3
