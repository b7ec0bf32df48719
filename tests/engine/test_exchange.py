import json
import unicodedata

import numpy as np
import pytest
from footage import cli, flight, numbered, sky, snapshot, voc_xml, write_picture
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools.coco import COCO

from uavdetect.boxes import Boxes
from uavdetect.errors import BadFile
from uavdetect.exchange.convert import convert
from uavdetect.exchange.importing import Imported, import_labels
from uavdetect.exchange.source import Source
from uavdetect.labels.collection import read_video_labels
from uavdetect.labels.sheet import Sheet
from uavdetect.progress import Problem, Repaired
from uavdetect.project.catalogue import list_pictures
from uavdetect.project.edits import Edit, save_edit
from uavdetect.project.extract import extract
from uavdetect.project.extract_settings import ExtractSettings
from uavdetect.project.folder import Project
from uavdetect.project.labelling import read_labelling

DRONE = [("drone", 20, 10, 28, 16)]
PICTURE_FORMATS = ["voc", "yolo", "darknet", "coco", "createml", "csv"]


def rows(boxes):
    return [(label, *xyxy) for label, xyxy in zip(boxes.labels, boxes.xyxy.tolist(), strict=True)]


def read(path, **options):
    events = list(Source(path, **options).read())
    assert not [event for event in events if isinstance(event, Problem)]
    return {event.name: rows(event.boxes) for event in events if isinstance(event, Sheet) and event.annotation}


def run(work):
    events = list(work)
    assert not [event for event in events if isinstance(event, Problem)]
    return events


def folder_with(folder, files):
    for name, content in files.items():
        if content is None:
            write_picture(folder / name)
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def coco(file_name="a.jpg", **item):
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": file_name, "width": 80, "height": 60}],
            "categories": [{"id": 0, "name": "flying"}, {"id": 3, "name": "drone"}],
            "annotations": [{"image_id": 7, "category_id": 3, "bbox": [20, 10, 8, 6]} | item],
        }
    )


corner = st.integers(0, 150).map(lambda quarters: quarters / 4)
side = st.integers(1, 80).map(lambda quarters: quarters / 4)
names = st.sampled_from(["drone", "无人机", 'a, "b"', "no", "=1+1", "007"])


@settings(max_examples=25)
@given(st.lists(st.tuples(names, corner, corner, side, side), max_size=4), st.permutations(PICTURE_FORMATS))
def test_any_chain_of_formats_leaves_boxes_where_they_were(tmp_path_factory, boxes, formats):
    top = tmp_path_factory.mktemp("chain")
    objects = [(name, x, y, x + width, y + height) for name, x, y, width, height in boxes]
    files = {"x/鸟 1.jpg": None, "x/鸟 1.xml": voc_xml(*objects), "y/鸟 1.jpg": None, "y/鸟 1.xml": voc_xml(*DRONE)}
    source = folder_with(top / "来源", files | {"unseen.jpg": None})
    for to in formats:
        run(convert(source, source := top / to, to))
        assert {name[-len("x/鸟 1.jpg") :]: found for name, found in read(source).items()} == {
            "x/鸟 1.jpg": objects,
            "y/鸟 1.jpg": DRONE,
        }


