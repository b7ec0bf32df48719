"""Files past a stated limit are refused by name, by a process that has little memory and little processor time."""

import json
import os
import resource
import struct
import subprocess
import zlib

import pytest
from footage import command, voc_xml, write_picture
from safetensors.numpy import load_file, save_file

from uavdetect.models.info import METADATA_KEY, STARTER, read_info

MEMORY, SECONDS = 1 << 30, 20
DEEP = 100_000


def refusal(*arguments):
    def confine():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))

    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}  # each reserves memory
    result = subprocess.run(command(*arguments), capture_output=True, text=True, preexec_fn=confine, env=one_thread)
    assert result.returncode == 1 and "Traceback" not in result.stderr, result.stderr
    return result.stdout + result.stderr


def sparse(path, megabytes):
    with path.open("wb") as file:
        file.truncate(megabytes << 20)
    return path


def test_pictures_and_label_files(tmp_path):
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10 if n else "x"}">' for n in range(12))
    labels = {
        "deep": "<annotation>" + "<a>" * DEEP + "</a>" * DEEP + "</annotation>",
        "swelling": f"<!DOCTYPE annotation [{entities}]><annotation>&e11;</annotation>",
        "wordy": voc_xml(("x" * 201, 1, 1, 5, 5)),
        "huge": voc_xml(("drone", 1, 1, 5, 5)),
    }
    for name, text in labels.items():
        write_picture(tmp_path / f"{name}.png")
        (tmp_path / f"{name}.xml").write_text(text)
    png = bytearray((tmp_path / "huge.png").read_bytes())
    png[16:24] = struct.pack("!II", 60_000, 60_000)
    png[29:33] = struct.pack("!I", zlib.crc32(png[12:29]))
    (tmp_path / "huge.png").write_bytes(png)
    write_picture(tmp_path / "long.png")
    sparse(tmp_path / "long.xml", 4000)
    said = refusal("check", tmp_path)
    assert "deep.xml is not well-formed" in said and "swelling.xml" in said and "longer than 200" in said
    assert "huge.png is larger than the limit of 150 megapixels" in said
    assert "long.xml is larger than the limit of 16 MB" in said


@pytest.mark.parametrize(
    "name, text, cause",
    [
        ("deep.json", "[" * DEEP, "not well-formed JSON"),
        ("long.json", None, "limit of 256 MB"),
        ("long.csv", None, "limit of 256 MB"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_label_sets(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text) if text else sparse(tmp_path / name, 4000)
    said = refusal("convert", tmp_path / name, tmp_path / "out.csv", "--to", "csv")
    assert name in said and cause in said


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"input_size": 10**6}, "input_size"),
        ({"classes": list(map(str, range(10**5)))}, "classes"),
        ({"architecture": "yolov4", "anchors": [[1, 1]] * 300_000}, "anchors"),
        (None, "limit of 2048 MB"),
    ],
)
def test_model_files(changes, cause, tmp_path):
    model = sparse(tmp_path / "model.safetensors", 5000)
    if changes:
        save_file(load_file(STARTER), model, {METADATA_KEY: json.dumps(read_info(STARTER).model_dump() | changes)})
    said = refusal("detect", write_picture(tmp_path / "a.png"), "--model", model, "--out", tmp_path)
    assert "model.safetensors" in said and cause in said
