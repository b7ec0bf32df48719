"""Start a run, and watch it or any earlier one."""

from collections.abc import Generator
from functools import partial

from pydantic import ValidationError
from PySide6.QtWidgets import QComboBox, QInputDialog, QMessageBox, QStackedWidget

from app.jobs import Job
from app.page import Page, add_action
from app.session import Session
from app.train.run_view import RunView
from app.train.setup import WEIGHTS_FILTER, TrainSetup
from app.widgets import EmptyState, action_button, column, holding, label, panel, row
from uavdetect.errors import first_complaint
from uavdetect.training.events import Event, Note
from uavdetect.training.run import Run, RunRecord, Stop
from uavdetect.training.settings import FROM_SCRATCH, TrainSettings
from uavdetect.training.watch import launch, watch


class TrainPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.run: Run | None = None
        self._job: Job | None = None
        self._launched = False
        self._stopping: Stop | None = None

        self.start = add_action(self, "Start training", "Ctrl+Return", self._start)
        self.finish = add_action(self, "Finish early", "Ctrl+Shift+Return", partial(self._stop, "finish"))
        self.cancel = add_action(self, "Cancel", "Ctrl+.", partial(self._stop, "cancel"))
        self.resume = add_action(self, "Resume", "Ctrl+Shift+R", self._resume)
        self.detect = add_action(self, "Watch it detect", "Ctrl+Shift+T", self._detect)
        self.finish.setToolTip("Validate and save the model as it is now (Ctrl+Shift+Return)")
        self.cancel.setToolTip("Stop now; the run can be resumed (Ctrl+.)")
        self.buttons = {action: action_button(action, action is self.start) for action in self.actions()}

        self.setup, self.run_view = TrainSetup(self), RunView(session)
        self.runs = QComboBox()
        self.runs.setMinimumWidth(230)
        self.runs.activated.connect(lambda: self._watch(self.runs.currentData()))
        controls = (self.buttons[action] for action in (self.finish, self.cancel, self.resume, self.detect))
        self._right = QStackedWidget()
        self._right.addWidget(
            EmptyState(
                "chart-line",
                "No run yet",
                "Choose a model and press Start training. It learns from every labelled picture,\n"
                "and keeps some clips aside to measure itself on.",
            )
        )
        header = row(label("Run", "heading"), self.runs, None, *controls)
        self._right.addWidget(holding(column(header, (self.run_view, 1))))
        left = panel(label("New run", "heading"), (self.setup, 1), self.buttons[self.start], width=300)
        self._main = holding(row(left, (self._right, 1), spacing=12))
        self._no_project = self.no_project_view("Training needs a project with labelled pictures.")
        session.project_opened.connect(self._project_opened)
        self._project_opened()

    @property
    def is_training(self) -> bool:
        return self._job is not None and (self._launched or (self.run is not None and self.run.is_active))

    def may_close(self) -> bool:
        if not self.is_training or self._stopping:
            return True
        box = QMessageBox(QMessageBox.Icon.Question, "A run is training", "Should the run go on?", parent=self)
        box.setInformativeText("It can train with the window closed. A stopped run can be resumed.")
        go_on = box.addButton("Let it go on", QMessageBox.ButtonRole.AcceptRole)
        stop = box.addButton("Stop it", QMessageBox.ButtonRole.DestructiveRole)
        box.addButton(QMessageBox.StandardButton.Cancel)
        box.exec()
        if box.clickedButton() is stop:
            self._stop("cancel")
        return box.clickedButton() in (go_on, stop)

    def _project_opened(self) -> None:
        project = self.session.project
        self.show_view(self._main if project else self._no_project)
        runs = Run.all_in(project.runs_folder) if project else []
        self.runs.clear()
        for run in runs:
            self.runs.addItem(run.folder.name, run)
        self._watch(runs[0] if runs else None)

    def _watch(self, run: Run | None) -> None:
        self._follow(run, watch(run) if run else None, launched=False)

    def _launch(self, run: Run, settings: TrainSettings, resume: bool) -> None:
        assert self.session.project
        if self.runs.findText(run.folder.name) < 0:
            self.runs.insertItem(0, run.folder.name, run)
        self._follow(run, launch(self.session.project, run, settings, resume), launched=True)

    def _follow(self, run: Run | None, events: Generator[list[Event], None, None] | None, launched: bool) -> None:
        if self._job:
            self._job.abandon()
        self.banner.clear()
        self.run, self._launched, self._stopping = run, launched, None
        self.run_view.clear()
        self._job = Job(self, events, self._heard, self.banner.show_problem, self._ended) if events else None
        if run:
            self.runs.setCurrentText(run.folder.name)
        self._refresh()

    def _heard(self, events: list[Event]) -> None:
        self.run_view.add(events)
        if self._stopping and any(isinstance(event, Note) for event in events):
            self._stop(self._stopping)  # a trainer clears requests from before it started
        if events:
            self._refresh()

    def _ended(self) -> None:
        self._job, ended = None, self.run_view.ended
        if ended and ended.needs_backbone:
            self.banner.show_problem(
                "The ImageNet weights for this model could not be downloaded from huggingface.co.",
                ("Choose a local file…", partial(self._retry, False)),
                ("Train from scratch", partial(self._retry, True)),
            )
        elif ended and ended.outcome == "failed":
            self.banner.show_problem(ended.message)
        self._refresh()

    def _refresh(self) -> None:
        training, run, ended = self.is_training, self.run, self.run_view.ended
        self._right.setCurrentIndex(run is not None)
        self.start.setEnabled(self.session.project is not None and not training)
        self.runs.setEnabled(not training)
        self.finish.setEnabled(training and not self._stopping)
        self.cancel.setEnabled(training and not self._stopping)
        self.resume.setEnabled(not training and run is not None and run.record_file.exists())
        self.resume.setText("Train on…" if ended and ended.outcome == "finished" else "Resume")
        self.detect.setEnabled(run is not None and run.best_file.exists())
        for action, shown in ((self.finish, training), (self.cancel, training), (self.resume, not training)):
            self.buttons[action].setVisible(shown)

    def _start(self) -> None:
        assert self.session.project
        try:
            settings = self.setup.settings()
        except ValidationError as error:
            self.banner.show_problem(f"Cannot start: {first_complaint(error)}.")
            return
        self._launch(Run.fresh_in(self.session.project.runs_folder, settings.model or "fine-tuned"), settings, False)

    def _retry(self, from_scratch: bool) -> None:
        assert self.run
        if backbone := FROM_SCRATCH if from_scratch else self.ask_file("Choose the ImageNet weights", WEIGHTS_FILTER):
            self._launch(self.run, TrainSettings(backbone=str(backbone)), resume=True)

    def _resume(self) -> None:
        assert self.run
        budget: dict[str, float] = {}
        ended = self.run_view.ended
        if ended and ended.outcome == "finished":
            saved = RunRecord.read(self.run.record_file).settings
            unit, amount = ("epochs", saved.epochs) if saved.epochs else ("minutes", saved.minutes or 1)
            total, accepted = QInputDialog.getInt(
                self, "Train on", f"Total {unit}", max(1, round(2 * amount)), 1, 100_000
            )
            if not accepted:
                return
            budget = {unit: total}
        self._launch(self.run, TrainSettings.model_validate(budget), True)

    def _stop(self, how: Stop) -> None:
        assert self.run
        self.run.request_stop(how)
        self._stopping = how
        self.run_view.status.setText("Validating and saving…" if how == "finish" else "Saving…")
        self._refresh()

    def _detect(self) -> None:
        assert self.run
        self.session.detection_wanted.emit(self.run.best_file)
