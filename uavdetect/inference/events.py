"""Detections as a person counts them: one event a track."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from uavdetect.boxes import NO_TRACK
from uavdetect.labels.tables import format_csv
from uavdetect.rows import best_of_each, one_a_target

COLUMNS = ("track", "class", "first_frame", "last_frame", "first_seen", "last_seen", "best_frame", "best_score")


@dataclass(frozen=True)
class Events:
    """Parallel arrays of rows, in the order first seen."""

    first: np.ndarray
    last: np.ndarray
    best: np.ndarray

    def __len__(self) -> int:
        return len(self.best)


def shown_rows(rows: np.ndarray, threshold: float, hidden: Collection[int] = ()) -> np.ndarray:
    """`hidden` holds kinds."""
    return rows[(rows["score"] >= threshold) & ~np.isin(rows["kind"], list(hidden))]


def events_of(rows: np.ndarray) -> Events:
    """A box without a track is an event of its own. A track's class is the one that it scored most for in all."""
    rows = rows[one_a_target(rows)]
    keys = np.where(rows["track"] == NO_TRACK, -1 - np.arange(len(rows)), rows["track"])
    _, first, events = np.unique(keys, return_index=True, return_inverse=True)
    last = best_of_each(events, rows["picture"])
    _, pair = np.unique(events.astype(np.int64) << 16 | rows["kind"], return_inverse=True)
    # The best row of the class with the most support. Rounding keeps the scores from deciding between classes.
    best = best_of_each(events, 2 * np.round(1000 * np.bincount(pair, rows["score"])[pair]) + rows["score"])
    order = np.argsort(first)
    return Events(rows[first[order]], rows[last[order]], rows[best[order]])


def format_events(events: Events, classes: Sequence[str], began: datetime | None = None) -> bytes:
    """Times are seconds into the footage, or for live video that `began` then, the time of day."""

    def when(seconds: float) -> object:
        return (began + timedelta(seconds=seconds)).isoformat(timespec="seconds") if began else round(seconds, 3)

    def lines() -> Iterable[Sequence[object]]:
        yield (*COLUMNS, "xmin", "ymin", "xmax", "ymax")
        for first, last, best in zip(events.first, events.last, events.best, strict=True):
            yield (
                best["track"] or "",
                classes[best["kind"]],
                *(each["picture"] for each in (first, last)),
                *(when(float(each["time"])) for each in (first, last)),
                best["picture"],
                round(float(best["score"]), 4),
                *(round(corner, 1) for corner in best["xyxy"].tolist()),
            )

    return format_csv(lines())
