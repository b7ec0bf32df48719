"""Time the window on a folder of pictures: start-up, the first editable picture, and stepping to the next.

With --labelimg, the same is timed in LabelImg; run that with a Python that has it installed.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

SIZE = (1366, 768)
STEPS, GLANCE_SECONDS = 60, 0.1
CHOOSING_SECONDS = 1.5  # between the window and the opening of a folder


def report(
    application: Any, window: Any, began: float, actions: dict[str, Callable], ready: Callable[[], object]
) -> None:
    def until(condition: Callable[[], object], began: float) -> float:
        application.processEvents()
        while not condition():
            time.sleep(0.0002)
            application.processEvents()
        application.processEvents()  # which paints
        return time.perf_counter() - began

    def timed(name: str, after: float = 0) -> float:
        start = time.perf_counter()
        until(lambda: time.perf_counter() - start >= after, start)
        start = time.perf_counter()
        actions[name]()
        return until(ready, start)

    window.resize(*SIZE)
    window.show()
    print(f"window                {until(window.isVisible, began):7.2f} s")
    print(f"first picture         {timed('open', CHOOSING_SECONDS):7.2f} s")
    if "listed" in actions:
        print(f"  the rest is listed  {until(actions['listed'], time.perf_counter()):7.2f} s later")
    timed("next", after=1)
    print(
        f"next, after a glance  {1000 * statistics.median(timed('next', GLANCE_SECONDS) for _ in range(STEPS)):7.1f} ms"
    )
    print(f"next, without a pause {1000 * statistics.mean(timed('next') for _ in range(STEPS)):7.1f} ms")


def ours(folder: Path, began: float) -> None:
    from PySide6.QtWidgets import QApplication

    from app.launch import tune_interpreter
    from app.window import Window

    tune_interpreter()
    application, window = QApplication([]), Window()
    window.load_pages_soon()
    pages: list[Any] = []
    actions = {
        "open": lambda: (window.open_path(folder), pages.append(window.show_page("Annotate"))),
        "listed": lambda: not pages[0].browser.is_listing,
        "next": lambda: pages[0].browser.step(1),
    }
    report(application, window, began, actions, lambda: pages[0].editor.editable)
    window.close()


def labelimg(folder: Path, began: float) -> None:
    from labelImg.labelImg import get_main_app

    application, window = get_main_app(["labelImg"])
    actions = {"open": lambda: window.import_dir_images(str(folder)), "next": window.open_next_image}
    report(application, window, began, actions, lambda: window.canvas.isEnabled())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--labelimg", action="store_true")
    arguments = parser.parse_args()
    (labelimg if arguments.labelimg else ours)(arguments.folder, time.perf_counter())


if __name__ == "__main__":
    main()
