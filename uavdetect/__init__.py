"""The UAV Detect engine: everything that the window and the command line do, without Qt."""

import os
from typing import TYPE_CHECKING, Any

# These libraries report to their makers when imported, and footage is private.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

if TYPE_CHECKING:
    from uavdetect.inference.detector import Detector

__all__ = ["Detector"]


def __getattr__(name: str) -> Any:
    if name == "Detector":
        from uavdetect.inference.detector import Detector

        return Detector
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
