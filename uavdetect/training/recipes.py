"""The papers' recipes, as settings. What the user sets wins over them."""

from typing import Any

from uavdetect.models.table import model_spec
from uavdetect.training.settings import TrainSettings

RECIPES: dict[str, dict[str, Any]] = {
    "auto": {},
    "lightweight-yolov4": {
        "model": "yolov4-lite-mobilenetv1",
        "activation": "mish",
        "mosaic": True,
        "epochs": 100,
        "frozen_share": 0.5,
        "frozen_batch": 128,
        "frozen_rate": 1e-3,
        "batch": 64,
        "rate": 1e-4,
        "val_share": 0.1,
    },
    "pruned-yolov3-spp3": {
        "model": "yolov3-spp3",
        "optimiser": "sgd",
        "mosaic": False,
        "epochs": 300,
        "frozen_share": 0.0,
        "batch": 20,
        "rate": 1e-3,
        "val_share": 0.2,
    },
}


def with_recipe(settings: TrainSettings) -> TrainSettings:
    """Fill in what the recipe says and the settings leave open."""
    values = dict(RECIPES[settings.recipe])
    if not values:
        return settings
    if settings.minutes:
        del values["epochs"]
    if settings.start_from:  # which settles the network
        del values["model"]
    elif (family := model_spec(settings.model or values["model"]).family).takes_crops and not settings.full_resolution:
        values |= {"full_resolution": False, "crop": settings.input_size or family.defaults.input_size}
    return settings.model_copy(update={name: v for name, v in values.items() if getattr(settings, name) is None})