APPLE = [
    {
        "imagefilename": "a.jpg",
        "annotation": [{"label": "drone", "coordinates": {"x": 24, "y": 13, "width": 8, "height": 6}}],
    }
]
CVAT_PICTURES = '<annotations><image name="a.jpg" width="80" height="60"><box label="drone" xtl="20" ytl="10" xbr="28" ybr="16"/></image></annotations>'  # fmt: skip  # noqa: E501


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("train/a.jpg", {"train/_annotations.coco.json": coco(), "valid/a.jpg": None}),
        ("val2017/a.jpg", {"annotations/instances_val2017.json": coco(), "train2017/a.jpg": None}),
        ("day/a.jpg", {"c.json": coco("C:\\Users\\me\\day\\A.JPG").encode("utf-16"), "night/a.jpg": None}),
        ("a.jpg", {"c.json": b"\xef\xbb\xbf" + coco(bbox=["20", "10", "8", "6"], image_id="7").encode()}),
        ("a.jpg", {"c.json": coco(bbox=[], segmentation=[[20, 10, 28, 12, 22, 16]]), "settings.json": "{}"}),
        (unicodedata.normalize("NFD", "drönare.jpg"), {"c.json": coco("drönare.jpg")}),
        ("a.jpg", {"a.json": json.dumps(APPLE)}),
        ("a.jpg", {"l.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\r\na.jpg,80,60,drone,20,10,28,16\r\n"}),
        ("a b.jpg", {"l.csv": '"image","xmin","ymin","xmax","ymax","label"\n"a%20b.jpg",20,10,28,16,"drone"'}),
        ("a.jpg", {"l.csv": "\ufeffDay 1\n\nImage;Label;xmin;ymin;xmax;ymax\na.jpg; drone ;20,0;10;28;16\n;;;;;\n"}),
        ("images/a.jpg", {"annotations.xml": CVAT_PICTURES}),
        ("valid/images/a.jpg", {"data.yaml": "names: [bird, drone]", "valid/labels/a.txt": "1 .3 .2166667 .1 .1"}),
        ("images/val/a.jpg", {"data.yaml": "names:\n  0: drone", "labels/val/a.txt": "0 .3 .2166667 .1 .1 0.9\r\n"}),
        ("obj/a.JPG", {"obj.names": "drone\r\n", "obj/a.TXT": "0\t0,3\t0,2166667\t0,1\t0,1"}),
        ("JPEGImages/a.jpg", {"Annotations/a.XML": voc_xml(("drone", 28, 16, 20, 10), ("drone", 90, 9, 99, 19))}),
        (
            "a.jpg",
            {"a.xml": voc_xml(("drone", 40, 20, 56, 32), extra="<size><width>160</width><height>120</height></size>")},
        ),
    ],
)
def test_label_sets_as_other_programs_write_them(tmp_path, name, files):
    assert read(folder_with(tmp_path, files | {name: None})) == {name: DRONE}


