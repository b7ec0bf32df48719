"""Checking an export: given the same pictures, its networks must give what the original's do."""

import cv2
import numpy as np
import openvino as ov

from uavdetect.errors import Refusal
from uavdetect.inference.model import Model
from uavdetect.inference.torch_runtime import TorchRuntime
from uavdetect.models.centernet import NO_PEAK
from uavdetect.models.single_pass import SinglePassFinder
from uavdetect.models.table import model_spec
from uavdetect.models.trainable import Trainable

SIZES = ((640, 360), (253, 331))  # one is shrunk for most models, and one enlarged
TOLERANCE = 0.02  # of an output's range; OpenCV's resizing rounds in its own way


def check(original: Trainable, exported: Model) -> str:
    """In float32, so that this processor's half precision hides nothing. Return what was found."""
    assert exported.card
    settings, runtime, worst = {"INFERENCE_PRECISION_HINT": "f32"}, TorchRuntime(original), 0.0
    finder = model_spec(original.info.architecture).finder(original.info, runtime)
    for name, file in exported.card.networks.items():
        compiled = ov.Core().compile_model(exported.path.with_name(file), "CPU", settings)
        for count, picture in enumerate(map(_scene, SIZES), 1):
            if isinstance(finder, SinglePassFinder):
                inputs, (rows, scale) = [picture[None]], finder.candidates(picture)
                wanted = np.column_stack([rows[:, :4] * np.tile(scale, 2), rows[:, 4:]])[None]
            else:
                side = original.info.input_size
                crops = [
                    picture[:side, : count * side, 1].reshape(side, count, side).swapaxes(0, 1).copy(),
                    np.full(count, 48, "f4"),
                ]
                inputs = [picture[None, :320, :240, 1].copy()] if name == "search" else crops
                wanted = runtime.run(name, *inputs)
            got = compiled(inputs)[0]
            if got.shape != wanted.shape:
                raise Refusal(
                    f"The export's {name} has the shape {got.shape}, not {wanted.shape}. Nothing was written."
                )
            axes = (0, 1) if wanted.ndim == 3 else None
            if axes:  # where CenterNet's heat is flat, which cell counts as a peak is chance
                tied = (got[..., 4] <= NO_PEAK) != (wanted[..., 4] <= NO_PEAK)
                got = np.where(tied[..., None] & (wanted[..., 4:5] < got[..., 4].max() + 1), wanted, got)
            worst = np.max([worst, (np.abs(got - wanted).max(axes) / np.maximum(np.abs(wanted).max(axes), 1)).max()])
    if not worst <= TOLERANCE:
        raise Refusal(f"The export differs from the original by {worst:.1%} of its outputs. Nothing was written.")
    return f"On test pictures, its outputs are within {max(worst, 1e-4):.2%} of the original's."


def _scene(size: tuple[int, int]) -> np.ndarray:
    """Clouds with specks in them."""
    rng = np.random.default_rng(0)
    picture = cv2.resize(rng.integers(110, 230, (5, 7, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    for radius in range(1, 13):
        cv2.ellipse(picture, rng.integers(size).tolist(), (radius + 1, radius // 2 + 1), 0, 0, 360, (30, 30, 35), -1)
    return picture
