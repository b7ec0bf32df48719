"""Each reader that we wrote, on damaged copies of a good file. It may read one or refuse it, and nothing else.

UAVDETECT_FUZZ sets the number of copies.
"""

import os
import random
import re
import shutil
from contextlib import suppress

import pytest
from footage import flight

from uavdetect.errors import Refusal
from uavdetect.exchange.convert import convert
from uavdetect.health.findings import find_problems
from uavdetect.health.inventory import take_inventory
from uavdetect.labels.collection import read_video_labels
from uavdetect.models.info import STARTER, read_info
from uavdetect.project.catalogue import list_pictures
from uavdetect.project.extract import extract
from uavdetect.project.extract_settings import ExtractSettings
from uavdetect.project.folder import Project
from uavdetect.project.labelling import read_labelling
from uavdetect.video.reader import Video

COPIES = int(os.environ.get("UAVDETECT_FUZZ", 60))
ODD = [
    *(b"", b"0", b"-1", b"1e999", b"nan", b"1e300", b"9" * 30, b"0.5", b"null", b"true", b"[]", b"{}", b"[[]]", b'""'),
    *(b'"x"', b"\xff", b"\0", b"../..", b"<", b"&", b",", b"\n", b'"\\ud800"'),
]
TOKEN = re.compile(rb'"[^"]*"|[\w.]+|\[[^][]*\]|\{[^{}]*\}')
pytestmark = pytest.mark.timeout(200 + COPIES)


def damaged(content, rng, reach):
    for _ in range(rng.choice([1, 1, 2, 4])):
        tokens = [each.span() for each in TOKEN.finditer(content[:reach])] or [(0, 0)]
        (start, end), (other, other_end) = rng.choice(tokens), rng.choice(tokens)
        content = rng.choice(
            [
                *[content[:start] + rng.choice(ODD) + content[end:]] * 4,
                content[:start] + content[other:other_end] + content[end:],
                content[:start] + rng.randbytes(end - start) + content[end:],
                content[:start] + content[other:],
                content[:start],
            ]
        )
    return content


def fuzz(paths, read, reach=None):
    rng = random.Random(0)
    read()
    for _ in range(COPIES):
        good = (path := rng.choice(paths)).read_bytes()
        path.write_bytes(bad := damaged(good, rng, reach))
        try:
            with suppress(Refusal):
                read()
        except Exception as error:
            raise AssertionError(f"{path.name} holding {bad[:1500]!r}") from error
        path.write_bytes(good)


@pytest.fixture
def project(tmp_path):
    flight(tmp_path / "clip.mp4", frames=4)
    (tmp_path / "clip.csv").rename(tmp_path / "boxes.csv")
    (tmp_path / "clip.txt").write_text("1,1,20,20,10,10,1,1,1\n3,1,22,21,10,10,1,1,1\n")
    project = Project.create(tmp_path / "project")
    list(extract(project, [tmp_path / "clip.mp4"], ExtractSettings(every=2, labels=True, split="train")))
    return project


def text_files(folder):
    return sorted(path for path in folder.rglob("*.*") if path.is_file() and path.suffix != ".jpg")


@pytest.mark.parametrize("kind", ["voc", "yolo", "darknet", "coco", "createml", "csv", "mot", "cvat"])
def test_label_sets(kind, project, tmp_path):
    def read():
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        list(convert(tmp_path / "set", tmp_path / "out", "coco"))

    list(convert(project.root, tmp_path / "set", kind))
    fuzz(text_files(tmp_path / "set"), read)


def test_a_projects_own_files(project):
    def read():
        *_, inventory = take_inventory(opened := Project(project.root))
        list(find_problems(inventory))
        list(map(read_labelling, list_pictures(opened)))

    fuzz(text_files(project.root), read)


def test_frame_labels_videos_and_model_headers(project, tmp_path):
    def play():
        with Video(tmp_path / "clip.mp4") as video:
            [frame.pixels() for frame in video.frames()]

    fuzz([tmp_path / "boxes.csv"], lambda: read_video_labels(tmp_path / "boxes.csv"))
    fuzz([tmp_path / "clip.mp4"], play)
    fuzz([model := shutil.copy(STARTER, tmp_path / "model.safetensors")], lambda: read_info(model), reach=400)
