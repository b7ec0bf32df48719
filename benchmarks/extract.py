"""Time `uavdetect extract` beside ffmpeg at `-q:v 2`, as whole processes, and compare their pictures' fidelity."""

import argparse
import tempfile
from pathlib import Path

import cv2
from timing import UAVDETECT, race, run

from uavdetect.pictures import read_picture
from uavdetect.video.reader import Video


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--every", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    def ffmpeg(out: Path) -> None:
        for video in options.videos:
            select = ["-vf", f"select=not(mod(n\\,{options.every}))", "-fps_mode", "vfr"]
            run(["ffmpeg", "-v", "error", "-i", video, *select, "-q:v", 2, out / f"{video.stem}_%06d.jpg"])

    def ours(out: Path) -> None:
        run([*UAVDETECT, "extract", out, *options.videos, "--every", options.every])

    with tempfile.TemporaryDirectory() as scratch, Video(options.videos[0]) as video:
        seconds = race({"ffmpeg": ffmpeg, "uavdetect": ours}, Path(scratch), options.rounds)
        for name, taken in seconds.items():
            pictures = sorted(Path(scratch, name).rglob(f"{options.videos[0].stem}_*.jpg"))[:20]
            frames = video.frames(range(0, len(pictures) * options.every, options.every))
            psnr = [cv2.PSNR(read_picture(path), frame.pixels()) for path, frame in zip(pictures, frames, strict=True)]
            print(f"{name:<10}{taken:7.2f} s   PSNR against the decoded frame {sum(psnr) / len(psnr):.1f} dB")
    print(f"ratio     {seconds['ffmpeg'] / seconds['uavdetect']:7.2f}")


if __name__ == "__main__":
    main()
