"""Converting a model's networks for OpenVINO: `python -m uavdetect.inference.convert MODEL FOLDER`.

It runs as a process of its own, so that whoever detects never holds torch in memory.
"""

import sys
from pathlib import Path

import openvino as ov
import torch

from uavdetect.errors import BadFile
from uavdetect.models.weights import load_model


def convert(model: Path, folder: Path) -> None:
    """Write `<network>.xml` and `.bin` for each network."""
    for name, network in load_model(model).networks().items():
        free = [dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in network.free_axes]
        with torch.no_grad():
            program = torch.export.export(network.module.eval(), network.example, dynamic_shapes=tuple(free))
        shapes = [
            ov.PartialShape([-1 if axis in axes else length for axis, length in enumerate(example.shape)])
            for example, axes in zip(network.example, network.free_axes, strict=True)
        ]
        ov.save_model(ov.convert_model(program, input=shapes), folder / f"{name}.xml", compress_to_fp16=False)


if __name__ == "__main__":
    try:
        convert(Path(sys.argv[1]), Path(sys.argv[2]))
    except BadFile as error:
        sys.exit(error.cause)
