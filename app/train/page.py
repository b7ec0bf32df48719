"""Queue runs, watch one, and compare them all."""

from collections.abc import Callable
from functools import partial

from pydantic import ValidationError
from PySide6.QtWidgets import QComboBox, QInputDialog, QLineEdit, QStackedWidget, QTabWidget

from app.dialogs import ask_form, ask_to_go_on
from app.jobs import Job, Worker
from app.page import Page, add_action
from app.session import Session
from app.train.all_runs import AllRuns
from app.train.run_view import RunView
from app.train.setup import WEIGHTS_FILTER, TrainSetup
from app.widgets import EmptyState, action_button, column, counted, holding, label, panel, row
from uavdetect.errors import USER_ERRORS, describe, first_complaint
from uavdetect.training.events import Event
from uavdetect.training.queue import Queue
from uavdetect.training.run import Run, RunRecord, Stop
from uavdetect.training.settings import FROM_SCRATCH, TrainSettings


class TrainPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.run: Run | None = None
        self.queue: Queue | None = None
        self._job: Job | None = None
        self._stopping: Stop | None = None
        self._was_live = False
        self._worker = Worker(self, self.banner.show_problem)

        self.start = add_action(self, "Start training", "Ctrl+Return", self._start)
        self.sweep = add_action(self, "Sweep…", "Ctrl+Shift+W", self._ask_sweep)
        self.finish = add_action(self, "Finish early", "Ctrl+Shift+Return", partial(self._stop, "finish"))
        self.cancel = add_action(self, "Cancel", "Ctrl+.", partial(self._stop, "cancel"))
        self.resume = add_action(self, "Resume", "Ctrl+Shift+R", self._resume)
        self.detect = add_action(self, "Watch it detect", "Ctrl+Shift+T", self._detect)
        self.sweep.setToolTip("Queue a run for each of several batch sizes and learning rates (Ctrl+Shift+W)")
        self.finish.setToolTip("Validate and save the model as it is now (Ctrl+Shift+Return)")
        self.cancel.setToolTip("Stop now, or leave the queue; the run can be resumed (Ctrl+.)")
        self.buttons = {action: action_button(action, action is self.start) for action in self.actions()}
        add_action(self, "Cancel every run", "Ctrl+Shift+.", self._cancel_all)

        self.setup, self.run_view, self.all_runs = TrainSetup(self), RunView(session), AllRuns(self)
        self.runs, self.waiting = QComboBox(), label(style="muted")
        self.runs.setMinimumWidth(230)
        self.runs.activated.connect(lambda: self._watch(self.runs.currentData()))
        self.all_runs.opened.connect(self._open)
        controls = (self.buttons[action] for action in (self.finish, self.cancel, self.resume, self.detect))
        self.tabs = QTabWidget()
        self.tabs.addTab(
            holding(column(row(self.runs, self.waiting, None, *controls), (self.run_view, 1), margin=2)), "Run"
        )
        self.tabs.addTab(self.all_runs, "Queue and past runs")
        self._right = QStackedWidget()
        self._right.addWidget(
            EmptyState(
                "chart-line",
                "No run yet",
                "Choose a model and press Start training. It learns from every labelled picture,\n"
                "and keeps some clips aside to measure itself on.",
            )
        )
        self._right.addWidget(self.tabs)
        starts = row((self.buttons[self.start], 1), self.buttons[self.sweep])
        left = panel(label("New run", "heading"), (self.setup, 1), starts, width=300)
        self._main = holding(row(left, (self._right, 1), spacing=12))
        self._no_project = self.no_project_view("Training needs a project with labelled pictures.")
        session.project_opened.connect(self._project_opened)
        self._project_opened()

    @property
    def is_training(self) -> bool:
        """Whether the run on screen trains, or waits for its turn."""
        return self._job is not None and self._was_live

    def may_close(self) -> bool:
        live = self._live_runs()
        if not live or (self._stopping and len(live) == 1):
            return True
        question = "Should the run go on?" if len(live) == 1 else f"Should the {len(live)} runs in the queue go on?"
        return ask_to_go_on(self, "Training", question, self._cancel_all)

    def _live_runs(self) -> list[Run]:
        return self.queue.live_runs() if self.queue else []

    def _project_opened(self) -> None:
        project = self.session.project
        self.show_view(self._main if project else self._no_project)
        self.queue = Queue(project) if project else None
        self.banner.clear()
        self.runs.clear()
        self._watch(None)
        if queue := self.queue:
            self._worker.call(
                lambda: (Run.all_in(queue.project.runs_folder), queue.live_runs()), partial(self._list_runs, queue)
            )

    def _list_runs(self, queue: Queue, found: tuple[list[Run], list[Run]]) -> None:
        if queue is self.queue:
            for run in reversed(found[0]):
                self._offer(run)
            if not self.run:
                self._watch(next(iter([*found[1], *found[0]]), None))

    def _open(self, run: Run) -> None:
        self.tabs.setCurrentIndex(0)
        self._watch(run)

    def _watch(self, run: Run | None) -> None:
        if self._job:
            self._job.abandon()
        self.run, self._stopping, self._job = run, None, None
        self.run_view.clear()
        if run and self.queue:
            self._was_live = self.queue.is_live(run)
            self._job = Job(self, self.queue.watch(run), self._heard, self.banner.show_problem, self._ended)
            self._offer(run)
            self.runs.setCurrentText(run.folder.name)
        self._refresh()

    def _offer(self, run: Run) -> None:
        if self.runs.findText(run.folder.name) < 0:
            self.runs.insertItem(0, run.folder.name, run)

    def _heard(self, events: list[Event]) -> None:
        self.run_view.add(events)
        if events:
            self._refresh()

    def _ended(self) -> None:
        self._job, ended = None, self.run_view.ended
        assert self.run
        if ended and ended.needs_backbone:
            self.banner.show_problem(
                "The ImageNet weights for this model could not be downloaded from huggingface.co.",
                ("Choose a local file…", partial(self._retry, self.run, False)),
                ("Train from scratch", partial(self._retry, self.run, True)),
            )
        elif ended and ended.outcome == "failed":
            self.banner.show_problem(f"{self.run.folder.name}: {ended.message}")
        if self._was_live and (live := self._live_runs()):
            self._watch(live[0])
        self._refresh()

    def _refresh(self) -> None:
        training, run, ended = self.is_training, self.run, self.run_view.ended
        live = [each.folder for each in self.queue.runs()] if self.queue and self.queue.is_working else []
        is_waiting = training and run is not None and run.folder in live[1:]
        self._right.setCurrentIndex(run is not None)
        self.start.setText("Add to the queue" if live else "Start training")
        self.waiting.setText(f"{counted(len(live) - 1, 'run')} waiting" if len(live) > 1 else "")
        if is_waiting:
            self.run_view.head.status.setText("Waiting for its turn.")
        for action in (self.start, self.sweep):
            action.setEnabled(self.queue is not None)
        self.finish.setEnabled(training and not self._stopping and not is_waiting)
        self.cancel.setEnabled(training and not self._stopping)
        self.resume.setEnabled(
            not training and run is not None and (run.record_file.exists() or run.request_file.exists())
        )
        self.resume.setText("Train on…" if ended and ended.outcome == "finished" else "Resume")
        self.detect.setEnabled(run is not None and run.best_file.exists())
        for action, shown in ((self.finish, training), (self.cancel, training), (self.resume, not training)):
            self.buttons[action].setVisible(shown)

    def _enqueue(self, add: Callable[[Queue], list[Run]]) -> list[Run]:
        assert self.queue
        self.banner.clear()
        self.session.store.flush()  # the trainer reads the label files
        try:
            runs = add(self.queue)
        except ValidationError as error:
            self.banner.show_problem(f"Cannot start: {first_complaint(error)}.")
            return []
        except USER_ERRORS as error:
            self.banner.show_problem(describe(error))
            return []
        self.queue.start()
        for run in runs:
            self._offer(run)
        if self.is_training and self.run:
            self.runs.setCurrentText(self.run.folder.name)
            self._refresh()
        else:
            self._watch(runs[0])
        return runs

    def _start(self) -> None:
        self._enqueue(lambda queue: [queue.add(self.setup.settings())])

    def _ask_sweep(self) -> None:
        batches, rates = QLineEdit(), QLineEdit("1e-4, 3e-4, 1e-3")
        batches.setPlaceholderText("Such as 8, 16, 32; or empty for the usual one")
        note = "Each pair is queued as a run, with the other settings and the time from the form."
        if ask_form(self, "Sweep", {"Batch sizes": batches, "Learning rates": rates}, "Queue them", note):
            runs = self._enqueue(lambda queue: queue.add_sweep(self.setup.settings(), batches.text(), rates.text()))
            if runs:
                self.all_runs.compare(runs)
                self.tabs.setCurrentIndex(1)

    def _retry(self, run: Run, from_scratch: bool) -> None:
        if backbone := FROM_SCRATCH if from_scratch else self.ask_file("Choose the ImageNet weights", WEIGHTS_FILTER):
            self._enqueue(lambda queue: [queue.add_resumed(run, TrainSettings(backbone=str(backbone)))])

    def _resume(self) -> None:
        run, ended = self.run, self.run_view.ended
        assert run
        budget: dict[str, float] = {}
        if run.request_file.exists():  # the queue was stopped from outside
            self._enqueue(lambda _: [run])
            return
        if ended and ended.outcome == "finished":
            saved = RunRecord.read(run.record_file).settings
            unit, amount = ("epochs", saved.epochs) if saved.epochs else ("minutes", saved.minutes or 1)
            total, accepted = QInputDialog.getInt(
                self, "Train on", f"Total {unit}", max(1, round(2 * amount)), 1, 100_000
            )
            if not accepted:
                return
            budget = {unit: total}
        self._enqueue(lambda queue: [queue.add_resumed(run, TrainSettings.model_validate(budget))])

    def _stop(self, how: Stop) -> None:
        assert self.run and self.queue
        self.run.request_stop(how) if how == "finish" else self.queue.cancel(self.run)
        self._stopping = how
        self.run_view.head.status.setText("Validating and saving…" if how == "finish" else "Saving…")
        self._refresh()

    def _cancel_all(self) -> None:
        for run in reversed(self._live_runs()):
            assert self.queue
            self.queue.cancel(run)

    def _detect(self) -> None:
        assert self.run
        self.session.detection_wanted.emit(self.run.best_file)
