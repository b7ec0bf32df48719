"""Drop in videos, preview them, and extract frames."""

from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import ValidationError
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog
from superqt import QRangeSlider

from app.canvas.player import Player
from app.canvas.view import to_image
from app.footage.clip_list import ClipEntry, ClipList
from app.footage.options import ExtractOptions
from app.jobs import Job, Worker
from app.page import VIDEO_FILTER, Page, add_action, add_separator
from app.session import Session
from app.widgets import EmptyState, ProgressRow, action_button, column, counted, holding, label, panel, row, tool
from uavdetect.errors import USER_ERRORS, BadFile, describe, first_complaint
from uavdetect.progress import Problem, Progress, Repaired
from uavdetect.project.clips import Clips
from uavdetect.project.extract import Chooser, Extracted, chosen_frames, extract
from uavdetect.project.folder import Project
from uavdetect.video.summary import Summary, summarise


class FootagePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._worker = Worker(self, self.banner.show_problem)
        self._job: Job | None = None
        self._project: Project | None = None
        self._previewed: ClipEntry | None = None
        self._added = 0
        self._repairs: list[str] = []

        add = add_action(self, "Add videos…", "Ctrl+I", self._ask_videos, "plus")
        self._remove = add_action(self, "Take off the list", "Del", self._remove_chosen, "minus")
        boxes = add_action(self, "Choose this clip's label file…", "Ctrl+L", self._ask_labels, "file-import-outline")
        self.extract_chosen = add_action(self, "Extract selected", "Ctrl+E", lambda: self._extract(self.clips.chosen))
        self.extract_all = add_action(self, "Extract all", "Ctrl+Shift+E", lambda: self._extract(self.clips.entries))
        add_separator(self)
        mark_start = add_action(self, "Start the range here", "I", partial(self._mark, 0), "ray-start-arrow")
        mark_end = add_action(self, "End the range here", "O", partial(self._mark, 1), "ray-end-arrow")
        add_separator(self)
        self.player = Player(self)

        self.clips = ClipList()
        self.clips.currentRowChanged.connect(self._preview)
        self.clips.itemSelectionChanged.connect(self._refresh)
        self.range = QRangeSlider(Qt.Orientation.Horizontal)
        self.range.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.range.setToolTip("The stretch of this clip to extract from")
        self.range.valueChanged.connect(self._range_changed)
        self.range_text, self.plan = label(style="muted"), label(style="muted")
        self.range_text.setMinimumWidth(self.fontMetrics().horizontalAdvance("frames 00000 to 00000"))
        self.options = ExtractOptions(self)
        self.options.changed.connect(self._refresh)
        self.progress = ProgressRow(lambda: self._job.cancel() if self._job else None)
        self.extract_button = action_button(self.extract_all, primary=True)
        self._start_row = holding(row(self.plan, None, action_button(self.extract_chosen), self.extract_button))

        header = row(label("Clips", "heading"), None, tool(boxes), tool(self._remove), tool(add), spacing=2)
        range_row = row(label("Range"), tool(mark_start), (self.range, 1), tool(mark_end), self.range_text)
        below = panel(range_row, self.options, self._start_row, self.progress)
        self._main = holding(
            row(panel(header, self.clips, width=340), (column((self.player, 1), below), 1), spacing=10)
        )
        self._empty = EmptyState(
            "filmstrip",
            "Drop videos here",
            "Their frames become the pictures that you label. Nothing leaves this computer.",
            action_button(add, primary=True),
        )
        session.project_opened.connect(self._project_opened)
        self._project_opened()

    def add_videos(self, paths: list[Path], announce: bool = True) -> None:
        known = {entry.path: entry for entry in self.clips.entries}
        new = [ClipEntry(path) for path in dict.fromkeys(path.resolve() for path in paths) if path not in known]
        for entry in new:
            self.clips.add(entry)
        if new and (announce or not self.clips.current):
            self.clips.setCurrentRow(self.clips.entries.index(new[0]))
        if new:
            Job(self, _summaries(new), partial(self._summarised, announce), self.banner.show_problem)
        self._refresh()

    def _project_opened(self) -> None:
        if self._job:
            self._job.cancel()
        if self._project:  # videos that were dropped before there was any project go into the first
            self.clips.remove(list(self.clips.entries))
        self._project = self.session.project
        self._read_records()
        self._refresh()

    def _read_records(self) -> None:
        if project := self._project:
            self._worker.call(partial(Clips, project), self._list_records)

    def _list_records(self, clips: Clips) -> None:
        if clips.project is not self._project:
            return
        records = {clips.video_path(clip): clip for clip in clips.by_name.values()}
        self.add_videos(list(records), announce=False)
        for entry in self.clips.entries:
            if clip := records.get(entry.path):
                entry.extracted = sum(map(len, clip.extracted.values()))
        self._refresh()

    def _summarised(self, announce: bool, result: tuple[ClipEntry, Summary | Exception]) -> None:
        entry, summary = result
        if isinstance(summary, Summary):
            entry.summary, entry.thumbnail = summary, to_image(summary.thumbnail)
        error = BadFile(entry.path, summary.cut_short or "") if isinstance(summary, Summary) else summary
        entry.problem = (error.cause if isinstance(error, BadFile) else describe(error)) or None
        if entry.problem and announce:
            self.banner.show_problem(describe(error))
        if entry is self.clips.current:
            self._show_range()
        self._refresh()

    def _preview(self) -> None:
        entry = self.clips.current
        if entry is not self._previewed:
            self._previewed = entry
            self.player.open(entry.path if entry else None)
            self._show_range()
        self._refresh()

    def _show_range(self) -> None:
        entry = self.clips.current
        last = len(entry.summary.times) - 1 if entry and entry.summary else 0
        self.range.blockSignals(True)
        self.range.setRange(0, max(last, 1))
        self.range.setValue((entry.start, max(last, 1) if entry.end is None else entry.end) if entry else (0, 1))
        self.range.blockSignals(False)
        self.range.setEnabled(last > 0)

    def _range_changed(self, ends: tuple[int, int]) -> None:
        if entry := self.clips.current:
            moved = ends[0] if ends[0] != entry.start else ends[1]
            entry.start, entry.end = ends
            self.player.pause()
            self.player.seek(moved)
            self._refresh()

    def _mark(self, which: int) -> None:
        entry, number = self.clips.current, self.player.number
        if entry and number is not None:
            if which == 0:
                entry.start, entry.end = number, entry.end if (entry.end or 0) >= number else None
            else:
                entry.start, entry.end = entry.start if entry.start <= number else 0, number
            self._show_range()
            self._refresh()

    def _refresh(self) -> None:
        entries, entry = self.clips.entries, self.clips.current
        self.show_view(self._main if entries else self._empty)
        self.clips.viewport().update()
        self.extract_all.setEnabled(self._job is None and any(each.summary for each in entries))
        self.extract_chosen.setEnabled(self._job is None and any(each.summary for each in self.clips.chosen))
        self._remove.setEnabled(any(not each.extracted for each in self.clips.chosen))
        self._start_row.setVisible(self._job is None)
        self.progress.setVisible(self._job is not None)
        if entry and entry.summary:
            times = entry.summary.times
            count = len(chosen_frames(times, self.options.settings(entry.start, entry.end, with_size=False)))
            self.range_text.setText(f"frames {entry.start} to {len(times) - 1 if entry.end is None else entry.end}")
            self.plan.setText(
                f"{'Up to ' * bool(self.options.where.currentData())}{counted(count, 'picture')} from this clip"
            )
        else:
            self.range_text.clear()
            self.plan.clear()

    def _ask_videos(self) -> None:
        chosen, _ = QFileDialog.getOpenFileNames(self, "Add videos", "", VIDEO_FILTER)
        self.add_videos([Path(name) for name in chosen])

    def _ask_labels(self) -> None:
        if entry := self.clips.current:
            entry.labels_file = self.ask_file("Choose the clip's boxes", "CSV, CVAT or MOT (*.csv *.xml *.txt)")
            self._refresh()

    def _remove_chosen(self) -> None:
        self.clips.remove([entry for entry in self.clips.chosen if not entry.extracted])

    def _extract(self, entries: list[ClipEntry]) -> None:
        self.banner.clear()
        try:
            tasks = [
                (entry.path, self.options.settings(entry.start, entry.end, True, entry.labels_file))
                for entry in entries
            ]
        except ValidationError as error:
            self.banner.show_problem(f"Cannot extract: {first_complaint(error)}.")
            return
        if not self.session.project:
            self.session.project_wanted.emit(True)
            self.session.page_wanted.emit("Footage")
        if project := self.session.project:
            self._added, self._repairs = 0, []
            where = self.options.where.currentData()
            work = extract(project, tasks, chooser=where and _chooser(self.options.model.path, where))
            self.progress.begin("Extracting…")
            self._job = Job(self, work, self._extracting, self.banner.show_problem, self._extracted)
            self._refresh()

    def _extracting(self, event: Progress | Problem | Repaired | Extracted) -> None:
        if isinstance(event, Progress):
            self.progress.advance(event)
        elif isinstance(event, Problem):
            self.banner.show_problem(event.message)
        elif isinstance(event, Repaired):
            self._repairs.append(event.message)
        else:
            self._added += event.added
            for entry in self.clips.entries:
                entry.extracted += event.added if entry.path == event.video else 0
            self.clips.viewport().update()

    def _extracted(self) -> None:
        cancelled, self._job = self._job and self._job.cancelled, None
        done = "Cancelled. The pictures so far are kept." if cancelled else f"Added {counted(self._added, 'picture')}."
        self.banner.show_outcome(done, self._repairs, ("Annotate", partial(self.session.page_wanted.emit, "Annotate")))
        if self.session.project:
            self.session.meet_classes(self.session.project.classes)
        self.session.pictures_changed.emit()
        self._read_records()
        self._refresh()


def _chooser(model: Path, where: Literal["seen", "unsure"]) -> Chooser:
    from uavdetect.assist.propose import chooser  # it loads the detector

    return chooser(model, where)


def _summaries(entries: list[ClipEntry]) -> Generator[tuple[ClipEntry, Summary | Exception], None, None]:
    for entry in entries:
        try:
            yield entry, summarise(entry.path)
        except USER_ERRORS as error:
            yield entry, error
