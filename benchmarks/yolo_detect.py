"""Time `uavdetect detect --no-track` beside the same YOLO in a plain OpenCV and eager PyTorch loop.

Ours is timed as a whole process; the plain loop without its imports and its loading of the model.
Both leave their JSON lines under OUT, for scoring.
"""

import argparse
import itertools
from pathlib import Path

import cv2
import numpy as np
import torch
from timing import UAVDETECT, race, run
from torchvision.ops import nms

from uavdetect import Detector
from uavdetect.labels.jsonl import format_line
from uavdetect.models.finder import Sightings
from uavdetect.models.weights import load_model


@torch.inference_mode()
def plain_loop(network: torch.nn.Module, classes: list[str], side: int, video: Path, out: Path) -> None:
    capture = cv2.VideoCapture(str(video))
    with (out / f"{video.stem}.jsonl").open("w") as lines:
        for number in itertools.count():
            decoded, bgr = capture.read()
            if not decoded:
                break
            scale = side / max(bgr.shape)
            small = cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)[..., ::-1]
            padded = np.pad(small, [(0, -small.shape[0] % 32), (0, -small.shape[1] % 32), (0, 0)], constant_values=114)
            rows = network(torch.from_numpy(padded)[None])[0]
            rows = rows[rows[:, 4].sigmoid() >= 0.01]
            rows = rows[rows[:, 4].argsort(descending=True)[:300]]
            rows = rows[nms(rows[:, :4], rows[:, 4], 0.3)]
            found = Sightings(rows[:, :4].numpy() / scale, rows[:, 4].sigmoid().numpy(), rows[:, 5:].softmax(1).numpy())
            lines.write(format_line(number, 0, found.boxes(classes).clipped(bgr.shape[1::-1])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    detector = Detector(options.model)
    next(detector.detect(options.videos[0]))  # fills the cache of compiled models
    model = load_model(detector.path)

    def plain(out: Path) -> None:
        for video in options.videos:
            plain_loop(model.candidates, model.info.classes, model.info.input_size, video, out)

    def ours(out: Path) -> None:
        arguments = "--model", options.model, "--out", out, "--threshold", 0.01, "--no-track"
        run([*UAVDETECT, "detect", *options.videos, *arguments])

    seconds = race({"plain": plain, "uavdetect": ours}, options.out, options.rounds)
    frames = sum(len(path.read_text().splitlines()) for path in (options.out / "plain").glob("*.jsonl"))
    for name, taken in seconds.items():
        print(f"{name:<10}{frames / taken:7.1f} frames a second")
    print(f"ratio     {seconds['plain'] / seconds['uavdetect']:7.2f}")


if __name__ == "__main__":
    main()
