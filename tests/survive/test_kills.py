"""Kills at random moments. UAVDETECT_KILLS=50 gives each of the four kinds of work that many."""

import itertools
import json
import multiprocessing
import os
import random
import shutil
import time

import pytest
import victims
from footage import flight, write_picture
from lxml import etree
from safetensors.numpy import load_file

from uavdetect.labels.voc import read_voc
from uavdetect.pictures import read_picture

KILLS = int(os.environ.get("UAVDETECT_KILLS", 2))
READERS = {
    ".jpg": read_picture,
    ".xml": etree.parse,
    ".json": lambda path: json.loads(path.read_bytes()),
    ".safetensors": load_file,
}
pytestmark = pytest.mark.timeout(200 + 20 * KILLS)


@pytest.fixture(scope="module")
def start():
    """Forked from a process that has the libraries loaded, or most kills would fall in their import."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["uavdetect.pruning.stages", "uavdetect.training.loop", "torch._dynamo", "pytest"])

    def start(work, *arguments):
        heard, said = context.Pipe(duplex=False)
        (process := context.Process(target=work, args=(said, *arguments))).start()
        said.close()
        return process, heard, heard.recv()

    return start


def assert_whole(folder):
    for path in folder.rglob("[!.]*"):
        READERS.get(path.suffix, bool)(path)


def kill_and_finish(start, work, arguments_for, tmp_path):
    """Yield each folder once its work is done. It was killed up to three times on the way, and the first never."""
    rng, kills, longest = random.Random(0), 0, None
    for number in itertools.count():
        folder = tmp_path / str(number)
        for attempt in itertools.count():
            process, _, _ = start(work, *arguments_for(folder))
            began = time.monotonic()
            process.join(rng.uniform(0, longest / (1 + attempt)) if longest and attempt < 3 and kills < KILLS else None)
            if process.exitcode is not None:
                break
            process.kill()
            process.join()
            kills += 1
            assert_whole(folder)
        assert process.exitcode == 0
        longest = longest or time.monotonic() - began
        yield folder
        if kills >= KILLS:
            return


def test_labelling(start, tmp_path):
    rng, saved = random.Random(0), {}
    for number in range(5):
        write_picture(tmp_path / f"pictures/{number}.jpg")
    for _ in range(KILLS):
        process, heard, first = start(victims.label, tmp_path / "pictures", tmp_path / "preferences")
        time.sleep(rng.uniform(0, 0.15))
        process.kill()
        process.join()
        saved.update([first])
        with pytest.raises(EOFError):
            while True:
                saved.update([heard.recv()])
        assert_whole(tmp_path / "pictures")
        assert all(
            len(read_voc((tmp_path / "pictures" / name).with_suffix(".xml")).boxes) >= n > 0
            for name, n in saved.items()
        )


def test_extracting(start, tmp_path):
    videos = [tmp_path / f"pass{seed}.mp4" for seed in range(3)]
    for seed, video in enumerate(videos):
        flight(video, seed=seed, frames=60)

    def files(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}

    whole, *others = map(files, kill_and_finish(start, victims.extracting, lambda folder: (folder, videos), tmp_path))
    assert all(each == whole for each in others)


@pytest.mark.parametrize("work", [victims.training, victims.pruning])
def test_runs_end_with_the_weights_of_one_that_was_never_killed(work, start, flights, tmp_path):
    weights = []
    for run in kill_and_finish(start, work, lambda folder: (flights.root, folder), tmp_path):
        weights.append((run / "last.safetensors").read_bytes())
        assert (run / "best.safetensors").exists() and not list(run.rglob("*.part"))
        shutil.rmtree(run)
    assert len(set(weights)) == 1
