from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from uavdetect.cli.train import report_run
from uavdetect.pruning.settings import PruneSettings


def prune(
    project: Path,
    model: Path,
    /,
    *,
    out: Path,
    resume: bool = False,
    settings: Annotated[PruneSettings | None, Parameter(name="*")] = None,
) -> None:
    """Sparsify a model, cut channels and blocks, fine-tune it, and print the path of the result.

    Without a ratio, it takes the fastest cut within one point of mAP50. Ctrl+C saves the run and stops it.

    Parameters
    ----------
    project
        The project folder.
    model
        A model file or a run folder. It is never changed.
    out
        The run folder.
    resume
        Go on with the run in that folder. Another ratio or number of blocks makes another cut of its sparse model.
    """
    from uavdetect.project.folder import Project
    from uavdetect.pruning import prune as engine
    from uavdetect.pruning.run import PruneRun

    report_run(PruneRun(out), engine.prune(Project(project), model, out, settings, resume))
