"""One run as its events tell it: status, progress, plots, sample predictions and notes."""

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from app.session import Session
from app.train.plots import RunPlots
from app.train.previews import Previews
from app.widgets import ElidedLabel, clock, column, label, panel, progress_bar, row, set_share
from uavdetect.training.events import Ended, Event, Started, Step, Validation


class RunView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self.validations: list[Validation] = []
        self.ended: Ended | None = None
        self.status, self.time_left, self.bar = ElidedLabel(), label(style="muted"), progress_bar()
        self.plots, self.previews = RunPlots(), Previews(session)
        self._scores = ElidedLabel("muted")
        self.notes = QPlainTextEdit(readOnly=True)
        self.notes.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 10)
        heading = row(label("Sample predictions", "heading"), (self._scores, 1), spacing=12)
        self.setLayout(
            column(
                row((self.status, 1), self.time_left),
                self.bar,
                (panel(self.plots), 1),
                panel(heading, self.previews),
                self.notes,
            )
        )

    def clear(self) -> None:
        self.steps, self.validations, self.ended = [], [], None
        self.notes.clear()
        self.starting()
        self._draw()

    def starting(self) -> None:
        self.ended = None
        self.status.setText("Starting…")
        self.time_left.clear()
        set_share(self.bar, None)

    def add(self, events: list[Event]) -> None:
        for event in events:
            self.ended = event if isinstance(event, Ended) else None
            if isinstance(event, Step):
                self.steps.append(event)
                continue
            self.notes.appendPlainText(str(event))
            if isinstance(event, Validation):
                self.validations.append(event)
            elif isinstance(event, Started):  # what came after the checkpoint was lost
                self.steps = [step for step in self.steps if step.step <= event.step]
                self.validations = [each for each in self.validations if each.step <= event.step]
        if not events:
            return
        last = events[-1]
        self.status.setText("Failed" if self.ended and self.ended.outcome == "failed" else str(last))
        if isinstance(last, Step):
            self.time_left.setText(f"{clock(last.seconds_left)} left")
        if self.ended:
            self.time_left.clear()
        if self.steps or self.ended:
            set_share(self.bar, self.steps[-1].progress if self.steps else 0)
        self._draw()

    def _draw(self) -> None:
        self.plots.draw(self.steps, self.validations)
        latest = self.validations[-1] if self.validations else None
        self.previews.show_previews(latest.previews if latest else [])
        by_class = ", ".join(f"{name} {score:.2f}" for name, score in latest.ap50.items()) if latest else ""
        self._scores.setText(f"Dashed boxes are labels.  AP50: {by_class}" if latest else "After the first validation")
