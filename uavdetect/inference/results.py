"""All that a model found in one source, however faint, so that another threshold runs nothing again."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from uavdetect.boxes import Boxes
from uavdetect.rows import SMALL_ROW, boxes_of, rows_of

FIRST_ROOM = 1024


class Results:
    """One thread adds frames in rising order, and any may read meanwhile. With a `limit`, the oldest rows give way."""

    def __init__(self, classes: Sequence[str], limit: int | None = None) -> None:
        self.classes, self._limit = list(classes), limit
        self._room = np.zeros(FIRST_ROOM, SMALL_ROW)
        self.rows = self._room[:0]  # by frame, then best first; replaced, never changed
        self.reached = -1  # the last frame that was looked at

    def add(self, number: int, time: float, boxes: Boxes) -> None:
        new, kept = rows_of([boxes], self.classes, SMALL_ROW), self.rows
        new["picture"], new["time"] = number, time
        if len(kept) + len(new) > len(self._room):
            if self._limit and len(kept) >= self._limit:
                kept = kept[len(kept) // 2 :]
            self._room = np.zeros(2 * (len(kept) + len(new)), SMALL_ROW)  # untouched pages cost no memory
            self._room[: len(kept)] = kept
        self._room[len(kept) : len(kept) + len(new)] = new
        self.rows, self.reached = self._room[: len(kept) + len(new)], number

    def before(self, number: int, seconds: float) -> np.ndarray:
        """The rows up to a frame, for so long before the last of them."""
        rows = self.rows[: bisect_left(self.rows["picture"], number + 1)]
        return rows[bisect_left(rows["time"], rows["time"][-1] - seconds) :] if len(rows) else rows

    def __contains__(self, number: int) -> bool:
        return number <= self.reached

    def __getitem__(self, number: int) -> Boxes:
        rows = self.rows
        start, end = (bisect_left(rows["picture"], each) for each in (number, number + 1))  # NumPy's would copy
        return boxes_of(rows[start:end], self.classes)
