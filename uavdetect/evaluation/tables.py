"""An evaluation in words and tables, the same in the terminal, the window, the report and the CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from uavdetect.evaluation.alarms import Operating
from uavdetect.evaluation.evaluation import Evaluation
from uavdetect.evaluation.matching import RULES
from uavdetect.evaluation.pictures import SIZE_NAMES
from uavdetect.evaluation.resampling import MIN_CLIPS, Difference

Cell = str | float | None
SHARE, COUNT, TENTHS, POINTS, TEXT = "{:.3f}", "{:,}", "{:,.1f}", "{:+.1f}", "{}"
FEW_ALARMS = 3  # footage in which the budget allows fewer cannot show that the budget holds


@dataclass(frozen=True)
class ScoreTable:
    title: str
    rule: str
    columns: Sequence[tuple[str, str]]  # title and format
    rows: Sequence[Sequence[Cell]]

    @property
    def titles(self) -> list[str]:
        return [title for title, _ in self.columns]

    @property
    def texts(self) -> list[list[str]]:
        forms = [form for _, form in self.columns]
        return [
            ["–" if cell is None else form.format(cell) for form, cell in zip(forms, row, strict=True)]
            for row in self.rows
        ]


@dataclass(frozen=True)
class Summary:
    scope: str
    verdicts: list[str]
    notes: list[str]
    tables: list[ScoreTable]


def summarise(evaluation: Evaluation) -> Summary:
    passes, notes = evaluation.pass_differences(), list(evaluation.notes)
    if (video := evaluation.models[0].video) and 0 < evaluation.budget * video.hours < FEW_ALARMS:
        notes.append(
            f"{60 * video.hours:.1f} minutes of video are too few to be sure of a budget of {evaluation.budget:g} "
            f"false alarms an hour; that takes about {60 * FEW_ALARMS / evaluation.budget:.0f}."
        )
    scope = f"The {evaluation.split} split: {len(evaluation.samples):,} pictures of {evaluation.clips:,} clips."
    tables = [*_video(evaluation), *_pictures(evaluation), *_differences(evaluation, passes)]
    return Summary(scope, list(_verdicts(evaluation, passes)), notes, tables)


def _verdicts(evaluation: Evaluation, passes: list[Difference]) -> Iterator[str]:
    first, budget = evaluation.models[0], evaluation.budget
    for other, difference in zip(evaluation.models[1:], passes, strict=False):
        ours, theirs = (each.video.at(each.video.threshold_for(budget)) for each in (other, first) if each.video)
        yield (
            f"Within {budget:g} false alarms an hour, {other.name} catches {ours.caught} of {ours.passes} "
            f"{evaluation.target} passes, and {first.name} catches {theirs.caught}. {_certainty(difference)}"
        )
    for other, difference in zip(evaluation.models[1:], evaluation.map_differences, strict=True):
        yield (
            f"{other.name} has {100 * abs(difference.value):.1f} points {'less' if difference.value < 0 else 'more'} "
            f"mAP50 than {first.name}. {_certainty(difference)}"
        )


def _certainty(difference: Difference) -> str:
    if difference.interval is None:
        return f"It takes {MIN_CLIPS} clips to tell a difference from chance."
    return "The difference is real." if difference.is_real else "These clips show no sure difference."


def _pictures(evaluation: Evaluation) -> Iterator[ScoreTable]:
    models, where = evaluation.models, f"On {evaluation.split}, picture by picture."
    scores, name = models[0].pictures, ("Model", TEXT)
    shares = [(title, SHARE) for title in ("mAP50", "mAP50-95", "VOC mAP", "Precision", "Recall", "Threshold")]
    yield ScoreTable(
        "Accuracy, size and speed",
        f"{where} mAP50 and mAP50-95 are COCO's. VOC's is all-point. Precision and recall are at IoU 0.5 and the "
        f"model's threshold. Difficult boxes are ignored. Speed is from file to boxes, on this computer.",
        [name, *shares, ("Parameters", COUNT), ("MB", TENTHS), ("fps", TENTHS)],
        [
            (
                *(each.name, each.pictures.coco.map50, each.pictures.coco.map50_95, each.pictures.voc_map()),
                *(*each.pictures.precision_and_recall(), each.pictures.threshold),
                *(each.parameters, each.megabytes, each.fps),
            )
            for each in models
        ],
    )
    yield ScoreTable(
        "AP50 by class",
        f"{where} COCO's rule. In brackets, the true boxes.",
        [
            name,
            *((f"{each} ({count:,})", SHARE) for each, count in zip(scores.classes, scores.true_counts, strict=True)),
        ],
        [(each.name, *each.pictures.coco.ap50.values()) for each in models],
    )
    sizes = [(f"{size} px ({count:,})", SHARE) for size, count in zip(SIZE_NAMES, scores.size_counts(), strict=True)]
    yield ScoreTable(
        "Tiny targets",
        f"{where} Recall by the true box's longer side, at the model's threshold. A hit has the right class and "
        f"{RULES['iou']}, or else {RULES['centre']}.",
        [name, ("Matched by", TEXT), ("VOC mAP", SHARE), *sizes],
        [
            (
                each.name,
                "IoU" if rule == "iou" else rule,
                each.pictures.voc_map(rule),
                *each.pictures.recall_by_size(rule),
            )
            for each in models
            for rule in RULES
        ],
    )


def _video(evaluation: Evaluation) -> Iterator[ScoreTable]:
    def cells(point: Operating) -> Sequence[Cell]:
        share = point.caught / point.passes if point.passes else None
        return point.threshold, point.false_alarms, point.per_hour, point.caught, share, point.delay

    if not (first := evaluation.models[0].video):
        return
    target, budget = evaluation.target, evaluation.budget
    yield ScoreTable(
        "On video",
        f"On {evaluation.split}, tracked through {60 * first.hours:.1f} minutes of {len(first.clips):,} clips with "
        f"{len(first.pass_scores):,} {target} passes. A false alarm is a {target} track that is mostly off any true "
        f"{target}. A pass is caught by one box centred on it. The delay is the median.",
        [
            *(("Model", TEXT), ("At", TEXT), ("Threshold", SHARE), ("False alarms", COUNT), ("an hour", TENTHS)),
            *(("Passes caught", COUNT), ("share", SHARE), ("Delay, s", "{:.2f}")),
        ],
        [
            (each.name, title, *cells(each.video.at(threshold)))
            for each in evaluation.models
            if each.video
            for title, threshold in (
                (f"{budget:g} an hour", each.video.threshold_for(budget)),
                ("its threshold", each.model.threshold),
            )
        ],
    )


def _differences(evaluation: Evaluation, passes: list[Difference]) -> Iterator[ScoreTable]:
    rows: list[Sequence[Cell]] = [
        (each.name, title, 100 * found.value, *(100 * end for end in found.interval or ()), None, None)[:5]
        for title, differences in (("passes caught", passes), ("mAP50", evaluation.map_differences))
        for each, found in zip(evaluation.models[1:], differences, strict=False)
    ]
    if rows:
        yield ScoreTable(
            f"Differences from {evaluation.models[0].name}",
            f"On {evaluation.split}, in points, with the 95% interval from drawing whole clips again. A difference is "
            "real if its interval leaves out 0.",
            [("Model", TEXT), ("In", TEXT), ("Difference", POINTS), ("From", POINTS), ("To", POINTS)],
            rows,
        )
