from pathlib import Path

from uavdetect.cli.report import results
from uavdetect.conventions import Corners
from uavdetect.project.split_lists import Split


def import_labels(project: Path, source: Path, /, *, split: Split | None = None, corners: Corners = "labelimg") -> None:
    """Copy labelled pictures into a project. No label that it has is replaced.

    Parameters
    ----------
    project
        The project folder. It is created if needed.
    source
        A folder or a label file, in any format that `convert` reads.
    split
        List the pictures in this split.
    corners
        How the source counts pixels.
    """
    from uavdetect.exchange import importing
    from uavdetect.project.folder import Project

    for added in results(importing.import_labels(Project.create(project), source, split, corners)):
        print(f"{added.pictures} pictures and {added.boxes} boxes added")
