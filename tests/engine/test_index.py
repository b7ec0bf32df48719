import os
import shutil
import time
from functools import partial

import pytest
from footage import sky, voc_xml, write_picture
from hypothesis import given
from hypothesis import strategies as st

from uavdetect import files, names
from uavdetect.assist.review import Listed
from uavdetect.boxes import Boxes
from uavdetect.cache import cache_folder
from uavdetect.errors import BadFile
from uavdetect.health.findings import find_problems
from uavdetect.health.inventory import Finding, take_inventory
from uavdetect.pictures import picture_size
from uavdetect.project import index, memo
from uavdetect.project.catalogue import Picture, list_pictures
from uavdetect.project.folder import Project
from uavdetect.project.index import Index
from uavdetect.project.labelling import read_labelling, read_proposals
from uavdetect.project.notes import NOTHING, write_notes
from uavdetect.project.sequences import NUMBERING, without_number
from uavdetect.threads import in_parts

SETTLING = 0.05  # seconds; the disks that tests run on keep finer times than FAT


@pytest.fixture
def project(tmp_path, monkeypatch):
    """One picture of each kind, left alone for long enough to be indexed."""
    monkeypatch.setattr(files, "SETTLING_SECONDS", SETTLING)
    monkeypatch.setattr(memo, "WORTH_SAVING", 1)
    monkeypatch.setattr(memo, "FILES_A_LINE", 3)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder, box = tmp_path / "project", ("drone", 10, 10, 20, 20)
    labels = {
        "plain.xml": voc_xml(box),
        "empty.xml": voc_xml(),
        "noted.xml": voc_xml(box, ("Möwe", 30, 5, 41.25, 20)),
        "repaired.xml": voc_xml(("bird", 20, 20, 10, 9999)).replace("<annotation", '<annotation verified="yes"'),
        "yolo.txt": "0 0.5 0.5 0.25 0.25\n",
        "classes.txt": "kite\n",
    }
    for name in ("plain", "empty", "noted", "repaired", "yolo", "unlabelled"):
        write_picture(folder / f"{name}.jpg")
    for name, text in labels.items():
        (folder / name).write_text(text, encoding="utf-8")
    followed = Boxes.of(box[1:], "drone", tracks=7, makers="follower")
    write_notes(folder / "Notes/noted.jpg.json", followed, Boxes.of([1, 1, 5, 5], "bird"))
    write_notes(folder / "Proposals/unlabelled.jpg.json", followed.changed(0, scores=0.4, makers="model"), NOTHING)
    time.sleep(2 * SETTLING)
    return Project(folder)


def everything(project, labelling, proposals):
    read = [(labelling(picture), proposals(picture)) for picture in list_pictures(project)]
    return [(*pair, (own := pair[0].annotation) and (own.stated_size, own.repairs)) for pair in read]


def indexed(project, anew=False):
    """`anew` is as in another process."""
    if anew:
        memo._last_used.cache_clear()
    with Index(project.root) as opened:
        return everything(project, opened.labelling, opened.proposals)


def on_disk(project):
    return everything(project, read_labelling, read_proposals)


def test_a_second_reading_opens_no_label_file_and_gives_the_same(project, monkeypatch):
    wanted = on_disk(project)
    assert indexed(project) == wanted and wanted[1][0].boxes.tracks.tolist() == [7, 0]
    for reader in ("read_annotation", "read_notes"):
        monkeypatch.setattr(index, reader, None)
    assert indexed(project) == indexed(project, anew=True) == wanted


@pytest.mark.parametrize("anew", [False, True])
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("plain.xml", "drone", "plane"),
        ("yolo.txt", "0.25", "0.35"),
        ("classes.txt", "kite", "gull"),
        ("Notes/noted.jpg.json", "7", "8"),
    ],
)
def test_an_edit_that_keeps_the_size_and_the_date_is_seen(project, name, old, new, anew):
    before, path = indexed(project), project.root / name
    dates = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert before != indexed(project, anew) == on_disk(project)


def test_a_picture_that_is_replaced_or_damaged_is_seen(project):
    before, looks = indexed(project), {}

    def problems():
        found = find_problems(list(take_inventory(project))[-1], looks)
        return {(each.kind, each.picture.name) for each in found if isinstance(each, Finding) and each.picture}

    assert ("duplicate", "plain.jpg") in problems() and len(looks) == 6
    write_picture(project.root / "plain.jpg", sky((32, 24), 0))
    assert before != indexed(project) == on_disk(project) and ("duplicate", "plain.jpg") not in problems()
    (project.root / "plain.jpg").write_text("no picture")
    assert ("unreadable", "plain.jpg") in problems()
    with pytest.raises(BadFile, match="is not a picture"):
        indexed(project, anew=True)


def test_a_file_that_was_just_written_is_not_kept(project, monkeypatch):
    monkeypatch.setattr(files, "SETTLING_SECONDS", 3600)
    assert indexed(project) == on_disk(project) and not any(cache_folder("labels").iterdir())


@pytest.mark.parametrize("damage", [lambda text: text[: len(text) // 2], lambda text: b"\0" * 99, lambda _: b"[1, 2]"])
def test_a_damaged_or_unwritable_cache_changes_nothing(project, damage):
    indexed(project)
    (saved,) = cache_folder("labels").iterdir()
    saved.write_bytes(damage(saved.read_bytes()))
    assert indexed(project, anew=True) == on_disk(project)
    shutil.rmtree(saved.parent)
    saved.parent.write_text("a file is in the way")
    assert indexed(project, anew=True) == on_disk(project)


@given(
    st.lists(st.tuples(st.integers(0, 4), st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 2)), max_size=3)))
)
def test_the_review_groups_follow_any_edits(edits):
    pictures = [Picture(f"{n}.jpg", f"/{n}.jpg", "", True, "") for n in range(5)]

    def listed(steps):
        made = Listed()
        for number, picture in enumerate(pictures):
            made.add(picture, f"clip{number // 3}")
        for number, rows in steps:
            labels, tracks = [row[0] for row in rows], [row[1] for row in rows]
            made.put(pictures[number], Boxes.of([[n, 0, 9, 9] for n in range(len(rows))], labels, tracks=tracks))
        return made.groups

    assert listed(edits) == listed(sorted(dict(edits).items()))


@given(st.lists(st.text("aA01_ ()٣.", max_size=6) | st.sampled_from(["a_12_jpg.rf.3f9", "a.rf.7"]), max_size=12))
def test_the_quick_ways_with_names_agree_with_the_plain_ones(texts):
    assert [without_number(text) for text in texts] == [NUMBERING.sub("", text) for text in texts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(names, "in_parts", partial(in_parts, size=3))
        assert names.in_natural_order(texts) == sorted(texts, key=names.natural_key)


def test_jpegs_that_begin_alike_keep_their_own_sizes(tmp_path):
    sizes = [(80, 60), (80, 60), (80, 61), (60, 80), (80, 60)]
    paths = [write_picture(tmp_path / f"{n}.jpg", sky(size, n)) for n, size in enumerate(sizes)]
    assert list(map(picture_size, paths)) == sizes
    paths[0].write_bytes(paths[0].read_bytes()[:100])
    with pytest.raises(BadFile, match="is damaged"):
        picture_size(paths[0])
