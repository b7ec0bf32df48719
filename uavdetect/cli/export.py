import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Literal

from uavdetect.cli.report import results


def export(model: Path, destination: Path, /, *, to: Literal["onnx", "openvino"], int8: Path | None = None) -> None:
    """Export a model, check the result against the original, and print the path of each file written.

    Parameters
    ----------
    model
        A model file or a run folder. The word starter stands for the starter model.
    destination
        A folder, or a name that ends in .onnx or .xml.
    to
        The format.
    int8
        A project to try INT8 on, for OpenVINO. It is kept if it is faster here and loses at most a point of mAP50.
    """
    from uavdetect.export import export as engine
    from uavdetect.project.folder import Project

    with redirect_stdout(sys.stderr):  # the converters print their progress
        (done,) = results(engine.export(model, destination, to, Project(int8) if int8 else None))
    print(*done.notes, sep="\n", file=sys.stderr)
    print(*done.files, sep="\n")
