"""Scoring the models on a split, and what follows from that: the tables, the report and the thresholds."""

from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QStackedWidget, QTabWidget, QWidget

from app.compare.contenders import Contenders
from app.compare.errors import ErrorsView
from app.forms import Fields, FormPane
from app.jobs import Job, Worker
from app.page import Page, add_action
from app.tables import Table
from app.widgets import EmptyState, ProgressRow, action_button, column, label, menu_button, panel, row
from uavdetect.errors import USER_ERRORS, describe
from uavdetect.evaluation.evaluate import evaluate, store_budget_threshold
from uavdetect.evaluation.evaluation import Evaluation
from uavdetect.evaluation.report import write_report
from uavdetect.evaluation.saving import write_csv
from uavdetect.evaluation.settings import EvaluateSettings
from uavdetect.evaluation.tables import TEXT, ScoreTable, Summary, summarise
from uavdetect.progress import Problem, Progress
from uavdetect.project.folder import Project


class ScoresTab(QWidget):
    started = Signal()
    stored = Signal()

    def __init__(self, page: Page, contenders: Contenders) -> None:
        super().__init__()
        self._page, self._contenders = page, contenders
        self.evaluation: Evaluation | None = None
        self.summary: Summary | None = None
        self.job: Job | None = None
        self._worker = Worker(self, page.banner.show_problem)

        self.score = add_action(page, "Score", "Ctrl+Return", self._start)
        self.report = add_action(page, "Save the report…", "Ctrl+S", partial(self._save, "scores.html", write_report))
        self.csv = add_action(
            page, "Save the scores as CSV…", "Ctrl+Shift+S", partial(self._save, "scores.csv", write_csv)
        )
        self.store = add_action(page, "Store the budget's thresholds in the models", "Ctrl+T", self._store)
        save = QMenu(self)
        save.addActions([self.report, self.csv, self.store])
        self.fields = Fields(EvaluateSettings, ["split", "video", "false_alarms", "keep_trained"], "test, or else val")
        editors: dict[str, Any] = self.fields.editors
        editors["video"].setChecked(True)
        editors["false_alarms"].setDecimals(1)
        editors["false_alarms"].setSingleStep(1)
        editors["false_alarms"].setKeyboardTracking(False)
        editors["false_alarms"].valueChanged.connect(self._budget_changed)
        editors["split"].setMinimumContentsLength(12)
        for name in ("video", "keep_trained"):
            editors[name].setText(EvaluateSettings.model_fields[name].title)
        options = label("Split"), editors["split"], editors["video"], editors["keep_trained"]
        budget = label("   False alarms an hour"), editors["false_alarms"]
        top = row(*options, *budget, None, menu_button("Save", save), action_button(self.score, primary=True))

        self.progress, self.tables, self.errors = (
            ProgressRow(lambda: self.job.cancel() if self.job else None),
            FormPane(),
            ErrorsView(page),
        )
        self.views, self._stack = QTabWidget(), QStackedWidget()
        self.views.setTabPosition(QTabWidget.TabPosition.South)
        self.views.addTab(self.tables, "Tables")
        self.views.addTab(self.errors, "Plots and errors")
        text = "Press Score to run the models on labelled clips that none of them has trained on."
        for view in (
            page.no_project_view("Scores need a project with labelled pictures."),
            EmptyState("chart-bar", "Nothing scored yet", text),
            self.views,
            EmptyState("chart-bar", "Scoring", "The other pages can be used meanwhile."),
        ):
            self._stack.addWidget(view)
        self.setLayout(layout := column(top, self.progress, (self._stack, 1), spacing=6))
        layout.setContentsMargins(0, 6, 0, 0)
        page.session.project_opened.connect(self._forget)
        self._refresh()

    def _forget(self) -> None:
        if self.job:
            self.job.abandon()
        self.evaluation = self.summary = self.job = None
        self._refresh()

    def _refresh(self) -> None:
        project, evaluation = self._page.session.project, self.evaluation
        self._stack.setCurrentIndex(2 if evaluation else 3 if self.job else int(bool(project)))
        self.progress.setVisible(bool(self.job))
        self.score.setEnabled(bool(project) and not self.job)
        for action in (self.report, self.csv):
            action.setEnabled(bool(evaluation))
        self.store.setEnabled(bool(evaluation and evaluation.models[0].video) and not self.job)

    def _start(self) -> None:
        project = self._page.session.project
        assert project
        self._page.banner.clear()
        self._page.session.store.flush()  # it reads the label files
        self.progress.begin("Reading the labels")
        work = _scored(project, list(dict.fromkeys(self._contenders.paths)), EvaluateSettings(**self.fields.values()))
        self.job = Job(self, work, self._heard, self._page.banner.show_problem, self._ended)
        self._refresh()
        self.started.emit()

    def _heard(self, event: Progress | Problem | tuple[Evaluation, Summary]) -> None:
        if isinstance(event, Progress):
            self.progress.advance(event)
        elif isinstance(event, Problem):
            self._page.banner.show_problem(event.message)
        else:
            self.evaluation = event[0]
            self._show(*event)

    def _ended(self) -> None:
        self.job = None
        self._refresh()

    def _budget_changed(self, budget: float) -> None:
        if evaluation := self.evaluation:
            self._worker.call(partial(_at_budget, evaluation, budget), partial(self._show, evaluation))

    def _show(self, evaluation: Evaluation, summary: Summary) -> None:
        if evaluation is not self.evaluation:
            return
        self.summary = summary
        lines = [label(text, "heading", wrap=True) for text in summary.verdicts]
        lines.append(label(" ".join([summary.scope, *summary.notes]), wrap=True))
        self.tables.fill(panel(*lines), *map(_table, summary.tables))
        self.errors.show_evaluation(evaluation)

    def _save(self, name: str, write: Callable[[Evaluation, Summary, Path], None]) -> None:
        page, evaluation, summary = self._page, self.evaluation, self.summary
        assert page.session.project and evaluation and summary
        if path := page.ask_save(page.session.project.root / name):
            self._worker.call(
                partial(write, evaluation, summary, path), lambda _: page.banner.show_note(f"Saved {path}.")
            )

    def _store(self) -> None:
        def stored(outcome: tuple[str, list[str]]) -> None:
            self._page.banner.clear()
            self._page.banner.show_note(" ".join([outcome[0], *outcome[1]]).strip())
            self.stored.emit()

        assert self.evaluation
        self._worker.call(partial(_store_all, self.evaluation), stored)


