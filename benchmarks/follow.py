"""Count the boxes that a simulated user draws to label clips with one target each.

The user draws the first true box, and draws again wherever the follower gives no box or one with IoU under 0.5.
Each clip has its true boxes in a CSV file beside it.
"""

import argparse
from pathlib import Path

import numpy as np

from uavdetect.assist.follow import follow
from uavdetect.assist.frames import Frames, open_frames
from uavdetect.boxes import iou
from uavdetect.labels.collection import read_video_labels


def onward(frames: Frames, start: int, xyxy: np.ndarray) -> dict[int, np.ndarray]:
    work = follow(frames, {max(start - 1, 0): xyxy, start: xyxy}, start)  # what lies before is labelled already
    while True:
        try:
            next(work)
        except StopIteration as end:
            return end.value.boxes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    drawn = labelled = clips = 0
    for video in parser.parse_args().videos:
        labels = read_video_labels(video.with_suffix(".csv"))
        truth = {number: each.mended(None).boxes for number, each in labels.items() if len(each.boxes)}
        if any(len(boxes) > 1 for boxes in truth.values()):
            continue
        found: dict[int, np.ndarray] = {}
        with open_frames(video) as frames:
            for number, boxes in sorted(truth.items()):
                if number not in found or iou(found[number][None], boxes.xyxy) < 0.5:
                    found, drawn = onward(frames, number, boxes.xyxy[0]), drawn + 1
        labelled, clips = labelled + len(truth), clips + 1
    print(f"{drawn} boxes for {labelled} frames of {clips} clips: {100 * drawn / labelled:.2f} for 100 frames")


if __name__ == "__main__":
    main()
