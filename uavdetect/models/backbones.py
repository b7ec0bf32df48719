"""timm's classifiers cut down to feature extractors, and their ImageNet weights."""

import logging
from pathlib import Path

import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file
from torch import Tensor, nn

from uavdetect.errors import BadFile, NoBackbone
from uavdetect.files import require_file
from uavdetect.models.table import BackboneSpec

WEIGHTS_FILE = "model.safetensors"
PROBE_SIDE = 64


class Backbone(nn.Module):
    """Runs its parts in order, and gives the last feature map of each stride."""

    def __init__(self, parts: dict[str, nn.Module]) -> None:
        super().__init__()
        for name, part in parts.items():
            self.add_module(name, part)
        self._taps: dict[int, int] = {}  # stride -> stage
        self.channels: dict[int, int] = {}  # by stride
        with torch.no_grad():
            for stage, features in enumerate(self.eval()._stages(torch.zeros(1, 3, PROBE_SIDE, PROBE_SIDE))):
                stride = PROBE_SIDE // features.shape[-1]
                self._taps[stride], self.channels[stride] = stage, features.shape[1]
        self.train()

    def forward(self, pictures: Tensor) -> dict[int, Tensor]:
        stages = self._stages(pictures)
        return {stride: stages[stage] for stride, stage in self._taps.items()}

    def _stages(self, features: Tensor) -> list[Tensor]:
        stages = []
        for part in self.children():
            for stage in part if isinstance(part, nn.Sequential) else [part]:
                features = stage(features)
                stages.append(features)
        return stages


def timm_backbone(spec: BackboneSpec) -> Backbone:
    """Its weights keep timm's names."""
    classifier = timm.create_model(spec.weights, num_classes=0)
    parts = {name: getattr(classifier, name) for name in spec.parts}
    if spec.stages:
        parts[spec.parts[-1]] = parts[spec.parts[-1]][: spec.stages]
    return Backbone(parts)


def load_weights(backbone: nn.Module, path: Path, spec: BackboneSpec) -> None:
    """Load timm's file for this backbone. Every layer must be in it."""
    require_file(path)
    try:
        weights = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        names = [name for name in backbone.state_dict() if not name.endswith("num_batches_tracked")]
        backbone.load_state_dict({name: weights[name] for name in names}, strict=False)
    except Exception:  # each loader has errors of its own for a foreign file
        raise BadFile(path, f"does not hold the weights of timm's {spec.weights}") from None


def cached_weights(spec: BackboneSpec) -> Path | None:
    found = try_to_load_from_cache(spec.repository, WEIGHTS_FILE)
    return Path(found) if isinstance(found, str) else None


def download_weights(spec: BackboneSpec) -> Path:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(spec.repository, WEIGHTS_FILE))
    except Exception as error:  # the hub passes on whatever its HTTP client raises
        raise NoBackbone(
            f"The ImageNet weights {spec.repository} could not be downloaded from huggingface.co. Give a local copy "
            f"of its {WEIGHTS_FILE} (--backbone FILE), or train from scratch (--backbone none)."
        ) from error
