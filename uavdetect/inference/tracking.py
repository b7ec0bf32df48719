"""Linking sightings into tracks. It looks only at the past, so it also suits live video."""

from dataclasses import dataclass

import numpy as np

from uavdetect.boxes import Size, around, centres, clip, sides
from uavdetect.models.finder import Sightings


@dataclass(frozen=True)
class TrackingRules:
    reach: float = 1.0  # how far a sighting may lie from where its track should be, in box sides
    min_reach: float = 16.0  # pixels
    max_size_ratio: float = 2.5
    velocity_gain: float = 0.5
    size_gain: float = 0.15
    presence_gain: float = 0.2
    class_memory: float = 0.997  # a frame: about ten seconds, so that a swapped track recovers
    follow_presence: float = 0.15  # fainter tracks are not looked for between scans
    bridge_presence: float = 0.4
    bridge_hits: int = 3
    bridge_frames: int = 5
    keep_frames: int = 30  # for a track that could be bridged


@dataclass
class _Track:
    number: int
    centre: np.ndarray
    size: np.ndarray
    velocity: np.ndarray  # pixels a frame
    presence: float
    evidence: np.ndarray  # the class chances of its sightings, weighted and summed
    hits: int = 1
    misses: int = 0
    established: bool = False


class Tracker:
    def __init__(self, size: Size, classes: int, rules: TrackingRules | None = None) -> None:
        self.size, self.classes, self.rules = size, classes, rules or TrackingRules()
        self._tracks: list[_Track] = []
        self._count = 0

    def start_again(self, size: Size) -> None:
        """Forget every track. Their numbers are not used again."""
        self.size, self._tracks = size, []

    def expected(self) -> np.ndarray:
        """Return the boxes where known targets should be in the coming frame, the surest first."""
        followed = sorted(filter(self._is_followed, self._tracks), key=lambda track: -track.presence)
        return self._boxes(followed, frames_ahead=1)

    def update(self, seen: Sightings, scanned: bool = True) -> tuple[Sightings, np.ndarray]:
        """Take one frame's sightings. Return them with settled classes and short gaps bridged, and their tracks.

        Without `scanned`, only the expected boxes were looked at.
        """
        rules = self.rules
        positions, sizes = centres(seen.xyxy), sides(seen.xyxy)
        matches = self._match(positions, sizes, seen.presence)
        for index, track in enumerate(self._tracks):
            row = matches.get(index)
            if row is not None:
                self._correct(track, positions[row], sizes[row], float(seen.presence[row]), seen.kinds[row])
            elif scanned or self._is_followed(track):
                self._coast(track)
            else:  # not looked for, so not missed
                track.centre = track.centre + track.velocity
        self._tracks = [t for t in self._tracks if t.misses <= (rules.keep_frames if t.established else 2)]
        for row in sorted(set(range(len(seen))) - set(matches.values())):
            self._count += 1
            presence = float(seen.presence[row])
            evidence = seen.kinds[row] * presence
            self._tracks.append(_Track(self._count, positions[row], sizes[row], np.zeros(2), presence, evidence))

        shown = [t for t in self._tracks if not t.misses or (t.established and t.misses <= rules.bridge_frames)]
        evidence = np.reshape([track.evidence for track in shown], (-1, self.classes))
        presences = np.array([track.presence for track in shown])
        settled = Sightings(
            clip(self._boxes(shown), self.size), presences, evidence / evidence.sum(axis=1, keepdims=True)
        )
        in_view = (sides(settled.xyxy) > 0).all(axis=1)
        return settled[in_view], np.array([track.number for track in shown], int)[in_view]

    def _is_followed(self, track: _Track) -> bool:
        return track.presence >= self.rules.follow_presence and track.misses <= self.rules.bridge_frames

    def _match(self, positions: np.ndarray, sizes: np.ndarray, presence: np.ndarray) -> dict[int, int]:
        """Pair tracks with sightings by distance, not overlap: a speck can move by its own width in a frame."""
        if not self._tracks or not len(positions):
            return {}
        rules, expected = self.rules, self._boxes(self._tracks, frames_ahead=1)
        own, theirs = sides(expected).mean(axis=1)[:, None], sizes.mean(axis=1)
        doubt = np.array([1 + 0.1 * track.misses + 0.5 * (track.hits == 1) for track in self._tracks])[:, None]
        reach = np.maximum(rules.reach * own, rules.min_reach) * doubt
        distance = np.linalg.norm(centres(expected)[:, None] - positions, axis=-1) / reach
        alike = np.maximum(own / theirs, theirs / own) <= rules.max_size_ratio
        # Sure tracks and sure sightings pair first, so that a faint neighbour cannot take a target's track.
        cost = distance - presence - np.array([track.presence for track in self._tracks])[:, None]
        tracks, rows = np.nonzero((distance <= 1) & alike)
        matches: dict[int, int] = {}
        taken = set()
        for pair in np.argsort(cost[tracks, rows], kind="stable"):
            track, row = int(tracks[pair]), int(rows[pair])
            if track not in matches and row not in taken:
                matches[track] = row
                taken.add(row)
        return matches

    def _coast(self, track: _Track) -> None:
        track.centre = track.centre + track.velocity
        track.velocity = track.velocity * 0.9
        track.presence *= 1 - self.rules.presence_gain
        track.misses += 1

    def _correct(self, track: _Track, centre: np.ndarray, size: np.ndarray, presence: float, kinds: np.ndarray) -> None:
        rules = self.rules
        surprise = (centre - track.centre - track.velocity) / (track.misses + 1)
        track.velocity = track.velocity + rules.velocity_gain * surprise
        track.centre = centre
        track.hits, track.misses = track.hits + 1, 0
        track.size = track.size + max(rules.size_gain, 1 / track.hits) * (size - track.size)
        track.presence += max(rules.presence_gain, 1 / track.hits) * (presence - track.presence)
        track.evidence = track.evidence * rules.class_memory + kinds * presence
        track.established |= track.hits >= rules.bridge_hits and track.presence >= rules.bridge_presence

    @staticmethod
    def _boxes(tracks: list[_Track], frames_ahead: int = 0) -> np.ndarray:
        positions = np.reshape([track.centre + frames_ahead * track.velocity for track in tracks], (-1, 2))
        return around(positions, np.reshape([track.size for track in tracks], (-1, 2)))
