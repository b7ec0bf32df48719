"""The `uavdetect` command. A command's module is loaded only when it runs, and imports the engine inside."""

import io
import sys

from cyclopts import App
from pydantic import ValidationError

from uavdetect.errors import USER_ERRORS, describe, first_complaint

COMMANDS = {
    "extract": "Extract frames from videos into a project.",
    "import_yolo": "Copy YOLO-labelled pictures into a project.",
    "models": "List the models that can be trained.",
    "train": "Train a model on a project's labelled pictures.",
    "detect": "Find targets in videos and pictures.",
}


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file name may hold letters that the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    app = App(name="uavdetect", help="Spot drones on video: extract frames, train a detector and run it.")
    for name, summary in COMMANDS.items():
        app.command(f"uavdetect.cli.{name}:{name}", name=name.replace("_", "-"), help=summary)
    try:
        app()
    except ValidationError as error:
        sys.exit(f"{first_complaint(error)}.")
    except USER_ERRORS as error:
        sys.exit(describe(error))
