"""The form that a new run starts from."""

from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox

from app.forms import Fields, FormPane, folded
from app.page import MODEL_FILTER, Page
from app.widgets import ElidedLabel, column, label, row
from uavdetect.models.info import STARTER
from uavdetect.models.table import DEFAULT_MODEL, MODELS
from uavdetect.training.recipes import RECIPES
from uavdetect.training.settings import FROM_SCRATCH, TrainSettings

RECIPE_TITLES = {
    "auto": "Fit the data, machine and time",
    "lightweight-yolov4": "Lightweight YOLOv4 paper",
    "pruned-yolov3-spp3": "Pruned YOLOv3-SPP3 paper",
}
BASIC = ("recipe", "gpus", "model", "start_from", "backbone", "epochs", "minutes")
IMAGENET, BACKBONE_FILE, EARLIER_MODEL, SCRATCH = (
    "ImageNet backbone",
    "Backbone from a file…",
    "An earlier model…",
    "Random weights",
)
STARTER_MODEL = "The starter model"
WEIGHTS_FILTER = "Weights (*.safetensors *.pth *.bin)"
DEFAULT_EPOCHS = 100


class TrainSetup(FormPane):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self._file: Path | None = None
        self.model, self.start, self.unit = QComboBox(), QComboBox(), QComboBox()
        self.recipe, self.gpus = QComboBox(), Fields(TrainSettings, ["gpus"], none_text="One, if there is any")
        for name, title in RECIPE_TITLES.items():
            self.recipe.addItem(title, name)
        self.recipe.currentIndexChanged.connect(self._recipe_changed)
        self.model.setMaxVisibleItems(len(MODELS))
        self.model.addItems(list(MODELS))
        self.model.setCurrentText(DEFAULT_MODEL)
        self.model.currentTextChanged.connect(self._model_changed)
        self.start.activated.connect(lambda: self.choose_start(self.start.currentText()))
        self.unit.addItems(["minutes", "epochs"])
        self.unit.currentIndexChanged.connect(self._reset_amount)
        self.amount = QDoubleSpinBox()
        self.amount.setToolTip("The learning rate fits itself to this budget.")
        self._summary, self._file_name = label(style="muted", wrap=True), ElidedLabel("muted", is_name=True)

        self.advanced = Fields(TrainSettings, [name for name in TrainSettings.model_fields if name not in BASIC])
        model = column(label("Model"), self.model, self._summary, spacing=4)
        start = column(label("Start from"), self.start, self._file_name, spacing=4)
        budget = column(label("Train for"), row((self.amount, 1), (self.unit, 1)), spacing=4)
        recipe = column(label("Recipe"), self.recipe, spacing=4)
        self.fill(model, start, recipe, budget, self.gpus.form(), *folded(self.advanced))
        self._model_changed()

    def choose_start(self, choice: str) -> None:
        self._file = None
        if choice == BACKBONE_FILE:
            weights = MODELS[self.model.currentText()].backbone.weights
            self._file = self._page.ask_file(f"Choose the weights of {weights}", WEIGHTS_FILTER)
        elif choice == EARLIER_MODEL:
            self._file = self._page.ask_file("Choose the model to fine-tune", MODEL_FILTER)
        declined = choice in (BACKBONE_FILE, EARLIER_MODEL) and self._file is None
        self.start.setCurrentText(self.start.itemText(0) if declined else choice)
        self.model.setEnabled(self.start.currentText() != EARLIER_MODEL)
        self._file_name.setText(str(self._file or ""))
        self._file_name.setVisible(self._file is not None)

    def budget(self) -> dict[str, Any]:
        by_epochs = self.unit.currentText() == "epochs"
        return {"epochs": round(self.amount.value())} if by_epochs else {"minutes": self.amount.value()}

    def settings(self) -> TrainSettings:
        choice = self.start.currentText()
        values = self.advanced.values() | self.gpus.values() | self.budget() | {"recipe": self.recipe.currentData()}
        if choice in (STARTER_MODEL, EARLIER_MODEL):
            by_recipe = choice == STARTER_MODEL and values["recipe"] != "auto"  # which would name its own model
            return TrainSettings(**values, start_from=STARTER if by_recipe else self._file)
        backbone = {SCRATCH: FROM_SCRATCH, BACKBONE_FILE: str(self._file)}.get(choice)
        return TrainSettings(**values, model=self.model.currentText(), backbone=backbone)

    def _model_changed(self) -> None:
        self._summary.setText(MODELS[self.model.currentText()].summary)
        self.start.clear()
        if self.model.currentText() == DEFAULT_MODEL:
            self.start.addItem(STARTER_MODEL)
        if MODELS[self.model.currentText()].backbone.pretrained:
            self.start.addItems([IMAGENET, BACKBONE_FILE])
        self.start.addItems([SCRATCH, EARLIER_MODEL])
        self.choose_start(self.start.itemText(0))
        self._reset_amount()

    def _recipe_changed(self) -> None:
        recipe = RECIPES[self.recipe.currentData()]
        self.model.setCurrentText(recipe.get("model", self.model.currentText()))
        self.unit.setCurrentText("epochs" if recipe else "minutes")
        self._reset_amount()

    def _reset_amount(self) -> None:
        by_epochs = self.unit.currentText() == "epochs"
        self.amount.setDecimals(0 if by_epochs else 1)
        self.amount.setRange(1 if by_epochs else 0.1, 100_000)
        self.amount.setValue(
            RECIPES[self.recipe.currentData()].get("epochs", DEFAULT_EPOCHS)
            if by_epochs
            else MODELS[self.model.currentText()].family.defaults.minutes
        )