def _scored(project: Project, models: list[Path], settings: EvaluateSettings) -> Generator[object, None, None]:
    for event in evaluate(project, models, settings):
        if isinstance(event, Evaluation):
            for each in event.models:
                _ = each.pictures.confusion  # worked out here, and kept for the plots
            yield event, summarise(event)
        else:
            yield event


def _at_budget(evaluation: Evaluation, budget: float) -> Summary:
    evaluation.budget = budget
    return summarise(evaluation)


def _store_all(evaluation: Evaluation) -> tuple[str, list[str]]:
    done, notes = [], []
    for each in evaluation.models:
        try:
            done.append(f"{store_budget_threshold(each, evaluation.budget):g} in {each.name}")
        except USER_ERRORS as error:
            notes.append(describe(error))
    if done and evaluation.split == "test":
        notes.append("They were chosen on test, so its scores now flatter them; val is the place to choose.")
    return f"Stored {', '.join(done)}." if done else "", notes


def _table(scores: ScoreTable) -> QWidget:
    table = Table(scores.titles, wide=None)
    right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
    for item in [table.headerItem(), *(table.add_row(*texts) for texts in scores.texts)]:
        for place, (_, form) in enumerate(scores.columns):
            if form != TEXT:
                item.setTextAlignment(place, right)
    table.header().setMinimumSectionSize(72)
    table.setFixedHeight((len(scores.rows) + 1) * (table.fontMetrics().lineSpacing() + 7) + 14)
    return panel(label(scores.title, "heading"), label(scores.rule, "muted", wrap=True), table)
