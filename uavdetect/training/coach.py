"""How pruning joins in the one training loop."""

from torch import Tensor

from uavdetect.models.trainable import Trainable
from uavdetect.training.events import Event


class Coach:
    """This one changes nothing."""

    def __init__(self) -> None:
        self.state: dict[str, Tensor] = {}  # saved with the checkpoint, and restored in place

    def attach(self, model: Trainable, average: Trainable) -> None:
        """Called once, with both on their device."""

    def losses(self) -> dict[str, Tensor]:
        """More losses, for the forward pass that has just run."""
        return {}

    def after_step(self, before: float, after: float, rate: float, loss: float) -> None:
        """The step took the run's progress from `before` to `after`. Its gradients are still there, unscaled."""

    def report(self) -> list[Event]:
        return []
