"""How far a run has come, and the learning rate there."""

import math
from dataclasses import dataclass

from uavdetect.training.settings import TrainSettings

WARM_UP_SHARE = 0.04  # of each phase
FINAL_RATE_SHARE = 0.01
# BN over a few pictures scales away whatever is unusual in them. In detection nothing does, and a bright horizon can
# set off a hundred false alarms. So such a run ends with the statistics fixed, once the rate is low enough for that.
FEW_PICTURES, SETTLING_SHARE = 16, 0.2


@dataclass(frozen=True)
class Phase:
    frozen: bool
    rate: float
    batch: int
    settled: bool = False  # BN uses its stored statistics, as in detection


@dataclass(frozen=True)
class Schedule:
    """A frozen and then an unfrozen phase. Each anneals along a cosine, so unfreezing is a warm restart."""

    frozen_share: float
    frozen: Phase
    unfrozen: Phase
    settles: bool

    @classmethod
    def of(cls, settings: TrainSettings) -> "Schedule":
        assert settings.rate and settings.batch and settings.frozen_rate and settings.frozen_batch
        frozen = Phase(True, settings.frozen_rate, settings.frozen_batch)
        settles = (settings.micro_batch or settings.batch) < FEW_PICTURES
        return cls(settings.frozen_share or 0, frozen, Phase(False, settings.rate, settings.batch), settles)

    def at(self, progress: float) -> Phase:
        if progress < self.frozen_share or self.frozen_share == 1:
            phase, within = self.frozen, progress / self.frozen_share
        else:
            phase, within = self.unfrozen, (progress - self.frozen_share) / (1 - self.frozen_share)
        warm_up = min(1.0, 0.1 + within / WARM_UP_SHARE)
        cosine = FINAL_RATE_SHARE + (1 - FINAL_RATE_SHARE) * (1 + math.cos(math.pi * min(within, 1))) / 2
        settled = self.settles and within > 1 - SETTLING_SHARE and (not phase.frozen or self.frozen_share == 1)
        return Phase(phase.frozen, phase.rate * warm_up * cosine, phase.batch, settled)
