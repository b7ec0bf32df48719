"""Prune a model, watch each stage, and pick among the cuts."""

from functools import partial
from pathlib import Path

from pydantic import ValidationError
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QStackedWidget

from app.dialogs import ask_to_go_on
from app.jobs import Job, Worker
from app.page import Page, add_action, add_separator
from app.prune.setup import PruneSetup
from app.prune.view import PruneView
from app.session import Session
from app.widgets import EmptyState, action_button, column, holding, label, panel, row
from uavdetect.errors import USER_ERRORS, describe, first_complaint
from uavdetect.models.info import model_stem
from uavdetect.project.folder import Project
from uavdetect.pruning.prune import prunable_file, prune_in_child
from uavdetect.pruning.run import PruneRun
from uavdetect.pruning.settings import PruneSettings
from uavdetect.training.events import Event, Point
from uavdetect.training.processes import Child, watch
from uavdetect.training.run import Stop


class PrunePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.run: PruneRun | None = None
        self.is_pruning = False  # the run on screen
        self._job: Job | None = None
        self._stopping = False
        self._worker = Worker(self, self.banner.show_problem)

        self.start = add_action(self, "Start pruning", "Ctrl+Return", self._start)
        self.finish = add_action(self, "End this stage", "Ctrl+Shift+Return", partial(self._stop, "finish"))
        self.cancel = add_action(self, "Cancel", "Ctrl+.", partial(self._stop, "cancel"))
        self.resume = add_action(self, "Resume", "Ctrl+Shift+R", partial(self._resume, PruneSettings()))
        self.detect = add_action(self, "Watch it detect", "Ctrl+Shift+T", self._detect)
        add_separator(self)
        self.sweep = add_action(self, "Sweep blocks here", "Ctrl+B", self._sweep_blocks)
        self.tune = add_action(self, "Fine-tune this cut", "Ctrl+T", self._tune)
        self.finish.setToolTip("End this training as it is now, and go on to the next stage (Ctrl+Shift+Return)")
        self.cancel.setToolTip("Stop now; the run can be resumed (Ctrl+.)")
        self.sweep.setToolTip("Measure removing residual blocks, at the picked ratio (Ctrl+B)")
        self.buttons = {
            action: action_button(action, action in (self.start, self.tune))
            for action in self.actions()
            if not action.isSeparator()
        }
        self.setup, self.view = PruneSetup(self), PruneView(self.buttons[self.sweep], self.buttons[self.tune])
        for text, key, ratios, blocks in (
            ("Pick a higher ratio", "Alt+Right", 1, 0),
            ("Pick a lower ratio", "Alt+Left", -1, 0),
            ("Pick more blocks", "Alt+Up", 0, 1),
            ("Pick fewer blocks", "Alt+Down", 0, -1),
        ):
            add_action(self, text, key, partial(self.view.step, ratios, blocks))
        self.view.picked_changed.connect(self._refresh)

        self.runs = QComboBox()
        self.runs.setMinimumWidth(300)
        self.runs.activated.connect(lambda: self._watch(self.runs.currentData()))
        controls = (self.buttons[action] for action in (self.finish, self.cancel, self.resume, self.detect))
        self._right = QStackedWidget()
        self._right.addWidget(
            EmptyState(
                "content-cut",
                "Nothing pruned yet",
                "Choose a trained model and press Start pruning. You get a smaller, faster copy,\n"
                "measured against its parent, which stays as it is.",
            )
        )
        self._right.addWidget(holding(column(row(self.runs, None, *controls), (self.view, 1))))
        left = panel(label("New pruning", "heading"), (self.setup, 1), self.buttons[self.start], width=300)
        self._main = holding(row(left, (self._right, 1), spacing=12))
        self._no_project = self.no_project_view("Pruning needs a project with labelled pictures.")
        session.project_opened.connect(self._project_opened)
        self._project_opened()

    def showEvent(self, event: QShowEvent) -> None:
        self.setup.model.list_models(choose_new=True)

    def may_close(self) -> bool:
        if self._stopping or not self._live_runs():
            return True
        return ask_to_go_on(self, "Pruning", "Should it go on?", self._cancel_all)

    def _cancel_all(self) -> None:
        for run in self._live_runs():
            run.request_stop("cancel")

    def _live_runs(self) -> list[PruneRun]:
        starting = [self.run] if self.run and self.is_pruning else []
        project = self.session.project
        return starting + [run for run in (PruneRun.all_in(project.runs_folder) if project else ()) if run.is_active]

    def _project_opened(self) -> None:
        self.show_view(self._main if self.session.project else self._no_project)
        self.runs.clear()
        self._watch(None)
        if self.isVisible():
            self.setup.model.list_models(choose_new=True)
        if project := self.session.project:
            self._worker.call(partial(PruneRun.all_in, project.runs_folder), partial(self._list_runs, project))

    def _list_runs(self, project: Project, runs: list[PruneRun]) -> None:
        if project is self.session.project:
            for run in runs:
                if self.runs.findText(run.folder.name) < 0:
                    self.runs.addItem(run.folder.name, run)
            if not self.run:
                self._watch(self.runs.currentData())

    def _watch(self, run: PruneRun | None, child: Child | None = None) -> None:
        if self._job:
            self._job.abandon()
        self.run, self._job, self._stopping = run, None, False
        self.is_pruning = bool(run and (child or run.is_active))
        self.banner.clear()
        self.view.clear()
        if run:
            events = child.watch(earlier=True) if child else watch(run, lambda: run.is_active)
            self._job = Job(self, events, self._heard, self.banner.show_problem, self._ended)
        self._refresh()

    def _heard(self, events: list[Event]) -> None:
        self.view.add(events)
        if events:
            self._refresh()

    def _ended(self) -> None:
        if self.is_pruning:
            self.setup.model.list_models()  # so that its result is not taken for a new model to prune
        self._job, self.is_pruning, story = None, False, self.view.story
        if story.ended and story.ended.outcome == "failed":
            cut = story.cut
            if cut and story.destroys(cut) and story.ended.message.startswith(story.warning(cut)):
                self._warn(cut)
            else:
                self.banner.show_problem(story.ended.message)
        self._refresh()

    def _refresh(self) -> None:
        run, busy, story, picked = self.run, self.is_pruning, self.view.story, self.view.picked
        outcome = story.ended and story.ended.outcome
        trains = story.stage is not None and story.stage.name not in ("sweep", "compare")
        self._right.setCurrentIndex(run is not None)
        self.start.setEnabled(self.session.project is not None and not busy)
        self.finish.setEnabled(busy and trains and not self._stopping)
        self.cancel.setEnabled(busy and not self._stopping)
        self.resume.setEnabled(
            not busy and outcome in ("cancelled", "failed") and bool(run and run.record_file.exists())
        )
        self.detect.setEnabled(run is not None and run.best_file.exists())
        self.tune.setEnabled(not busy and picked is not None)
        self.sweep.setEnabled(not busy and picked is not None and len(story.by_blocks(picked.ratio or 0)) == 1)
        for action, shown in ((self.finish, busy), (self.cancel, busy), (self.resume, self.resume.isEnabled())):
            self.buttons[action].setVisible(shown)

    def _start(self) -> None:
        assert self.session.project
        self.banner.clear()
        try:
            model, settings = prunable_file(self.setup.model.path), self.setup.settings()
        except ValidationError as error:
            self.banner.show_problem(f"Cannot start: {first_complaint(error)}.")
            return
        except USER_ERRORS as error:
            self.banner.show_problem(describe(error))
            return
        run = PruneRun.fresh_in(self.session.project.runs_folder, f"{model_stem(model)}-pruned")
        self.runs.insertItem(0, run.folder.name, run)
        self.runs.setCurrentIndex(0)
        self._launch(model, run, settings, resume=False)

    def _resume(self, settings: PruneSettings) -> None:
        assert self.run
        self._launch(self.run.parent_file, self.run, settings, resume=True)

    def _launch(self, model: Path, run: PruneRun, settings: PruneSettings, resume: bool) -> None:
        assert self.session.project
        self.session.store.flush()  # the run reads the label files
        try:
            self._watch(run, prune_in_child(self.session.project, model, run, settings, resume))
        except USER_ERRORS as error:
            self.banner.show_problem(describe(error))

    def _sweep_blocks(self) -> None:
        assert self.view.picked
        self._resume(PruneSettings(ratio=self.view.picked.ratio, wait=True))

    def _tune(self) -> None:
        cut = self.view.picked
        assert cut
        if self.view.story.destroys(cut):
            self._warn(cut)
        else:
            self._resume(PruneSettings(ratio=cut.ratio, blocks=cut.blocks))

    def _warn(self, cut: Point) -> None:
        forced = PruneSettings(ratio=cut.ratio, blocks=cut.blocks, force=True)
        self.banner.clear()
        self.banner.show_problem(self.view.story.warning(cut), ("Fine-tune it anyway", partial(self._resume, forced)))

    def _stop(self, how: Stop) -> None:
        assert self.run
        self.run.request_stop(how)
        self._stopping = how == "cancel"
        self.view.head.status.setText("Saving…" if self._stopping else "Validating and saving…")
        self._refresh()

    def _detect(self) -> None:
        assert self.run
        self.session.detection_wanted.emit(self.run.best_file)
