"""The `uavdetect` command. A command's module is loaded only when it runs, and imports the engine inside."""

import gc
import io
import sys

from cyclopts import App

from uavdetect.errors import USER_ERRORS, describe, first_complaint
from uavdetect.processes import COLLECT_EVERY

COMMANDS = {  # by name: the module and function, and the summary
    "extract": ("extract:extract", "Extract frames from videos into a project."),
    "import": ("import_labels:import_labels", "Copy labelled pictures into a project."),
    "convert": ("convert:convert", "Convert labels to another format."),
    "follow": ("follow:follow", "Follow one box through a video."),
    "propose": ("propose:propose", "Have a model propose boxes for a project's pictures."),
    "check": ("check:check", "Count a project's labels and list what is wrong with them."),
    "split": ("check:split", "Divide a project's clips into train, val and test."),
    "models": ("models:models", "List the models that can be trained."),
    "train": ("train:train", "Train a model on a project's labelled pictures."),
    "sweep": ("queue:sweep", "Train with several batch sizes and learning rates."),
    "queue": ("queue:queue", "Train the runs that wait in a project's queue."),
    "prune": ("prune:prune", "Make a trained model smaller and faster."),
    "detect": ("detect:detect", "Find targets in videos, pictures and live streams."),
    "evaluate": ("evaluate:evaluate", "Score and compare models."),
    "threshold": ("evaluate:threshold", "Set a model's threshold from a budget of false alarms."),
    "export": ("export:export", "Export a model to ONNX or OpenVINO."),
    "doctor": ("system:doctor", "Show what this computer can run, and explain what is missing."),
    "shortcut": ("system:shortcut", "Add UAV Detect to the menu and the desktop."),
}


def make_app() -> App:
    app = App(name="uavdetect", help="Spot drones on video: extract frames, train a detector and run it.")
    for name, (function, summary) in COMMANDS.items():
        app.command(
            f"uavdetect.cli.{function}", name=name, alias="import-yolo" if name == "import" else None, help=summary
        )
    return app


def main() -> None:
    gc.set_threshold(COLLECT_EVERY)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file name may hold letters that the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        make_app()()
    except ValueError as error:
        from pydantic import ValidationError  # it is slow to load, and not every command has settings

        if not isinstance(error, ValidationError):
            raise
        sys.exit(f"{first_complaint(error)}.")
    except USER_ERRORS as error:
        sys.exit(describe(error))
