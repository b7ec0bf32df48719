"""Having a model propose boxes in the background, and accepting or rejecting them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox

from app.annotate.box_commands import BoxCommands
from app.annotate.track_commands import Place
from app.choices import ModelChoice
from app.dialogs import ask_form
from app.jobs import Job
from app.page import add_action, add_menu
from app.widgets import ProgressRow, counted
from uavdetect.assist.tracks import Tracks, accepted, rejected
from uavdetect.boxes import Boxes
from uavdetect.progress import Problem, Progress
from uavdetect.project.catalogue import Picture
from uavdetect.project.sequences import Sequence

MIN_SCORE = 0.05  # the field goes below it only to stand for the model's own threshold


class ProposalCommands(QObject):
    said = Signal(str)
    proposed = Signal(object)  # for these Pictures

    def __init__(
        self, boxes: BoxCommands, place_of: Callable[[Picture], Place | None], sequences: Callable[[], list[Sequence]]
    ) -> None:
        super().__init__(boxes)
        self.boxes, self.editor, self.page = boxes, boxes.editor, boxes.page
        self._place_of, self._sequences = place_of, sequences
        self.progress = ProgressRow(self.cancel)
        self.job: Job | None = None
        self._count = 0

        self.menu = add_menu(self.page, "Proposals")
        self.propose = add_action(self.menu, "Pre-label…", "P", self._ask, "auto-fix")
        self.propose.setToolTip("Have a model propose boxes, in the background (P)")
        self.verdicts = [
            add_action(self.menu, text, keys, self.editor.deferring(work))
            for text, keys, work in (
                ("Accept", ["Return", "Enter"], partial(self._judge, accepted)),
                ("Accept the track", ["Shift+Return", "Shift+Enter"], partial(self._judge_track, True)),
                ("Reject", "R", partial(self._judge, rejected)),
                ("Reject the track", "Shift+R", partial(self._judge_track, False)),
            )
        ]

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()

    def _ask(self) -> None:
        current, project = self.editor.current, self.page.session.project
        if not current or not project or not (place := self._place_of(current.picture)) or self.job:
            return
        model, scope, threshold = ModelChoice(self.page), QComboBox(), QDoubleSpinBox()
        scope.addItems(["All pictures, this clip first", "This clip"])
        threshold.setRange(0, 0.95)
        threshold.setSingleStep(0.05)
        threshold.setSpecialValueText("The model's own")
        threshold.editingFinished.connect(
            lambda: threshold.setValue(threshold.value() and max(threshold.value(), MIN_SCORE))
        )
        note = "Proposals never replace a box, and are not trained on until you accept them. You can go on labelling."
        if ask_form(self.page, "Pre-label", {"Model": model, "For": scope, "Least score": threshold}, "Propose", note):
            others = [] if scope.currentIndex() else [each for each in self._sequences() if each is not place[0]]
            self._count = 0
            self.progress.begin("Preparing the model…")
            work = _propose(project, [place[0], *others], model.path, threshold.value() or None)
            self.job = Job(self, work, self._heard, self.page.banner.show_problem, self._ended)

    def _heard(self, event: Any) -> None:
        if isinstance(event, Progress):
            self.progress.advance(event)
        elif isinstance(event, Problem):
            self.page.banner.show_problem(event.message)
        else:
            self._count += event.boxes
            self.proposed.emit(event.pictures)
            self.editor.refresh_proposals()

    def _ended(self) -> None:
        self.job = None
        self.progress.hide()
        self.said.emit(
            f"{counted(self._count, 'box', 'boxes')} proposed. N goes to the next picture that needs a look."
        )

    def _chosen(self) -> Boxes:
        """The selected proposal, or else all of the picture's."""
        proposals, row = self.boxes.tool.proposals, self.boxes.tool.selected_proposal
        return proposals if row is None else proposals[[row]]

    def _judge(self, verdict: Callable) -> None:
        if (current := self.editor.current) and self.editor.change(verdict(current.labelling, self._chosen())):
            self.boxes.select(len(self.boxes.boxes) - 1 if verdict is accepted else None)

    def _judge_track(self, accept: bool) -> None:
        current, chosen = self.editor.current, self._chosen()
        if not current or not len(chosen) or not (place := self._place_of(current.picture)):
            return
        if len(chosen) > 1:
            self.said.emit("Click the proposal whose track you mean.")
            return
        judge, verb = (Tracks.accept, "Accepted") if accept else (Tracks.reject, "Rejected")

        def done(step: Any) -> None:
            self.boxes.select(len(self.boxes.boxes) - 1 if accept else None)
            self.said.emit(f"{verb} in {counted(len(step.edits), 'picture')}.")

        self.editor.store.perform(lambda read: judge(Tracks(place[0], read), int(chosen.tracks[0])), done)


def _propose(*arguments: Any) -> Any:
    from uavdetect.assist.propose import propose  # on the job's thread: it loads the runtimes

    yield from propose(*arguments)
