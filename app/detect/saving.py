"""The Detect page's ways out: JSON lines, video with boxes, and the events as CSV."""

from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from app.detect.live import Live
from app.jobs import Job
from app.page import add_action
from uavdetect.files import write_atomically
from uavdetect.inference.analysis import Analysis
from uavdetect.inference.events import format_events
from uavdetect.inference.outputs import Saved, save_results
from uavdetect.names import is_picture
from uavdetect.progress import Problem, Progress

if TYPE_CHECKING:
    from app.detect.page import DetectPage


class Saving(QObject):
    def __init__(self, page: "DetectPage") -> None:
        super().__init__(page)
        self.page = page
        self.job: Job | None = None
        self.lines = add_action(page, "Save JSON lines…", "Ctrl+S", partial(self._save, ".jsonl"))
        self.video = add_action(page, "Save video…", "Ctrl+Shift+S", partial(self._save, "-detected.mp4"))
        self.events = add_action(
            page, "Save the events as CSV…", "Ctrl+E", partial(self._save, "-events.csv"), "tray-arrow-down"
        )

    def refresh(self) -> None:
        work = self.page.work
        source = work.source if isinstance(work, Analysis) and work.complete and not self.job else None
        self.lines.setEnabled(source is not None)
        self.video.setEnabled(source is not None and not source.is_dir() and not is_picture(source))
        self.events.setEnabled(source is not None or isinstance(work, Live))

    def _save(self, ending: str) -> None:
        page, work = self.page, self.page.work
        assert work
        folder = Path.home() if isinstance(work, Live) else work.source.parent
        if not (path := page.ask_save(folder / f"{work.source.stem}{ending}")):
            return
        if isinstance(work, Live) or ending.endswith(".csv"):
            listed = page.findings.events
            saving = _written(path, partial(format_events, listed.events, listed.classes, listed.began))
        else:
            colours = page.session.colours(work.results.classes) if ending.endswith(".mp4") else None
            saving = save_results(work.source, work.results, page.layer.fixed_filter(), path, colours)
        page.progress.begin("Saving…")
        self.job = Job(self, saving, self._heard, page.banner.show_problem, self._ended)
        page.refresh()

    def _heard(self, event: Progress | Problem | Saved) -> None:
        if isinstance(event, Progress):
            self.page.progress.advance(event)
        elif isinstance(event, Problem):
            self.page.banner.show_problem(event.message)
        else:
            self.page.banner.show_note(f"Saved {event.path}.")

    def _ended(self) -> None:
        self.job = None
        self.page.refresh()


def _written(path: Path, content: partial[bytes]) -> Generator[Progress | Problem | Saved, None, None]:
    write_atomically(path, content())
    yield Saved(path)
