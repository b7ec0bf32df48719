"""An evaluation as one HTML file that needs nothing else. It is built as a tree, so users' text stays text."""

import base64
from datetime import date
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
from lxml import html
from lxml.builder import E
from lxml.etree import _Element

from uavdetect.evaluation import charts
from uavdetect.evaluation.evaluation import Evaluation, Scored
from uavdetect.evaluation.examples import Example, examples
from uavdetect.evaluation.matching import RULES
from uavdetect.evaluation.pictures import BACKGROUND
from uavdetect.evaluation.tables import ScoreTable, Summary
from uavdetect.files import resource, write_atomically
from uavdetect.palette import LINES

WIDTH, HEIGHT, LEFT, TOP, RIGHT, BOTTOM = 340, 250, 46, 28, 12, 42  # of a chart, and its margins
MAX_CURVES, MAX_MISTAKES, EXAMPLES = 12, 5, 8


def write_report(evaluation: Evaluation, summary: Summary, path: Path) -> None:
    classes = evaluation.models[0].pictures.classes
    plots = [
        charts.against_alarms(evaluation),
        charts.against_speed(evaluation),
        charts.by_class(evaluation) if classes else None,
        *(charts.by_size(evaluation, rule) for rule in RULES),
        *(charts.precision_recall(evaluation, kind) for kind in range(min(len(classes), MAX_CURVES))),
    ]
    colours = zip(evaluation.models, cycle(LINES))
    body = E.body(
        E.h1("Model comparison" if len(evaluation.models) > 1 else "Model scores"),
        E.p(f"{summary.scope} Scored by UAV Detect on {date.today()}.", {"class": "rule"}),
        *(E.p(_text(line), {"class": "verdict"}) for line in summary.verdicts),
        *(E.p(_text(line), {"class": "note"}) for line in summary.notes),
        *(part for table in summary.tables for part in _table(table)),
        E.h2("Plots"),
        E.p(*(E.b(_text(f"● {each.name} "), style=f"color: {colour}") for each, colour in colours)),
        E.div(*(_chart(chart) for chart in plots if chart)),
        *(part for each in evaluation.models for part in _mistakes(evaluation, each)),
    )
    head = E.head(E.meta(charset="utf-8"), E.title("UAV Detect scores"), E.style(resource("report.css").read_text()))
    write_atomically(path, html.tostring(E.html(head, body, lang="en"), doctype="<!DOCTYPE html>", encoding="utf-8"))


def _text(text: str) -> str:
    """A file's name may hold what HTML cannot."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in text)


def _table(table: ScoreTable) -> list[_Element]:
    kinds = [{"class": "text"} if form == "{}" else {} for _, form in table.columns]
    lines = [("th", table.titles), *(("td", texts) for texts in table.texts)]
    rows = (E.tr(*(E(tag, _text(text), kind) for text, kind in zip(texts, kinds, strict=True))) for tag, texts in lines)
    return [E.h2(_text(table.title)), E.p(_text(table.rule), {"class": "rule"}), E.table(*rows)]


def _shape(tag: str, *content: object, **values: object) -> _Element:
    return E(
        tag, *content, {n.replace("_", "-"): f"{v:.4g}" if isinstance(v, float) else str(v) for n, v in values.items()}
    )


def _chart(chart: charts.Chart) -> _Element:
    def x(value: float) -> float:
        return float(np.interp(value, chart.extent, (LEFT, WIDTH - RIGHT)))

    def y(share: float) -> float:
        return float(np.interp(share, (0, 1), (HEIGHT - BOTTOM, TOP)))

    middle = (LEFT + WIDTH - RIGHT) / 2
    parts = [
        _shape("text", _text(chart.title), x=middle, y=16, font_weight="bold"),
        _shape("text", chart.across, x=middle, y=HEIGHT - 8),
        _shape("text", chart.up, transform=f"translate(12 {y(0.5)}) rotate(-90)"),
    ]
    for share in np.linspace(0, 1, 6).tolist():
        parts.append(_shape("line", x1=LEFT, x2=WIDTH - RIGHT, y1=y(share), y2=y(share)))
        parts.append(_shape("text", f"{share:.1f}", x=LEFT - 14, y=y(share) + 4))
    step = float(f"{chart.widest / 5:.1g}")
    for place, name in (
        enumerate(chart.bars) if chart.bars else ((v, f"{v:g}") for v in np.arange(0, chart.widest * 1.001, step))
    ):
        parts.append(_shape("text", _text(name), x=x(place), y=HEIGHT - BOTTOM + 16))
    for (across, up), colour in zip(chart.series, cycle(LINES)):
        points = [(x(one), y(other)) for one, other in zip(across, up, strict=True)]
        if chart.bars:
            width = 0.9 * (x(chart.extent[0] + chart.bar_width) - LEFT)
            parts += [
                _shape("rect", x=a - width / 2, y=b, width=width, height=y(0) - b, fill=colour) for a, b in points
            ]
        elif len(points) == 1:
            parts.append(_shape("circle", cx=points[0][0], cy=points[0][1], r=6, fill=colour))
        else:
            parts.append(_shape("polyline", points=" ".join(f"{a:.1f},{b:.1f}" for a, b in points), stroke=colour))
    return _shape("svg", *parts, width=WIDTH, height=HEIGHT, role="img", aria_label=_text(chart.title))


def _mistakes(evaluation: Evaluation, scored: Scored) -> list[_Element]:
    scores = scored.pictures
    names, counts = [*scores.names, BACKGROUND], scores.confusion
    parts = _table(
        ScoreTable(
            f"Errors of {scored.name}",
            f"On {evaluation.split}, at a threshold of {scores.threshold:g}, with boxes paired by their centres. Rows "
            "are the truth and columns what was found. In the crops, the true box is dashed.",
            [("", "{}"), *((name, "{:,}") for name in names)],
            [(name, *row) for name, row in zip(names, counts.tolist(), strict=True)],
        )
    )
    wrong = counts * (1 - np.eye(len(names), dtype=int))
    for cell in np.argsort(-wrong, axis=None, kind="stable")[: min(MAX_MISTAKES, np.count_nonzero(wrong))]:
        true, found = divmod(int(cell), len(names))
        parts.append(E.h3(_text(f"{names[true]} taken for {names[found]}: {counts[true, found]:,}")))
        parts.append(E.div(*map(_figure, examples(evaluation, scores, scores.confused(true, found), EXAMPLES))))
    return parts


def _figure(example: Example) -> _Element:
    png = base64.b64encode(cv2.imencode(".png", example.pixels[..., ::-1])[1].tobytes()).decode()
    outlines = (
        E.span({"class": kind}, style=f"inset: {top:.1%} {1 - right:.1%} {1 - bottom:.1%} {left:.1%}")
        for kind, boxes in (("true", example.truth), ("found", example.found))
        for left, top, right, bottom in boxes.xyxy
    )
    picture = E.img(src=f"data:image/png;base64,{png}", alt="", title=_text(example.picture.name))
    return E.figure(E.div(picture, *outlines), E.figcaption(_text(example.caption)))
