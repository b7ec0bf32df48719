"""One run as its events tell it: status, progress, plots, sample predictions and notes."""

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from app.session import Session
from app.train.plots import RunPlots
from app.train.previews import Previews
from app.widgets import ElidedLabel, clock, column, label, panel, progress_bar, row, set_share
from uavdetect.training.events import Ended, Event, Stage, Step
from uavdetect.training.history import Curves


class RunStatus(QWidget):
    """The latest event and the progress. `notes` holds the rest, for its owner to place."""

    def __init__(self) -> None:
        super().__init__()
        self.status, self.time_left, self.bar = ElidedLabel(), label(style="muted"), progress_bar()
        self.notes = QPlainTextEdit(readOnly=True)
        self.notes.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 10)
        self.setLayout(column(row((self.status, 1), self.time_left), self.bar))
        self.clear()

    def clear(self) -> None:
        self.notes.clear()
        self.status.setText("Starting…")
        self.time_left.clear()
        self._stage, self._share = "", 0.0
        set_share(self.bar, None)

    def add(self, events: list[Event]) -> None:
        for event, following in zip(events, [*events[1:], None], strict=False):
            if isinstance(event, Step) and isinstance(following, Step):
                continue
            if isinstance(event, Step):
                self._share = event.progress
                self.status.setText(f"{self._stage}{event}")
                self.time_left.setText(f"{clock(event.seconds_left)} left{' in this stage' * bool(self._stage)}")
            else:
                self.notes.appendPlainText(str(event))
                self.status.setText("Failed" if isinstance(event, Ended) and event.outcome == "failed" else str(event))
            if isinstance(event, Stage):
                self._stage = f"{event} "
            if isinstance(event, Stage | Ended):
                self.time_left.clear()
            if isinstance(event, Step | Stage | Ended):
                set_share(self.bar, None if isinstance(event, Stage) else self._share)


class RunView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.curves, self._session = Curves(), session
        self.head, self.plots, self.previews = RunStatus(), RunPlots(), Previews(session)
        self._scores = ElidedLabel("muted")
        heading = row(label("Sample predictions", "heading"), (self._scores, 1), spacing=12)
        self.setLayout(column(self.head, (panel(self.plots), 1), panel(heading, self.previews), self.head.notes))

    @property
    def steps(self) -> list[Step]:
        return self.curves.steps

    @property
    def ended(self) -> Ended | None:
        return self.curves.ended

    def clear(self) -> None:
        self.curves = Curves()
        self.head.clear()
        self._draw()

    def add(self, events: list[Event]) -> None:
        for event in events:
            self.curves.add(event)
        if events:
            self.head.add(events)
            self._draw()

    def _draw(self) -> None:
        latest = self.curves.validations[-1] if self.curves.validations else None
        self.plots.draw(self.curves, self._session.colours(latest.ap50 if latest else ()))
        self.previews.show_previews(latest.previews if latest else [])
        self._scores.setText("Dashed boxes are labels" if latest else "After the first validation")
