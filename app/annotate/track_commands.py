"""Following a box through its clip, and edits to its whole track."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QInputDialog

from app.annotate.box_commands import BoxCommands
from app.dialogs import ask_class
from app.jobs import Job
from app.page import add_action, add_menu
from app.widgets import ProgressRow, counted
from uavdetect.assist.follow import Followed
from uavdetect.assist.tracks import Carried, Tracks, follow_track
from uavdetect.boxes import NO_TRACK
from uavdetect.progress import Progress
from uavdetect.project.catalogue import Picture
from uavdetect.project.edits import Edit, Step
from uavdetect.project.sequences import Sequence

SETTLE_MILLISECONDS = 500  # after a correction, for the next nudge
Place = tuple[Sequence, int]  # with a frame number


class TrackCommands(QObject):
    said = Signal(str)
    stopped = Signal(object)  # at this Picture, unsure

    def __init__(self, boxes: BoxCommands, place_of: Callable[[Picture], Place | None]) -> None:
        super().__init__(boxes)
        self.boxes, self.editor, self.page, self._place_of = boxes, boxes.editor, boxes.page, place_of
        self.progress = ProgressRow(self.cancel)
        self._job: Job | None = None
        self._queue: dict[
            tuple[Picture, int], Step | None
        ] = {}  # keyframes to follow from, with the step that made each
        self._timer = QTimer(self, singleShot=True, interval=SETTLE_MILLISECONDS)
        self._timer.timeout.connect(self._start_next)
        boxes.keyframed.connect(self._corrected)
        self.editor.store.changed.connect(self._drop_undone)

        self.menu = add_menu(self.page, "Track")
        self.follow = add_action(self.menu, "Follow", "F", self.editor.deferring(self._follow), "vector-polyline")
        self.follow.setToolTip("Follow the selected box forward and backward through its clip (F)")
        self.on_track = [
            add_action(self.menu, text, key, self.editor.deferring(partial(self._on_track, work)))
            for text, key, work in (
                ("Interpolate between keyframes", "I", self._interpolate),
                ("Rename the track…", "Ctrl+Shift+E", self._rename),
                ("Split the track here", "Ctrl+K", self._split),
                ("Join another track to it…", "Ctrl+J", self._ask_join),
                ("Delete the track", "Ctrl+Del", self._delete),
            )
        ]

    @property
    def is_following(self) -> bool:
        return bool(self._job or self._queue)

    def cancel(self) -> None:
        if self._job:
            self._job.abandon()
        self._job = None
        self._queue.clear()
        self.progress.hide()

    def _follow(self) -> None:
        current, row = self.editor.current, self.boxes.tool.selected
        if not current or not self.editor.editable:
            return
        row = 0 if row is None and len(current.boxes) == 1 else row
        place = self._place_of(current.picture)
        if row is None:
            self.said.emit("Draw a box with W, or select one, and press F to follow it.")
        elif not place or len(place[0].pictures) < 2:
            self.said.emit("This picture has no neighbours: frames of one clip differ only by a running number.")
        elif current.boxes.tracks[row] != NO_TRACK:
            self._make_keyframe(row, int(current.boxes.tracks[row]))
        else:
            self.editor.ask(lambda read: Tracks(place[0], read).new_id(), partial(self._make_keyframe, row))

    def _make_keyframe(self, row: int, track: int) -> None:
        assert self.editor.current
        step = self.editor.set_boxes(self.boxes.boxes.changed(row, tracks=track, makers="person"))
        self.boxes.select(row)
        self._queue[self.editor.current.picture, track] = step
        self._start_next()

    def _corrected(self, track: int, step: Step) -> None:
        self._queue[step.edits[0].picture, track] = step
        self._timer.start()

    def _drop_undone(self) -> None:
        undone = self.editor.store.history.undone
        if undone and any(step is undone[-1] for step in self._queue.values()):
            self.cancel()

    def _start_next(self) -> None:
        if self._job or not self._queue:
            return
        (picture, track), step = next(iter(self._queue.items()))
        if not (place := self._place_of(picture)):
            self.cancel()
            return
        self.progress.begin("Following…")

        def keyframes() -> tuple[dict[int, np.ndarray], str | None]:
            tracks = Tracks(place[0], self.editor.store.read)
            own = tracks.boxes_of(track).get(place[1])
            return tracks.keyframes(track), own.labels[0] if own else None

        def begin(found: tuple[dict[int, np.ndarray], str | None]) -> None:
            if self._job or self._queue.get((picture, track), False) is not step:
                return  # cancelled or corrected again meanwhile
            if found[1] is None or place[1] not in found[0]:
                self._ended(picture, track, step)
                return
            work = follow_track(place[0], found[0], place[1], track, found[1])
            heard = partial(self._heard, place[0], picture, step)
            self._job = Job(
                self, work, heard, self.page.banner.show_problem, partial(self._ended, picture, track, step)
            )

        self.editor.worker.call(keyframes, begin)

    def _heard(
        self, sequence: Sequence, start: Picture, step: Step | None, event: Progress | tuple[Carried, Followed]
    ) -> None:
        if isinstance(event, Progress):
            self.progress.advance(event)
            return
        carried, found = event
        if self._queue.get((start, carried.track), False) is not step:
            return

        def plan(read: Callable) -> Iterable[Edit]:
            tracks = Tracks(sequence, read)
            return tracks.carry(carried) if tracks.boxes_of(carried.track) else ()  # it may have been deleted

        self.editor.store.perform(plan, partial(self._followed, sequence, start, carried, found), joins=step)

    def _followed(self, sequence: Sequence, start: Picture, carried: Carried, found: Followed, _: Step) -> None:
        if found.damage:
            self.page.banner.show_problem(str(found.damage))
        done = f"Track {carried.track}: followed through {counted(len(carried.boxes), 'picture')}."
        own = sequence.number_of(start)
        for lost in found.unsure:
            onward = [n for n in sequence.pictures if n in carried.stretch and (n >= lost if lost > own else n <= lost)]
            if missed := [number for number in onward if number not in carried.boxes]:
                number = missed[0 if lost > own else -1]
                self.boxes.awaited = {sequence.pictures[n].file for n in missed}, carried.track, carried.label
                self.said.emit(
                    f"{done} Unsure at {sequence.pictures[number].name}: box the target to go on, or press Esc."
                )
                if self.editor.current and self.editor.current.picture.file == start.file:  # the user has not moved on
                    self.stopped.emit(sequence.pictures[number])
                return
        self.said.emit(done)

    def _ended(self, picture: Picture, track: int, step: Step | None) -> None:
        self._job = None
        if self._queue.get((picture, track), False) is step:
            del self._queue[picture, track]
        self.progress.hide()
        self._start_next()

    def _on_track(self, work: Callable[[Place, int, str], object]) -> None:
        current, row = self.editor.current, self.boxes.tool.selected
        place = current and self._place_of(current.picture)
        if current and place and row is not None and current.boxes.tracks[row] != NO_TRACK:
            work(place, int(current.boxes.tracks[row]), current.boxes.labels[row])

    def _perform(self, place: Place, plan: Callable[[Tracks], Iterable[Edit]], said: str) -> None:
        self.cancel()  # what it is following may be about to change
        self.editor.store.perform(
            lambda read: plan(Tracks(place[0], read)),
            lambda step: self.said.emit(f"{said} in {counted(len(step.edits), 'picture')}."),
        )

    def _interpolate(self, place: Place, track: int, label: str) -> None:
        self._perform(place, lambda tracks: tracks.interpolate(track), f"Track {track} interpolated")

    def _rename(self, place: Place, track: int, label: str) -> None:
        if name := ask_class(self.page, f"Rename track {track}", self.boxes.classes, label):
            self._perform(place, lambda tracks: tracks.rename(track, name), f"Track {track} renamed")

    def _split(self, place: Place, track: int, label: str) -> None:
        self._perform(place, lambda tracks: tracks.split(track, place[1]), f"Track {track} became a new one")

    def _delete(self, place: Place, track: int, label: str) -> None:
        self.boxes.select(None)
        self._perform(place, lambda tracks: tracks.delete(track), f"Track {track} deleted")

    def _ask_join(self, place: Place, track: int, label: str) -> None:
        def choose(spans: dict[int, tuple[str, int, int]]) -> None:
            others = {f"Track {n}: {name}, frames {a} to {b}": n for n, (name, a, b) in spans.items() if n != track}
            if not others:
                self.said.emit("This clip has no other track.")
                return
            text, accepted = QInputDialog.getItem(self.page, f"Join to track {track}", "Track", list(others), 0, False)
            if accepted:
                self._perform(place, lambda tracks: tracks.join(track, others[text]), f"Joined to track {track}")

        self.editor.ask(lambda read: Tracks(place[0], read).spans(), choose)
