"""Time the window on a folder of pictures: start-up, the first editable picture, and stepping to the next."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    began = time.perf_counter()
    from PySide6.QtWidgets import QApplication

    from app.window import Window

    application = QApplication([])

    def until(condition: Callable[[], object]) -> float:
        while not condition():
            application.processEvents()
            time.sleep(0.0005)
        application.processEvents()
        return time.perf_counter() - began

    window = Window()
    window.show()
    print(f"window        {until(window.isVisible):6.2f} s")
    began = time.perf_counter()
    window.open_path(folder)
    page = window.show_page("Annotate")
    print(f"first picture {until(lambda: page.editor.editable):6.2f} s of {len(page.files.pictures):,}")
    (forward,) = (action for action in page.actions() if action.text() == "Next picture")
    steps = []
    for _ in range(30):
        began = time.perf_counter()
        until(lambda began=began: time.perf_counter() - began > 0.1)  # a person's glance
        began = time.perf_counter()
        forward.trigger()
        steps.append(until(lambda: page.editor.editable))
    print(f"next picture  {statistics.median(steps) * 1000:6.1f} ms")
    window.close()


if __name__ == "__main__":
    main()
