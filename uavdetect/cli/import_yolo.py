from pathlib import Path

from uavdetect.cli.report import results
from uavdetect.project.split_lists import Split


def import_yolo(project: Path, source: Path, /, *, split: Split | None = None) -> None:
    """Copy YOLO-labelled pictures into a project. Class names that differ only in case are joined.

    Parameters
    ----------
    project
        The project folder. It is created if needed.
    source
        A folder in Darknet's or Ultralytics' layout.
    split
        List the pictures in this split.
    """
    from uavdetect.project import import_yolo as engine
    from uavdetect.project.folder import Project

    for added in results(engine.import_yolo(Project.create(project), source, split)):
        print(f"{added.pictures} pictures and {added.boxes} boxes added")
