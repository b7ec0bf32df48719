"""Edits to whole tracks. Each function gives the edits of one undo step, and writes nothing itself."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

import numpy as np

from uavdetect.assist.follow import Followed, follow, interpolated
from uavdetect.assist.frames import frames_of
from uavdetect.boxes import NO_TRACK, Boxes, Size, clip, same_target, sides
from uavdetect.errors import USER_ERRORS, Refusal
from uavdetect.pictures import picture_size
from uavdetect.progress import Progress
from uavdetect.project.catalogue import Picture
from uavdetect.project.edits import Edit, Reader, edits_of
from uavdetect.project.labelling import Labelling, read_proposals
from uavdetect.project.sequences import Sequence


@dataclass(frozen=True)
class Carried:
    """A track's new boxes for a stretch of its pictures, as fractions of a picture."""

    track: int
    label: str
    stretch: range
    boxes: dict[int, np.ndarray]


class Tracks:
    """The tracks of one sequence, as `read` gives them now. A picture whose labels are damaged is left alone."""

    def __init__(self, sequence: Sequence, read: Reader) -> None:
        self.sequence = sequence
        self._labellings: dict[int, Labelling] = {}
        for number, picture in sequence.pictures.items():
            try:
                self._labellings[number] = read(picture)
            except USER_ERRORS:
                continue

    def new_id(self) -> int:
        held = (boxes.tracks for each in self._labellings.values() for boxes in (each.boxes, each.dismissed))
        return 1 + max((int(tracks.max()) for tracks in held if len(tracks)), default=0)

    def boxes_of(self, track: int) -> dict[int, Boxes]:
        found = ((number, each.boxes[each.boxes.tracks == track]) for number, each in self._labellings.items())
        return {number: boxes for number, boxes in found if len(boxes)}

    def spans(self) -> dict[int, tuple[str, int, int]]:
        """Each track's class, first frame and last frame."""
        spans: dict[int, tuple[str, int, int]] = {}
        for number, labelling in self._labellings.items():
            for track, label in zip(labelling.boxes.tracks.tolist(), labelling.boxes.labels, strict=True):
                spans[track] = label, spans[track][1] if track in spans else number, number
        return {track: span for track, span in sorted(spans.items()) if track != NO_TRACK}

    def keyframes(self, track: int) -> dict[int, np.ndarray]:
        """As fractions of a picture. An accepted proposal, and any box in a verified picture, counts too."""
        return {
            number: boxes.xyxy[0] / np.tile(self._size(number), 2)
            for number, boxes in self.boxes_of(track).items()
            if boxes.makers[0] != "follower" or self._labellings[number].is_closed
        }

    def carry(self, carried: Carried) -> Iterator[Edit]:
        """Replace the followed boxes in a stretch. A person's box is never moved, and a closed picture never opened."""

        def change(number: int, labelling: Labelling) -> Labelling:
            boxes, track = labelling.boxes, carried.track
            own = boxes.tracks == track
            if labelling.is_closed or (own & (boxes.makers != "follower")).any() or track in labelling.dismissed.tracks:
                return labelling
            others = labelling.keeping(~own)
            if number not in carried.boxes:
                return others
            size = self._size(number)
            xyxy = clip((carried.boxes[number] * np.tile(size, 2)).round(), size)
            clashes = same_target(others.boxes.xyxy, xyxy[None])[:, 0]
            if (
                adoptable := np.flatnonzero(
                    clashes & (others.boxes.tracks == NO_TRACK) & (others.boxes.labels == carried.label)
                )
            ).size:
                return others.with_boxes(others.boxes.changed(adoptable[0], tracks=track))
            if (clashes & (others.boxes.tracks == NO_TRACK)).any() or (sides(xyxy) < 1).any():
                return others
            if own.any():  # in place, so that it keeps its flags and tags
                return labelling.with_boxes(boxes.changed(int(own.argmax()), xyxy=xyxy, makers="follower"))
            return labelling.with_boxes(
                Boxes.join([boxes, Boxes.of(xyxy, carried.label, tracks=track, makers="follower")])
            )

        return self._edits(change, carried.stretch)

    def interpolate(self, track: int) -> Iterator[Edit]:
        keyframes = self.keyframes(track)
        if len(keyframes) < 2:
            raise Refusal("Interpolating needs two keyframes: draw or move this track's box in another picture.")
        label = self.boxes_of(track)[min(keyframes)].labels[0]
        boxes = interpolated(keyframes, list(self._labellings))
        return self.carry(Carried(track, label, range(min(keyframes), max(keyframes) + 1), boxes))

    def rename(self, track: int, label: str) -> Iterator[Edit]:
        return self._changing(track, labels=label)

    def split(self, track: int, first: int) -> Iterator[Edit]:
        """From frame `first` on, it is a new track."""
        return self._changing(track, range(first, max(self._labellings) + 1), tracks=self.new_id())

    def join(self, track: int, other: int) -> Iterator[Edit]:
        """`other` becomes part of `track`, and takes its class. Where both box the one target, a person's box stays."""
        ours, theirs = self.boxes_of(track), self.boxes_of(other)
        for number in sorted(ours.keys() & theirs.keys()):
            if not same_target(ours[number].xyxy, theirs[number].xyxy).any():
                name = self.sequence.pictures[number].name
                raise Refusal(f"Tracks {track} and {other} are in different places in {name}, so they are two targets.")
        label = next(iter(ours.values())).labels[0]

        def change(number: int, labelling: Labelling) -> Labelling:
            if number in ours and number in theirs:
                loser = track if theirs[number].makers[0] == "person" and ours[number].makers[0] != "person" else other
                labelling = labelling.keeping(labelling.boxes.tracks != loser)
            return _changed(labelling, other, tracks=track, labels=label)

        return self._edits(change)

    def delete(self, track: int) -> Iterator[Edit]:
        return self._edits(lambda _, labelling: labelling.keeping(labelling.boxes.tracks != track))

    def accept(self, proposed: int) -> Iterator[Edit]:
        """Make labels of the open proposals of one of the model's tracks. Its ids are apart from those of labels."""
        track = self.new_id()
        return self._edits(lambda number, labelling: accepted(labelling, self._open(number, proposed), track))

    def reject(self, proposed: int) -> Iterator[Edit]:
        return self._edits(lambda number, labelling: rejected(labelling, self._open(number, proposed)))

    def _open(self, number: int, proposed: int) -> Boxes:
        found = self._labellings[number].open_among(read_proposals(self.sequence.pictures[number]))
        return found[found.tracks == proposed]

    def _size(self, number: int) -> Size:
        return picture_size(self.sequence.pictures[number].path)

    def _changing(self, track: int, stretch: range | None = None, **values: object) -> Iterator[Edit]:
        return self._edits(lambda _, labelling: _changed(labelling, track, **values), stretch)

    def _edits(self, change: Callable[[int, Labelling], Labelling], stretch: range | None = None) -> Iterator[Edit]:
        numbers: dict[Picture, int] = {
            self.sequence.pictures[number]: number
            for number in self._labellings
            if stretch is None or number in stretch
        }
        return edits_of(
            numbers, lambda picture: self._labellings[numbers[picture]], lambda p, now: change(numbers[p], now)
        )


