from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from uavdetect.cli.report import results


def propose(
    project: Path,
    /,
    *,
    model: Path | None = None,
    threshold: Annotated[float | None, Parameter(validator=validators.Number(gte=0, lte=1))] = None,
) -> None:
    """Have a model propose boxes for a project's pictures, to be accepted on the Annotate page.

    Parameters
    ----------
    project
        The project folder.
    model
        A model file or a run folder. Without it, the starter model.
    threshold
        Propose only boxes with at least this score. By default the model's own, or 0.25.
    """
    from uavdetect.assist import propose as engine
    from uavdetect.models.info import STARTER
    from uavdetect.project.catalogue import list_pictures
    from uavdetect.project.clips import Clips
    from uavdetect.project.folder import Project
    from uavdetect.project.sequences import sequences

    opened = Project(project)
    pictures = boxes = 0
    try:
        for done in results(
            engine.propose(opened, sequences(Clips(opened), list_pictures(opened)), model or STARTER, threshold)
        ):
            pictures, boxes = pictures + len(done.pictures), boxes + done.boxes
    finally:
        print(f"{boxes} boxes proposed in {pictures} pictures")
