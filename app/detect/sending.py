"""The keys that send a frame or a track to the project."""

from collections.abc import Callable, Generator
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np
from PySide6.QtCore import QObject

from app.detect.live import Live
from app.dialogs import ask_class
from app.jobs import Job
from app.page import add_action, add_menu
from app.widgets import counted
from uavdetect.assist.feedback import Sent, Shot, frames_to_send, relabelled, send, send_live, verdicts
from uavdetect.boxes import Boxes
from uavdetect.progress import Progress
from uavdetect.project.edits import Step
from uavdetect.project.folder import Project

if TYPE_CHECKING:
    from app.detect.page import DetectPage

Verdict = Literal["proposal", "nothing", "class"]


class Sending(QObject):
    def __init__(self, page: "DetectPage") -> None:
        super().__init__(page)
        self.page = page
        self.job: Job | None = None
        self._step: Step | None = None
        self.menu = add_menu(page, "Send to Annotate")
        keys: tuple[tuple[str, str, Verdict], ...] = (
            ("as proposals", "P", "proposal"),
            ("as not a drone, nor any target", "N", "nothing"),
            ("as another class…", "C", "class"),
        )
        for what, shift, whole in (("Send the frame", "", False), ("Send the track", "Shift+", True)):
            for text, key, verdict in keys:
                add_action(self.menu, f"{what} {text}", shift + key, partial(self._send, whole, verdict))
            self.menu.addSeparator()
        add_action(self.menu, "Undo the last verdict", "Ctrl+Z", self._undo)

    def _send(self, whole_track: bool, verdict: Verdict) -> None:
        page, session = self.page, self.page.session
        if self.job or not page.player.picture:
            return
        page.banner.clear()
        if not (project := session.project):
            page.banner.show_note(
                "Frames are sent to a project.", ("New project…", partial(session.project_wanted.emit, True))
            )
            return
        page.player.pause()
        meant, label = page.layer.meant, None
        if not len(meant) and (whole_track or verdict != "proposal"):
            page.banner.show_note("No box is shown in this frame. P sends it as it is, to be labelled.")
            return
        if verdict == "class":
            names = list(dict.fromkeys([*session.classes, *page.findings.results.classes]))
            if not (label := ask_class(page, "It really is", names, meant.labels[0])):
                return
        shots = self._shots(meant, whole_track)
        page.progress.begin("Sending…")
        work = self._work(project, relabelled(shots, label) if label else shots)
        self.job = Job(self, work, partial(self._heard, project, verdict, label), page.banner.show_problem, self._ended)

    def _shots(self, meant: Boxes, whole_track: bool) -> dict[int, Shot]:
        page, results = self.page, self.page.findings.results
        if not (whole_track and meant.tracks.any()) or isinstance(page.work, Live):
            return {page.player.number or 0: Shot(meant, self._sure(page.layer.boxes))}
        rows, track = results.rows, meant.tracks[0]
        numbers = np.unique(rows["picture"][(rows["track"] == track) & (rows["score"] >= page.layer.threshold)])
        frames = {number: results[number] for number in frames_to_send(numbers)}
        return {number: Shot(boxes[boxes.tracks == track][:1], self._sure(boxes)) for number, boxes in frames.items()}

    def _sure(self, boxes: Boxes) -> Boxes:
        """Whatever the filters hide: a target that is out of sight must not be taught as background."""
        analyst = self.page.work and self.page.work.analyst
        return boxes[boxes.scores >= min(self.page.layer.threshold, analyst.model.threshold if analyst else 1)]

    def _work(self, project: Project, shots: dict[int, Shot]) -> Generator[Progress | Sent, None, None]:
        work, picture = self.page.work, self.page.player.picture
        assert work and picture
        if not isinstance(work, Live):
            return send(project, work.source, shots)
        moment = f"{work.began + timedelta(seconds=self.page.live_time):%Y%m%d-%H_%M%S%f}"[:-3]  # a clip an hour
        return send_live(project, f"{work.source.stem}-{moment}", picture.pixels[..., 2::-1], *shots.values())

    def _heard(self, project: Project, verdict: Verdict, label: str | None, event: Progress | Sent) -> None:
        session = self.page.session
        if isinstance(event, Progress):
            self.page.progress.advance(event)
        elif project is session.project and verdict == "proposal":
            self._tell(event, f"Sent {counted(len(event.shots), 'picture')} with proposals.")
        elif project is session.project:
            session.store.perform(partial(verdicts, event, label), partial(self._judged, event, label))

    def _judged(self, sent: Sent, label: str | None, step: Step) -> None:
        self._step = step
        done = {edit.picture for edit in step.edits if edit.after.annotation != edit.before.annotation}
        rest = [picture.labelled for picture in sent.shots if picture not in done]
        message = f"{counted(len(done), 'picture')} saved {f'with this {label}' if label else 'without this box'}."
        if any(rest):
            message += f" {sum(rest)} had labels already, which stay."
        if not all(rest):
            message += f" In {rest.count(False)} more there are other boxes, which need a look on Annotate."
        if sent.held_out:
            message += f" The clip is in {sent.held_out}, so it is not trained on."
        self._tell(sent, message, *[("Undo", self._undo)] * bool(step.edits))

    def _tell(self, sent: Sent, message: str, *offers: tuple[str, Callable[[], object]]) -> None:
        session = self.page.session
        session.store.when_saved(session.pictures_changed.emit)
        show = partial(session.picture_wanted.emit, next(iter(sent.shots)), None)
        self.page.banner.show_note(message, *offers, ("Open on Annotate", show))

    def _undo(self) -> None:
        store = self.page.session.store
        if store.history.done and store.history.done[-1] is self._step and store.undo():
            store.when_saved(self.page.session.pictures_changed.emit)
            self.page.banner.show_note("Undone. The pictures stay in the project, with proposals.")

    def _ended(self) -> None:
        self.job = None
        self.page.refresh()