@pytest.mark.parametrize(
    ("files", "culprit"),
    [
        ({"c.json": coco()[:-9]}, "c.json is not well-formed"),
        ({"c.json": coco(category_id=9)}, "no category 9"),
        ({"c.json": coco(bbox=[1, 2, "wide", 4])}, "annotation 1: 'wide' is not a number"),
        ({"c.json": coco(), "d.json": coco()}, "d.json labels a.jpg a second time"),
        ({"c.json": coco("b.jpg"), "x/b.jpg": None, "y/b.jpg": None}, "could be"),
        ({"c.json": json.dumps([{"image": "a.jpg", "annotations": [{"label": "drone"}]}])}, "'coordinates' is missing"),
        ({"l.csv": "image,label,xmin,ymin,xmax,ymax\na.jpg,é,1,2,3,4".encode("latin-1")}, "l.csv is not UTF-8"),
        ({"a.txt": "0 .5 .5 .1 .1"}, "no class list"),
        ({"gt.txt": "0,1,5,5,9,9"}, "count from 1"),
        ({"gt.txt": "1,1,5,5,9,9,1,1,1\n1,2,5,5,9,9,1,2,1"}, "labels.txt"),
        ({"c.json": coco().replace('"drone"', "null")}, "None is not a name"),
        ({}, "holds no labels"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, files, culprit):
    try:
        said = " ".join(
            e.message for e in Source(folder_with(tmp_path, files | {"a.jpg": None})).read() if isinstance(e, Problem)
        )
    except BadFile as error:
        said = str(error)
    assert culprit in said


def test_the_command_lists_repairs_names_every_bad_file_and_keeps_the_rest(tmp_path):
    files = {
        "a.xml": voc_xml(("drone", -5, 10, 99, 16)),
        "b.xml": "<annotation>",
        "c.xml": voc_xml(("drone", "?", 1, 2, 3)),
    }
    source = folder_with(tmp_path / "in", files | {"d.xml": voc_xml()} | {f"{name}.jpg": None for name in "abcd"})
    before = snapshot(source)
    result = cli("convert", source, tmp_path / "out.csv", "--to", "csv")
    assert result.returncode == 1 and all(
        text in result.stderr for text in ("b.xml", "c.xml", "a.xml: a box that ran past")
    )
    assert (tmp_path / "out.csv").read_text() == "image,label,xmin,ymin,xmax,ymax\na.jpg,drone,0,10,80,16\nd.jpg,,,,,\n"
    assert "not an empty folder" in cli("convert", source, source, "--to", "voc").stderr and snapshot(source) == before


def test_a_name_in_a_label_file_cannot_lead_out_of_the_destination(tmp_path):
    source = folder_with(tmp_path / "in", {"c.json": coco("../../../away.jpg")})
    run(convert(source, tmp_path / "out", "voc"))
    assert sorted(snapshot(tmp_path)) == ["in/c.json", "out/Annotations/away.xml", "out/classes.txt"]


def test_coco_opens_in_pycocotools_and_ids_follow_the_project(tmp_path):
    source = folder_with(tmp_path / "in", {"a.jpg": None, "a.xml": voc_xml(*DRONE), "classes.txt": "bird\ndrone\n"})
    run(convert(source, tmp_path / "c.json", "coco"))
    judge = COCO(tmp_path / "c.json")
    assert [(item["bbox"], item["category_id"]) for item in judge.anns.values()] == [([20, 10, 8, 6], 2)]
    run(convert(source, tmp_path / "y", "yolo"))
    assert (tmp_path / "y/labels/a.txt").read_text() == "1 0.30000000 0.21666667 0.10000000 0.10000000\n"


@pytest.mark.parametrize(("corners", "numbers"), [("devkit", (21, 11, 28, 16)), ("supervision", (21, 11, 29, 17))])
def test_the_other_ways_to_count_pixels(tmp_path, corners, numbers):
    source = folder_with(tmp_path / "in", {"a.jpg": None, "a.xml": voc_xml(*DRONE)})
    run(convert(source, tmp_path / "out", "voc", to_corners=corners))
    assert read(tmp_path / "out") == {"JPEGImages/a.jpg": [("drone", *numbers)]}
    assert read(tmp_path / "out", corners=corners) == {"JPEGImages/a.jpg": DRONE}


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_on_the_stored_picture_turn_upright_with_it(tmp_path, orientation):
    stored, exif = sky((80, 60), 0), Image.Exif()
    stored[10:16, 20:28], exif[0x0112] = 0, orientation
    Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    (tmp_path / "a.xml").write_text(voc_xml(*DRONE, extra="<size><width>80</width><height>60</height></size>"))
    from uavdetect.pictures import read_picture

    ys, xs = np.nonzero(read_picture(tmp_path / "a.png", "gray") == 0)
    assert read(tmp_path) == {"a.png": [("drone", xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)]}


CVAT_VIDEO = """<annotations><track id="4" label="drone">
<box frame="0" outside="0" keyframe="1" xtl="10" ytl="10" xbr="20" ybr="20"/>
<box frame="10" outside="0" keyframe="1" xtl="30" ytl="10" xbr="40" ybr="20"/>
<box frame="11" outside="1" keyframe="1" xtl="30" ytl="10" xbr="40" ybr="20"/>
</track></annotations>"""


def test_video_labels_come_in_with_their_tracks_and_go_out_at_the_videos_size(tmp_path):
    flight(tmp_path / "pass.mp4")
    (tmp_path / "pass.csv").unlink()
    (tmp_path / "pass.xml").write_text(CVAT_VIDEO)
    project = Project.create(tmp_path / "project")
    run(extract(project, [tmp_path / "pass.mp4"], ExtractSettings(labels=True, size="96x64")))
    found = [read_labelling(picture) for picture in list_pictures(project)]
    assert found[1].boxes == Boxes.of((10, 5, 15, 10), "drone", tracks=5, makers="follower") and found[3].is_closed
    run(convert(project.root, tmp_path / "mot", "mot"))
    text = (tmp_path / "mot/pass/gt/gt.txt").read_text()
    assert text == "1,5,10,10,10,10,1,1,1\n6,5,20,10,10,10,1,1,1\n11,5,30,10,10,10,1,1,1\n"
    run(convert(project.root, tmp_path / "back.xml", "cvat"))
    back, original = (read_video_labels(tmp_path / name) for name in ("back.xml", "pass.xml"))
    assert {n: rows(each.boxes) for n, each in back.items()} == {n: rows(each.boxes) for n, each in original.items()}


@pytest.mark.parametrize(
    "row",
    [
        "1,1,20.5,10,8,6,",
        "1;1;20,5;10;8;6",
        '"1","1","20.5","10","8","6"',
        "1\t1\t20,5\t10\t8\t6",
        "1 1 20.5 10 8 6",
        "1,\t1,\t20.5,\t10,\t8,\t6",
    ],
)
def test_mot_as_spreadsheets_save_it(tmp_path, row):
    (tmp_path / "a.txt").write_text(row)
    assert read_video_labels(tmp_path / "a.txt")[0].boxes == Boxes.of((20.5, 10, 28.5, 16), "drone", tracks=1)


def test_mot_survives_cvat_with_its_gaps_and_finds_its_pictures(tmp_path):
    text = "1,1,20,10,8,6,1,2,1\n1,2,5,5,2.5,2,1,1,1\n2,1,21,10,8,6,1,2,1\n5,1,24,10,8,6,1,2,1\n"
    source = folder_with(tmp_path / "seq", {"gt/gt.txt": text, "gt/labels.txt": "bird\ndrone\n"})
    run(convert(source, tmp_path / "a.xml", "cvat"))
    run(convert(tmp_path / "a.xml", tmp_path / "back/a.txt", "mot"))
    assert (tmp_path / "back/a.txt").read_text() == text
    folder_with(source, {f"img1/{number:06d}.jpg": None for number in range(1, 5)})
    assert "frame 4, but" in next(e.message for e in Source(source).read() if isinstance(e, Problem))
    folder_with(source, {"img1/000005.jpg": None})
    assert [len(found) for found in read(source).values()] == [2, 1, 0, 0, 1]


def test_importing_labels_what_is_unlabelled_and_replaces_nothing(tmp_path):
    project = Project.create(folder_with(tmp_path / "project", {"a.jpg": None, "b.jpg": None, "b.xml": voc_xml()}))
    table = "image,label,xmin,ymin,xmax,ymax\n" + "".join(f"{name}.jpg,drone,28,16,20,10\n" for name in "abcd")
    source = folder_with(tmp_path / "in", {"l.csv": table})
    write_picture(source / "c.jpg", numbered(1))
    events = list(import_labels(project, source))
    assert events[-1] == Imported(2, 2) and "d.jpg, which could not be found" in events[-2].message
    assert sum(isinstance(event, Repaired) for event in events) == 4
    assert read(project.root) == {"a.jpg": DRONE, "b.jpg": [], "JPEGImages/c.jpg": DRONE}


def test_a_yolo_folder_opens_in_place_and_an_edit_goes_to_xml(tmp_path):
    files = {
        "data.yaml": "names: [kite, drone]",
        "valid/images/a.jpg": None,
        "valid/labels/a.txt": "1 .3 .2166667 .1 .1",
    }
    (picture,) = list_pictures(Project(folder_with(tmp_path, files)))
    before = read_labelling(picture)
    assert rows(before.boxes) == DRONE and Project(tmp_path).classes == ["kite", "drone"]
    save_edit(Edit(picture, before, before.with_boxes(before.boxes.changed(0, labels="bird"))))
    assert read(tmp_path) == {"valid/images/a.jpg": [("bird", 20, 10, 28, 16)]}
    assert (tmp_path / "valid/labels/a.txt").read_text() == files["valid/labels/a.txt"]
