"""Time the whole `uavdetect detect` process with default settings, and optionally a peer right after it.

The peer is a shell command that prints its frames a second. The JSON lines are left in OUT, for scoring.
"""

import argparse
import resource
import subprocess
from pathlib import Path

from timing import UAVDETECT, race, run

from uavdetect import Detector
from uavdetect.models.info import STARTER


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--model", type=Path, default=STARTER)
    parser.add_argument("--peer")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    next(Detector(options.model).detect(options.videos[0]))  # fills the cache of compiled models

    def ours(out: Path) -> None:
        run([*UAVDETECT, "detect", *options.videos, "--model", options.model, "--out", out, "--threshold", 0.01])

    seconds = race({options.out.name: ours}, options.out.parent, options.rounds)[options.out.name]
    frames = sum(len(path.read_text().splitlines()) for path in options.out.glob("*.jsonl"))
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"uavdetect {frames / seconds:7.1f} frames a second, at most {megabytes:.0f} MB")
    if options.peer:
        peer = float(subprocess.check_output(options.peer, shell=True, stderr=subprocess.DEVNULL))
        print(f"peer      {peer:7.1f} frames a second\nratio     {frames / seconds / peer:7.2f}")


if __name__ == "__main__":
    main()
