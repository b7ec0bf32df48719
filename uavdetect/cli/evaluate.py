import json as json_format
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from uavdetect.cli.report import results
from uavdetect.evaluation.settings import EvaluateSettings
from uavdetect.project.split_lists import Split

if TYPE_CHECKING:
    from uavdetect.evaluation.tables import Summary

TEXT_WIDTH = 110


def evaluate(
    project: Path,
    models: list[Path],
    /,
    *,
    json: bool = False,
    coco: Path | None = None,
    html: Path | None = None,
    csv: Path | None = None,
    settings: Annotated[EvaluateSettings | None, Parameter(name="*")] = None,
) -> None:
    """Score models on the same pictures, and say whether the later ones really differ from the first.

    Parameters
    ----------
    project
        The project folder.
    models
        Model files, run folders or exports. The word starter stands for the starter model.
    json
        Print JSON.
    coco
        Write truth.json and detections-N.json into this folder, for pycocotools.
    html
        Write a report with tables, plots and example errors.
    csv
        Write every score, one a line.
    """
    from uavdetect.evaluation import evaluate as engine
    from uavdetect.evaluation import saving
    from uavdetect.evaluation.report import write_report
    from uavdetect.evaluation.tables import summarise
    from uavdetect.project.folder import Project

    for evaluation in results(engine.evaluate(Project(project), models, settings)):
        summary = summarise(evaluation)
        if json:
            print(json_format.dumps(saving.as_json(evaluation, models)))
            sys.stderr.writelines(f"{note}\n" for note in summary.notes)
        else:
            _print(summary)
        if coco:
            saving.write_coco(evaluation, coco)
        if csv:
            saving.write_csv(evaluation, summary, csv)
        if html:
            write_report(evaluation, summary, html)


def threshold(
    project: Path, model: Path, /, *, false_alarms: float, split: Split = "val", target: str | None = None
) -> None:
    """Store with a model the lowest threshold that keeps within a budget of false alarms, and print it.

    Parameters
    ----------
    project
        The project folder. Its clips' videos must be at hand.
    model
        A model file, a run folder or an export.
    false_alarms
        The budget, in false alarms an hour.
    split
        The clips to count on.
    target
        The class that raises alarms. By default drone, or else the commonest.
    """
    from uavdetect.evaluation import evaluate as engine
    from uavdetect.evaluation.tables import summarise
    from uavdetect.project.folder import Project

    settings = EvaluateSettings(split=split, video=True, false_alarms=false_alarms, target=target)
    for evaluation in results(engine.evaluate(Project(project), [model], settings)):
        (scored,) = evaluation.models
        chosen = engine.store_budget_threshold(scored, false_alarms)
        assert scored.video
        point = scored.video.at(chosen)
        outcome = (
            f"It gives {point.per_hour:.1f} false alarms an hour, and catches {point.caught} of {point.passes} passes."
        )
        print(outcome, *summarise(evaluation).notes, sep="\n", file=sys.stderr)
        print(chosen)


def _print(summary: "Summary") -> None:
    import textwrap

    print(summary.scope, *summary.notes, *summary.verdicts, sep="\n")
    for table in summary.tables:
        lines = [table.titles, *table.texts]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        sides = [str.ljust if form == "{}" else str.rjust for _, form in table.columns]
        print(f"\n{textwrap.fill(f'{table.title}. {table.rule}', TEXT_WIDTH)}")
        for line in lines:
            print("", *(side(text, width) for side, text, width in zip(sides, line, widths, strict=True)), sep="  ")
