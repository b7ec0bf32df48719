from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from uavdetect.cli.report import results
from uavdetect.inference.settings import DetectSettings


def detect(
    sources: list[str],
    /,
    *,
    out: Path,
    model: Path | None = None,
    settings: Annotated[DetectSettings | None, Parameter(name="*")] = None,
) -> None:
    """Find targets in videos and pictures, and print the path of each file written.

    Parameters
    ----------
    sources
        Videos, pictures, or folders of pictures. Or one live source, until Ctrl+C: rtsp://… or camera:0.
    out
        The folder for the results: a JSON-lines file for each source.
    model
        A model file, a run folder or an export. Without it, the starter model.
    """
    from uavdetect.inference.detector import Detector
    from uavdetect.inference.outputs import detect_to_folder
    from uavdetect.models.info import STARTER

    settings = settings or DetectSettings()
    detector = Detector(model or STARTER, settings.threshold, settings.device)
    for saved in results(detect_to_folder(detector, sources, out, settings.track, settings.video)):
        print(saved.path, flush=True)
