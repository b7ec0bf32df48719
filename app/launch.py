"""The `uavdetect-gui` command."""

import argparse
import gc
import sys
from pathlib import Path

from uavdetect.processes import COLLECT_EVERY

GIL_SLICE_SECONDS = 0.001  # so that a busy job keeps the UI thread waiting no longer than this
GROWING_SHARE = 0.1  # of COLLECT_EVERY; a collection that frees less has met data that is there to stay


def tune_interpreter() -> None:
    sys.setswitchinterval(GIL_SLICE_SECONDS)
    gc.set_threshold(COLLECT_EVERY)
    gc.callbacks.append(_spare_what_stays)


def _spare_what_stays(phase: str, info: dict[str, int]) -> None:
    """Going through a large project's labels again would stop every thread for a third of a second."""
    if phase == "stop" and info["collected"] < GROWING_SHARE * COLLECT_EVERY:
        gc.freeze()


def main() -> None:
    parser = argparse.ArgumentParser(prog="uavdetect-gui", description="The UAV Detect workbench.")
    parser.add_argument("target", nargs="?", type=Path, help="a project, a folder of pictures, a picture or a video")
    parser.add_argument("class_file", nargs="?", type=Path, help="class names, one a line")
    parser.add_argument("save_dir", nargs="?", type=Path, help="the folder for label files")
    arguments = parser.parse_args()

    try:
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        sys.exit(f"The window cannot open: {error}. `uavdetect doctor` says what to install.")

    from app.log import log_errors
    from app.window import Window

    tune_interpreter()
    application = QApplication(sys.argv[:1])
    window = Window()
    log_errors(window.problem.emit)
    window.show()
    window.offer_shortcut()
    window.load_pages_soon()
    if arguments.target:
        window.open_path(arguments.target, arguments.class_file, arguments.save_dir)
    sys.exit(application.exec())
