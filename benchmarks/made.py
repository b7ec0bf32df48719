"""Generated inputs for `everything.py`, at an everyday size and at ten times the usual or more."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from uavdetect.boxes import Boxes, around
from uavdetect.labels.sheet import Annotation
from uavdetect.labels.voc import format_voc
from uavdetect.pictures import write_jpeg
from uavdetect.project.folder import Project
from uavdetect.project.split_lists import assign_split
from uavdetect.training.events import Ended, Started, Step
from uavdetect.training.run import Run, RunRecord
from uavdetect.training.settings import TrainSettings
from uavdetect.video.writer import video_writer

RATE, CLIP_FRAMES, CLIP_PICTURES, DISTINCT = 30, 300, 100, 200
SMALL_FRAME = (640, 360)


@dataclass(frozen=True)
class Scale:
    pictures: int
    seconds: int
    frame: tuple[int, int]
    boxes: int
    runs: int


SCALES = {"small": Scale(1000, 10, (1920, 1080), 5, 3), "large": Scale(100_000, 3600, (3840, 2160), 500, 100)}


def sky(size: tuple[int, int], seed: int, middles: np.ndarray) -> tuple[np.ndarray, Boxes]:
    clouds = cv2.resize(np.random.default_rng(seed).normal(0, 10, (4, 6)), size, interpolation=cv2.INTER_CUBIC)
    picture = cv2.merge([cv2.convertScaleAbs(clouds, beta=level) for level in (150, 180, 220)])
    for x, y in middles.astype(int).tolist():
        cv2.rectangle(picture, (x - 4, y - 3), (x + 4, y + 3), (30, 30, 35), -1)
        cv2.line(picture, (x - 9, y - 4), (x + 9, y - 4), (30, 30, 35), 2)
    return picture, Boxes.of(around(middles.astype(int), np.array([24, 18])), "drone")


def clip(path: Path, size: tuple[int, int], frames: int) -> Path:
    """One drone flies a circle, from (0.75, 0.5) of the picture."""
    with video_writer(path, size, RATE) as append:
        for number, turn in enumerate(np.arange(frames) * 2 * np.pi / CLIP_FRAMES):
            append(sky(size, 0, np.array([[2 + np.cos(turn), 2 + np.sin(turn)]]) * size / 4)[0], number / RATE)
    return path


def repeated(source: Path, path: Path, seconds: int) -> None:
    """The clip over and over, without encoding it again."""
    with av.open(source) as short, av.open(path, "w") as long:
        stream, packets = long.add_stream_from_template(short.streams[0]), [each for each in short.demux() if each.size]
        stamps, length = (
            [(each.pts, each.dts) for each in packets],
            round(short.duration / av.time_base / packets[0].time_base),
        )
        for turn in range(round(seconds * av.time_base / short.duration)):
            for original, (pts, dts) in zip(packets, stamps, strict=True):
                packet = av.Packet(bytes(original))
                packet.stream, packet.time_base, packet.is_keyframe = stream, original.time_base, original.is_keyframe
                packet.pts, packet.dts = pts + turn * length, dts + turn * length
                long.mux(packet)


def project(folder: Path, count: int, size: tuple[int, int], boxes: int) -> Project:
    """The pictures past DISTINCT are links. Every tenth clip is in val."""
    made, rng, labels, keys = Project.create(folder), np.random.default_rng(0), [], {"train": [], "val": []}
    (folder / "Annotations").mkdir()
    for number in range(count):
        key = f"clip{number // CLIP_PICTURES}x_{number % CLIP_PICTURES:06d}"
        path = folder / f"JPEGImages/{key}.jpg"
        if number < DISTINCT:
            picture, own = sky(size, number, rng.uniform(0.05, 0.95, (boxes, 2)) * size)
            write_jpeg(path, picture[..., ::-1])
            labels.append((path, format_voc(Annotation(own), path, size)))
        else:
            os.link(labels[number % DISTINCT][0], path)
        (folder / f"Annotations/{key}.xml").write_bytes(labels[number % DISTINCT][1])
        keys["val" if number // CLIP_PICTURES % 10 == 9 else "train"].append(key)
    for split, listed in keys.items():
        assign_split(made, listed, split)
    return made


def runs(folder: Path, count: int) -> None:
    """The logs of runs of half an hour each."""
    for number in range(count):
        (run := Run(folder / f"run-{number}")).folder.mkdir(parents=True)
        RunRecord(settings=TrainSettings(model="kestrel", minutes=30, seed=number)).write(run.record_file, False)
        run.log(Started(step=0, model="kestrel", device="CPU", precision="32", train_pictures=1, val_pictures=1))
        for step in range(1, 1801):
            losses = {"box": step**-0.3, "class": step**-0.5}
            run.log(
                Step(
                    step=step,
                    epoch=step / 99,
                    progress=step / 1800,
                    seconds_left=1,
                    frozen=False,
                    rate=1,
                    losses=losses,
                )
            )
        run.log(Ended(outcome="finished", message="Finished."))


def make(folder: Path, scale: Scale) -> None:
    if (folder / "done").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    repeated(clip(folder / "short.mp4", SMALL_FRAME, CLIP_FRAMES), folder / "long.mp4", scale.seconds)
    clip(folder / "sharp.mp4", scale.frame, 90)
    project(folder / "many", scale.pictures, SMALL_FRAME, 1)
    runs(project(folder / "crowded", 20, scale.frame, scale.boxes).runs_folder, scale.runs)
    (folder / "done").touch()
