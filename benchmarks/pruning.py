"""The second paper's Tables 3, 4 and 5 from a finished pruning run, and its result beside its parent on `test`.

The models take turns on each picture, in the runtime that `detect` uses.
"""

import argparse
from pathlib import Path

from uavdetect.dataset.samples import read_samples, spread
from uavdetect.dataset.splits import split_samples
from uavdetect.inference.runtimes import open_runtime
from uavdetect.models.info import find_model_file
from uavdetect.models.weights import load_model
from uavdetect.project.folder import Project
from uavdetect.project.split_lists import read_splits
from uavdetect.pruning.measure import measure
from uavdetect.pruning.run import PruneRun
from uavdetect.pruning.story import Story
from uavdetect.training.events import Measured

ROWS = {
    "mAP50": "{0.map50:.3f}",
    "mAP50-95": "{0.map50_95:.3f}",
    "MB": "{0.megabytes:.2f}",
    "ms": "{0.milliseconds:.1f}",
}


def table(corner: str, columns: dict[str, Measured]) -> None:
    print(f"| {corner} | {' | '.join(columns)} |\n{'|---' * (1 + len(columns))}|")
    for name, form in ROWS.items():
        print(f"| {name} | {' | '.join(map(form.format, columns.values()))} |")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="with train, val and test lists")
    parser.add_argument("run", type=Path)
    parser.add_argument("--also", type=Path, nargs="*", default=[], help="more models, such as the parent trained on")
    parser.add_argument("--split", default="test")
    parser.add_argument("--pictures", type=int, default=800, help="evenly spread")
    arguments = parser.parse_args()
    run, project = PruneRun(arguments.run), Project(arguments.project)
    story = Story.of(run)
    table("Channel ratio", {f"{point.ratio:g}": point.measured for point in story.by_ratio()})
    table("Blocks removed", {str(point.blocks): point.measured for point in story.by_blocks(story.chosen.ratio)})
    print(f"In the sweeps, the parent: {story.parent}.\n{story.chosen}\n")

    cut = run.cut_folder(story.chosen.ratio, story.chosen.blocks) / "cut.safetensors"
    files = {"Parent": run.parent_file, "Cut": cut, "Fine-tuned": run.best_file}
    files |= {str(path): find_model_file(path) for path in arguments.also}
    samples = split_samples(read_samples(project, print), read_splits(project))[arguments.split]
    models = [(load_model(path), open_runtime(path, "auto")) for path in files.values()]
    table(arguments.split, dict(zip(files, measure(models, spread(samples, arguments.pictures)), strict=True)))


if __name__ == "__main__":
    main()
