"""The form that a pruning run starts from."""

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox

from app.choices import ModelChoice
from app.forms import Fields, FormPane, folded
from app.page import Page
from app.widgets import column, holding, label
from uavdetect.pruning.settings import DEFAULT_MINUTES, PruneSettings

FASTEST, BY_HAND, GIVEN = "The fastest that stays as good", "Let me pick from the sweeps", "A given ratio and blocks"
GOALS = {
    FASTEST: "It sparsifies, measures cuts, picks one and fine-tunes it, all by itself.",
    BY_HAND: "It sparsifies and measures cuts, and then waits for you to click one.",
    GIVEN: "It makes the model sparse enough for this cut. The paper's is 0.9 and 14.",
}
BASIC = ("ratio", "blocks", "within", "wait", "force", "minutes")


class PruneSetup(FormPane):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self.model, self.goal, self.minutes = ModelChoice(page), QComboBox(), QDoubleSpinBox()
        self.goal.addItems(list(GOALS))
        self.goal.currentIndexChanged.connect(self._goal_changed)
        self.minutes.setDecimals(1)
        self.minutes.setRange(0.1, 100_000)
        self.minutes.setSuffix(" minutes")
        self.minutes.setValue(DEFAULT_MINUTES)
        self.minutes.setToolTip("For all stages together. Epochs, or the paper's recipe, take its place.")
        self.within, self.cut = Fields(PruneSettings, ["within"]), Fields(PruneSettings, ["ratio", "blocks"], "")
        self.cut.editors["ratio"].setProperty("value", 0.9)
        self.advanced = Fields(PruneSettings, [name for name in PruneSettings.model_fields if name not in BASIC])
        self._about = label(style="muted", wrap=True)
        self._within, self._cut = holding(self.within.form()), holding(self.cut.form())
        self.fill(
            column(label("Model"), self.model, spacing=4),
            column(label("Cut"), self.goal, self._about, self._within, self._cut, spacing=6),
            column(label("Time"), self.minutes, spacing=4),
            *folded(self.advanced),
        )
        self._goal_changed()

    def settings(self) -> PruneSettings:
        goal, values = self.goal.currentText(), self.advanced.values()
        if values["tune_epochs"] is None and values["recipe"] == "auto":
            values["minutes"] = self.minutes.value()
        return PruneSettings(**values | (self.cut if goal == GIVEN else self.within).values(), wait=goal == BY_HAND)

    def _goal_changed(self) -> None:
        goal = self.goal.currentText()
        self._about.setText(GOALS[goal])
        self._within.setVisible(goal == FASTEST)
        self._cut.setVisible(goal == GIVEN)
