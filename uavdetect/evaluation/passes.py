"""A clip's true passes in every frame, from labels on some of its frames."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from uavdetect.boxes import Boxes, centres
from uavdetect.rows import ROW

MAX_GAP = 2.0  # seconds: labelled frames that are further apart say nothing of the frames between them
MAX_ABSENCE = 1.0  # seconds; a target that is back sooner is on the same pass


@dataclass(frozen=True)
class Passes:
    covered: np.ndarray  # (frames,) bool: what the labels speak for
    rows: np.ndarray  # `track` numbers the passes from 0. Difficult where the target may or may not be in view.
    starts: np.ndarray  # (passes,) seconds


def find_passes(labelled: Mapping[int, Boxes], times: np.ndarray) -> Passes:
    """`labelled` holds the boxes of one class, by frame number."""
    numbers, covered = sorted(labelled), np.zeros(len(times), bool)
    covered[numbers] = True
    neighbours = [(one, other) for one, other in pairwise(numbers) if times[other] - times[one] <= MAX_GAP]
    for one, other in neighbours:
        covered[one:other] = True
    after, before = dict(neighbours), {other: one for one, other in neighbours}

    parts, starts = [np.zeros(0, ROW)], list[float]()
    for chain in _chains(labelled, times, before):
        keys = np.array([number for number, _ in chain])
        corners = np.array([labelled[number].xyxy[row] for number, row in chain])
        is_clear = not all(labelled[number].difficult[row] for number, row in chain)
        # It came and went at some time between a frame with a box and its neighbour without one.
        frames = np.arange(before.get(keys[0], keys[0] - 1) + 1, after.get(keys[-1], keys[-1] + 1))
        rows = np.zeros(len(frames), ROW)
        rows["picture"], rows["track"] = frames, len(starts)
        rows["difficult"] = (frames < keys[0]) | (frames > keys[-1]) | (not is_clear)
        # Between labels its place is a guess, so its box gets room for half of its way.
        ways = np.r_[0, np.linalg.norm(np.diff(centres(corners), axis=0), axis=1)]
        room = ways[keys.searchsorted(frames).clip(min(1, len(keys) - 1), len(keys) - 1)]
        room *= np.where(np.isin(frames, keys), 0, np.where(rows["difficult"], 1, 0.5))
        rows["xyxy"] = np.column_stack([np.interp(frames, keys, each) for each in corners.T])
        rows["xyxy"] += room[:, None] * (-1, -1, 1, 1)
        parts.append(rows)
        starts += [times[keys[0]]] * is_clear
    return Passes(covered, np.concatenate(parts), np.array(starts, float))


def _chains(labelled: Mapping[int, Boxes], times: np.ndarray, before: Mapping[int, int]) -> list[list[tuple[int, int]]]:
    """Each pass as (frame, row) pairs. A box goes on the nearest open pass, since a camera may swing any distance."""
    chains: list[list[tuple[int, int]]] = []
    open_chains: list[list[tuple[int, int]]] = []
    for number in sorted(labelled):
        open_chains = [
            chain
            for chain in open_chains
            if chain[-1][0] == before.get(number) or times[number] - times[chain[-1][0]] <= MAX_ABSENCE
        ]
        ends = np.reshape([labelled[chain[-1][0]].xyxy[chain[-1][1]] for chain in open_chains], (-1, 4))
        distances = np.linalg.norm(centres(labelled[number].xyxy)[:, None] - centres(ends), axis=2)
        new = set(range(len(distances)))
        for _ in range(min(distances.shape)):
            row, place = divmod(int(distances.argmin()), len(ends))
            open_chains[place].append((number, row))
            distances[row] = distances[:, place] = np.inf
            new.remove(row)
        begun = [[(number, row)] for row in sorted(new)]
        chains, open_chains = chains + begun, open_chains + begun
    return chains
