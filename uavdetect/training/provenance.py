"""What a run records so that it can be explained and repeated: the versions, and the labels that it saw."""

import json
import platform
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from importlib import metadata
from pathlib import Path

from uavdetect.dataset.samples import Sample
from uavdetect.files import write_atomically
from uavdetect.project.split_lists import Split

PACKAGES = ("uavdetect", "torch", "torchvision", "timm", "lightning-fabric", "numpy", "opencv-python-headless")


def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "system": f"{platform.system()} {platform.machine()}"}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):  # run from a checkout, or another build of OpenCV
            found[name] = metadata.version(name)
    return found


def save_labels(folder: Path, splits: Mapping[Split, list[Sample]]) -> str:
    """Write the train and val labels to a file named after its content, and return that name."""
    lines = [
        json.dumps(
            {
                "image": sample.picture.name,
                "split": split,
                "labels": sample.boxes.labels.tolist(),
                "xyxy": sample.boxes.xyxy.tolist(),
            }
        )
        for split in ("train", "val")
        for sample in splits[split]
    ]
    content = "\n".join([*lines, ""]).encode()
    name = f"labels-{sha256(content).hexdigest()[:12]}.jsonl"
    write_atomically(folder / name, content)
    return name
