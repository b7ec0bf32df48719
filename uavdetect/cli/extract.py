from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from uavdetect.cli.report import results
from uavdetect.project.extract_settings import ExtractSettings


def extract(
    project: Path, videos: list[Path], /, *, settings: Annotated[ExtractSettings | None, Parameter(name="*")] = None
) -> None:
    """Extract frames from videos into a project. Existing pictures and labels are left alone.

    Parameters
    ----------
    project
        The project folder. It is created if needed.
    videos
        The video files.
    """
    from uavdetect.project import extract as engine
    from uavdetect.project.folder import Project

    for clip in results(engine.extract(Project.create(project), videos, settings)):
        print(f"{clip.clip}: {clip.added} pictures added, {clip.already_there} already there")
