from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from uavdetect.cli.report import results
from uavdetect.errors import Refusal
from uavdetect.project.extract_settings import ExtractSettings


def extract(
    project: Path,
    videos: list[Path],
    /,
    *,
    where: Literal["all", "seen", "unsure"] = "all",
    model: Path | None = None,
    settings: Annotated[ExtractSettings | None, Parameter(name="*")] = None,
) -> None:
    """Extract frames from videos into a project. Existing pictures and labels are left alone.

    Parameters
    ----------
    project
        The project folder. It is created if needed.
    videos
        The video files.
    where
        Keep only the frames where a model sees something, or is unsure. Its boxes come along as proposals.
    model
        The model for --where. Without it, the starter model.
    """
    from uavdetect.project import extract as engine
    from uavdetect.project.folder import Project

    if settings and settings.labels_file and len(videos) > 1:
        raise Refusal(
            "A label file belongs to one video. For several, put each file beside its video and use --labels."
        )
    choose = None
    if where != "all":
        from uavdetect.assist.propose import chooser
        from uavdetect.models.info import STARTER

        choose = chooser(model or STARTER, where)
    for clip in results(engine.extract(Project.create(project), videos, settings, choose)):
        print(f"{clip.clip}: {clip.added} pictures added, {clip.already_there} already there")
