"""Each feature through its three faces. A function gets the folder of inputs and an empty one for its output.

One for the window also gets the driver, and starts its clock once the page is there.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

STARTER = Path("starter")
FIRST_BOX = (468.0, 171.0, 492.0, 189.0)  # in `long.mp4`
GLANCE_SECONDS = 0.5
SWEEPS = {"sparse_epochs": 0, "tune_epochs": 1, "val_pictures": 20}


@dataclass(frozen=True)
class Feature:
    command: str | None = None  # {i} and {o} stand for the two folders
    python: Callable[[Path, Path], object] | None = None
    window: Callable[[Any, Path, Path], object] | None = None
    first_time: bool = False  # no label is in the cache


def _project(folder: Path) -> Any:
    from uavdetect.project.folder import Project

    return Project.create(folder)


def _page(driver: Any, name: str, project: Path | None = None, settled: bool = True) -> Any:
    """Not `settled`, it opens the project on the clock."""
    page = driver.window.show_page(name)
    _ = driver.window.session.store  # as once the pages are loaded
    driver.rest(0.5)
    driver.start()
    if project:
        driver.window._preferences.set_place(project.resolve(), name, "")
        driver.window.open_path(project)
    if settled:
        driver.rest(0.5)
        driver.start()
    return page


def list_python(inputs: Path, out: Path) -> None:
    from uavdetect.project.catalogue import list_pictures

    list_pictures(_project(inputs / "many"))


def list_window(driver: Any, inputs: Path, out: Path) -> None:
    page = _page(driver, "Annotate", inputs / "many", settled=False)
    driver.until(lambda: page.editor.editable and page.browser.places)


def read_python(inputs: Path, out: Path) -> None:
    from uavdetect.dataset.samples import read_samples

    read_samples(_project(inputs / "many"), print)


def read_window(driver: Any, inputs: Path, out: Path) -> None:
    page = _page(driver, "Dataset", inputs / "many", settled=False)
    driver.until(lambda: page.inventory)


def label_window(driver: Any, inputs: Path, out: Path) -> None:
    page = _page(driver, "Annotate", shutil.copytree(inputs / "crowded", out / "copy", ignore=lambda *_: ["runs"]))
    for _ in range(10):
        driver.until(lambda: page.editor.editable)
        page.editor.set_boxes(page.editor.current.boxes.without(0))
        page.browser.step(1)
    driver.until(lambda: page.editor.editable)


def check_python(inputs: Path, out: Path) -> None:
    from uavdetect.health.findings import find_problems
    from uavdetect.health.inventory import take_inventory

    list(find_problems(list(take_inventory(_project(inputs / "many")))[-1]))


def check_window(driver: Any, inputs: Path, out: Path) -> None:
    page = _page(driver, "Dataset", inputs / "many", settled=False)
    driver.until(page.problems.verdict.text)


def review_window(driver: Any, inputs: Path, out: Path) -> None:
    page = _page(driver, "Review", inputs / "many", settled=False)
    driver.until(lambda: page.wall.crops and not page.progress.isVisible())


def remove_window(driver: Any, inputs: Path, out: Path) -> float:
    page = _page(driver, "Review", inputs / "many")
    driver.until(lambda: page.wall.crops and not page.progress.isVisible())
    driver.start()
    (inputs / "done").unlink()  # so that they are made anew if this stops before its undo
    first = page.wall.items[0]
    page.wall.selectAll()
    page.commands.remove.trigger()
    driver.until(lambda: first not in page.wall.items[:1])
    seconds = driver.seconds
    page.undo.trigger()
    saved: list[bool] = []
    page.store.when_saved(lambda: saved.append(True))
    driver.until(lambda: saved)
    (inputs / "done").touch()
    return seconds


def convert_python(inputs: Path, out: Path) -> None:
    from uavdetect.exchange.convert import convert

    list(convert(inputs / "many", out / "boxes.json", "coco"))


def convert_window(driver: Any, inputs: Path, out: Path) -> None:
    from uavdetect.exchange.convert import convert

    _page(driver, "Footage")
    driver.window.exchange._start("Exporting…", convert(inputs / "many", out / "boxes.json", "coco"))
    driver.until(lambda: not driver.window.exchange.isVisible())


def extract_python(inputs: Path, out: Path) -> None:
    from uavdetect.project.extract import extract
    from uavdetect.project.extract_settings import ExtractSettings

    list(extract(_project(out), [inputs / "long.mp4"], ExtractSettings(every=30)))


def extract_window(driver: Any, inputs: Path, out: Path) -> None:
    page = _page(driver, "Footage", _project(out).root)
    page.add_videos([inputs / "long.mp4"])
    page.options.every.setValue(30)
    driver.until(page.extract_button.isEnabled)
    page.extract_button.click()
    driver.until(page.banner.isVisible)


def follow_python(inputs: Path, out: Path) -> None:
    import numpy as np

    from uavdetect.assist.follow import follow_to_file

    list(follow_to_file(inputs / "long.mp4", 0, np.array(FIRST_BOX), "drone", out / "a.jsonl"))


def follow_window(driver: Any, inputs: Path, out: Path) -> None:
    """Until every thirtieth frame has its box saved."""
    import numpy as np

    extract_python(inputs, out)
    page = _page(driver, "Annotate", out)
    driver.until(lambda: page.editor.editable and page.browser.places)
    driver.start()
    page.tool.drawn.emit(np.array(FIRST_BOX))
    page.tracks.follow.trigger()
    driver.until(lambda: page.files.status(-1).name == "LABELLED")


def detect_python(name: str) -> Callable[[Path, Path], object]:
    def work(inputs: Path, out: Path) -> None:
        from uavdetect import Detector

        sum(1 for _ in Detector().detect(inputs / name))

    return work


def detect_window(name: str, page_name: str = "Detect") -> Callable[[Any, Path, Path], object]:
    def work(driver: Any, inputs: Path, out: Path) -> None:
        from uavdetect.cache import cache_folder

        shutil.rmtree(cache_folder("results"))
        page = _page(driver, page_name)
        page.add_videos([inputs / name])
        driver.until(lambda: not getattr(page, "watch", page).progress.isVisible())

    return work


def play_window(driver: Any, inputs: Path, out: Path) -> None:
    page = _page(driver, "Detect")
    page.add_videos([inputs / "sharp.mp4"])
    driver.until(lambda: page.player.picture and not page.progress.isVisible())
    driver.start()
    page.player.play.trigger()
    driver.until(lambda: not page.player.play.isChecked())


def evaluate_python(inputs: Path, out: Path) -> None:
    from uavdetect.evaluation.evaluate import evaluate

    list(evaluate(_project(inputs / "many"), [STARTER]))


def evaluate_window(driver: Any, inputs: Path, out: Path) -> None:
    page = _page(driver, "Compare", inputs / "many")
    page.scores.score.trigger()
    driver.until(lambda: not page.scores.job)
    page.scores.views.setCurrentIndex(1)
    driver.until(lambda: page.scores.errors.confusion.is_drawn)


def train_python(inputs: Path, out: Path) -> None:
    from uavdetect.training.events import Step
    from uavdetect.training.train import train

    next(event for event in train(_project(inputs / "many"), out) if isinstance(event, Step))


def train_window(driver: Any, inputs: Path, out: Path) -> float:
    """The stall is also watched for ten seconds of live plots."""
    page = _page(driver, "Train", inputs / "many")
    page.start.trigger()
    driver.until(lambda: page.run_view.steps)
    seconds = driver.seconds
    driver.rest(10)
    page.cancel.trigger()
    driver.until(lambda: not page.is_training)
    shutil.rmtree(inputs / "many/runs")
    return seconds


def runs_window(driver: Any, inputs: Path, out: Path) -> None:
    page = _page(driver, "Train", inputs / "crowded", settled=False)
    page.tabs.setCurrentIndex(1)
    driver.until(lambda: page.all_runs.runs and page.all_runs.scores.is_drawn)


def prune_python(inputs: Path, out: Path) -> None:
    from uavdetect.pruning.prune import prune
    from uavdetect.pruning.settings import PruneSettings

    list(prune(_project(inputs / "many"), STARTER, out, PruneSettings(**SWEEPS, wait=True, force=True)))


def prune_window(driver: Any, inputs: Path, out: Path) -> None:
    from uavdetect.pruning.run import PruneRun
    from uavdetect.pruning.settings import PruneSettings

    page = _page(driver, "Prune", inputs / "many")
    page._launch(page.setup.model.path, PruneRun(out), PruneSettings(**SWEEPS, wait=True, force=True), resume=False)
    driver.until(lambda: not page.is_pruning and page.view.layers.is_drawn)


def export_python(inputs: Path, out: Path) -> None:
    from uavdetect.export.export import export

    list(export(STARTER, out, "onnx"))


def loading_window(driver: Any, inputs: Path, out: Path) -> None:
    from app.jobs import Job

    driver.rest(0)
    driver.start()
    driver.window.load_pages_soon()
    driver.until(lambda: Job.live)
    driver.until(lambda: not Job.live)


def pages_window(driver: Any, inputs: Path, out: Path) -> float:
    from app.window import PAGES

    driver.window.load_pages_soon()
    driver.rest(3)
    _page(driver, "Footage", inputs / "crowded")
    seconds = 0.0
    for name in PAGES:
        began = driver.seconds
        driver.window.show_page(name)
        driver.rest(0)
        seconds += driver.seconds - began
        driver.rest(GLANCE_SECONDS)
    return seconds


FEATURES = {
    "help": Feature("--help"),
    "load the pages, behind the welcome": Feature(window=loading_window),
    "first look at each page": Feature(window=pages_window),
    "list the pictures": Feature(None, list_python, list_window),
    "read the labels, the first time": Feature(None, read_python, read_window, first_time=True),
    "read the labels again": Feature(None, read_python, read_window),
    "edit ten crowded pictures": Feature(window=label_window),
    "check": Feature("check {i}/many", check_python, check_window),
    "review": Feature(window=review_window),
    "remove a wall of boxes": Feature(window=remove_window),
    "convert": Feature("convert {i}/many {o}/boxes.json --to coco", convert_python, convert_window),
    "extract": Feature("extract {o} {i}/long.mp4 --every 30", extract_python, extract_window),
    "follow": Feature(
        "follow {i}/long.mp4 --frame 0 --box 468,171,492,189 --label drone --out {o}/a.jsonl",
        follow_python,
        follow_window,
    ),
    "detect, long": Feature("detect {i}/long.mp4 --out {o}", detect_python("long.mp4"), detect_window("long.mp4")),
    "detect, sharp": Feature("detect {i}/sharp.mp4 --out {o}", detect_python("sharp.mp4"), detect_window("sharp.mp4")),
    "play, sharp, 3 s long": Feature(window=play_window),
    "compare, sharp": Feature(window=detect_window("sharp.mp4", "Compare")),
    "evaluate": Feature("evaluate {i}/many starter", evaluate_python, evaluate_window),
    "train, to the first plot": Feature(None, train_python, train_window),
    "list the runs": Feature(window=runs_window),
    "prune, the sweeps": Feature(
        "prune {i}/many starter --out {o} --sparse-epochs 0 --tune-epochs 1 --val-pictures 20 --wait --force",
        prune_python,
        prune_window,
    ),
    "export": Feature("export starter {o} --to onnx", export_python),
}
