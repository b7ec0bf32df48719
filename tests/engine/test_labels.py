import re
from pathlib import Path

import numpy as np
import pytest
from footage import voc_xml
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from uavdetect.boxes import Boxes
from uavdetect.errors import BadFile
from uavdetect.labels.collection import read_video_labels
from uavdetect.labels.sheet import Annotation
from uavdetect.labels.voc import format_voc, read_voc
from uavdetect.labels.yolo import read_names, read_yolo

DRONE = voc_xml(("drone", 20, 10, 28, 16))
corner = st.integers(0, 4000).map(lambda quarters: quarters / 4)
names = st.sampled_from(["drone", "无人机", "<b>&'\"", "fixed wing", "1"])
rows = st.lists(st.tuples(corner, corner, corner, corner, names, st.booleans()), max_size=6)


@given(rows, st.booleans())
def test_voc_round_trips_leave_boxes_where_they_were(tmp_path_factory, rows, verified):
    path = tmp_path_factory.getbasetemp() / "round-trip.xml"
    xyxy = [(x, y, x + width, y + height) for x, y, width, height, _, _ in rows]
    annotation = Annotation(Boxes.of(xyxy, [row[4] for row in rows], difficult=[row[5] for row in rows]), verified)
    path.write_bytes(first := format_voc(annotation, Path("pictures/a.jpg"), (2000, 2000)))
    assert read_voc(path) == annotation
    assert format_voc(read_voc(path), Path("pictures/a.jpg"), (2000, 2000)) == first


def test_voc_is_written_as_labelimg_writes_it():
    xml = format_voc(Annotation(Boxes.of([(100, 0, 108, 9)], "drone"), True), Path("day/a.jpg"), (640, 512))
    assert xml.startswith(b'<annotation verified="yes">\n\t<folder>day</folder>\n\t<filename>a.jpg</filename>\n')
    root = etree.fromstring(xml)
    assert [child.tag for child in root] == ["folder", "filename", "path", "source", "size", "segmented", "object"]
    assert [child.tag for child in root.find("object")] == ["name", "pose", "truncated", "difficult", "bndbox"]
    assert [child.text for child in root.find("object/bndbox")] == ["100", "0", "108", "9"]
    assert root.findtext("object/truncated") == "1"


def test_saving_keeps_unknown_tags_with_their_boxes(tmp_path):
    xml = voc_xml(("drone", 1, 1, 5, 5), ("bird", 9, 9, 20, 20), extra="<weather>fog</weather>")
    (tmp_path / "a.xml").write_text(xml.replace("<name>bird</name>", "<name>bird</name><species>gull</species>"))
    read = read_voc(tmp_path / "a.xml")
    edited = Annotation(read.boxes.without(0).changed(0, xyxy=(10, 9, 21, 20)), markup=read.markup)
    root = etree.fromstring(format_voc(edited, Path("a.jpg"), (80, 60)))
    assert root.findtext("weather") == "fog"
    assert [(o.findtext("species"), o.findtext("bndbox/xmin")) for o in root.findall("object")] == [("gull", "10")]


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + DRONE.replace("><", ">\r\n<").replace("drone", " drone ").encode(),
        f'\n<?xml version="1.0"?>{DRONE}'.encode(),
        f'<?xml version="1.0" encoding="UTF-16"?>{DRONE}'.encode("utf-16"),
        voc_xml(("drone", 28, 16, "20,0", "1e1")).encode(),
        DRONE.replace("<bndbox>", "<difficult/><part><bndbox><xmin>1</xmin></bndbox></part><bndbox>").encode(),
        re.sub(
            "<bndbox>.*</bndbox>",
            "<polygon><x1>20</x1><y1>10</y1><x2>28</x2><y2>12</y2><x3>22</x3><y3>16</y3></polygon>",
            DRONE,
        ).encode(),
        DRONE.replace("<annotation>", '<annotation xmlns="urn:example:voc">').encode(),
    ],
)
def test_voc_as_other_tools_save_it(tmp_path, content):
    (tmp_path / "a.xml").write_bytes(content)
    assert read_voc(tmp_path / "a.xml").mended((80, 60)).boxes == Boxes.of([(20, 10, 28, 16)], "drone")


@pytest.mark.parametrize(
    "content",
    [
        "",
        DRONE[:-30],
        DRONE.replace("28", "nan"),
        DRONE.replace("<xmin>20</xmin>", ""),
        DRONE.replace("drone", ""),
        "<annotations><image/></annotations>",
        '<!DOCTYPE a [<!ENTITY x "drone">]>' + DRONE.replace("drone", "&x;"),
    ],
)
def test_damaged_voc_is_refused_by_name(tmp_path, content):
    (tmp_path / "a.xml").write_text(content)
    with pytest.raises(BadFile, match=r"a\.xml"):
        read_voc(tmp_path / "a.xml")


@pytest.mark.parametrize(
    "text",
    [
        "frame,label,xmin,ymin,xmax,ymax\n3,drone,1.5,2,8,9\n",
        "\ufeffPass one\r\n\r\nFrame;Label;X min;Y min;X max;Y max\r\n3;drone;1,5;2;8;9\r\n;;;;;\r\n",
        'label\tnote\tframe\txmax\tymax\txmin\tymin\n" drone "\t\t3.0\t8\t9\t1.5\t2\n\t\t4\t\t\t\t\n',
    ],
)
def test_frame_csv_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    labels = read_video_labels(tmp_path / "a.csv")
    assert {number: each.mended(None).boxes for number, each in labels.items() if len(each.boxes)} == {
        3: Boxes.of([(1.5, 2, 8, 9)], "drone")
    }


@pytest.mark.parametrize("row", ["3,drone,x,2,8,9", "-1,drone,1,2,8,9", "3,drone,1", "3,drone,1,5,2,5,8,5,9,5"])
def test_a_bad_csv_row_is_named(tmp_path, row):
    (tmp_path / "a.csv").write_text(f"frame,label,xmin,ymin,xmax,ymax\n{row}\n")
    with pytest.raises(BadFile, match=r"a\.csv cannot be read at line 2"):
        read_video_labels(tmp_path / "a.csv")


def test_yolo_boxes_and_polygons(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbf1 0.3 0.25 0.1 0.1\r\n\r\n0  0.25 0.2 0.35 0.25 0.3 0.3\r\n")
    boxes = read_yolo(tmp_path / "a.txt", {0: "drone", 1: "bird"}, (80, 60))
    assert list(boxes.labels) == ["bird", "drone"]
    assert np.allclose(boxes.xyxy, [(20, 12, 28, 18)] * 2)


@pytest.mark.parametrize("row", ["2 .5 .5 .1 .1", "0.5 .5 .5 .1 .1", "0 .5 .5", "0 40 30 8 6", "drone .5 .5 .1 .1"])
def test_a_bad_yolo_row_is_named(tmp_path, row):
    (tmp_path / "a.txt").write_text(row)
    with pytest.raises(BadFile, match=r"a\.txt cannot be read at line 1"):
        read_yolo(tmp_path / "a.txt", {0: "drone"}, (80, 60))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.yaml", "names: ['drone', no]"),
        ("data.yaml", "names:\n  1: no\n  0: drone"),
        ("obj.names", "drone\nno\n\n"),
    ],
)
def test_yolo_class_lists(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_names(tmp_path / name) == {0: "drone", 1: "no"}
