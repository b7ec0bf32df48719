"""One run as its events tell it: status, progress, plots, sample predictions and notes."""

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from app.session import Session
from app.train.plots import RunPlots
from app.train.previews import Previews
from app.widgets import ElidedLabel, clock, column, label, panel, progress_bar, row, set_share
from uavdetect.training.events import Ended, Event, Step
from uavdetect.training.history import Curves


class RunView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.curves, self._session = Curves(), session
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

    @property
    def steps(self) -> list[Step]:
        return self.curves.steps

    @property
    def ended(self) -> Ended | None:
        return self.curves.ended

    def clear(self) -> None:
        self.curves = Curves()
        self.notes.clear()
        self.status.setText("Starting…")
        self.time_left.clear()
        set_share(self.bar, None)
        self._draw()

    def add(self, events: list[Event]) -> None:
        for event in events:
            self.curves.add(event)
            if not isinstance(event, Step):
                self.notes.appendPlainText(str(event))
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
        latest = self.curves.validations[-1] if self.curves.validations else None
        self.plots.draw(self.curves, self._session.colours(latest.ap50 if latest else ()))
        self.previews.show_previews(latest.previews if latest else [])
        self._scores.setText("Dashed boxes are labels" if latest else "After the first validation")