def accepted(labelling: Labelling, proposals: Boxes, track: int = NO_TRACK) -> Labelling:
    if not len(proposals):
        return labelling
    boxes = proposals.changed(slice(None), scores=1.0, tracks=track, makers="model")
    return labelling.with_boxes(Boxes.join([labelling.boxes, boxes]))


def rejected(labelling: Labelling, proposals: Boxes) -> Labelling:
    return labelling.dismissing(proposals.changed(slice(None), tracks=NO_TRACK)) if len(proposals) else labelling


def follow_track(
    sequence: Sequence, keyframes: dict[int, np.ndarray], start: int, track: int, label: str
) -> Generator[Progress | tuple[Carried, Followed], None, None]:
    """The slow part of following, which reads no labels. `keyframes` are fractions of a picture."""
    with frames_of(sequence, start) as frames:
        scale = np.tile(frames.size, 2)
        found = yield from follow(frames, {number: xyxy * scale for number, xyxy in keyframes.items()}, start)
    boxes = {number: xyxy / scale for number, xyxy in found.boxes.items() if number in sequence.pictures}
    yield Carried(track, label, range(found.first, found.last + 1), boxes), found


def _changed(labelling: Labelling, track: int, **values: object) -> Labelling:
    own = labelling.boxes.tracks == track
    return labelling.with_boxes(labelling.boxes.changed(own, **values)) if own.any() else labelling
