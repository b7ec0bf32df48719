"""Carrying keyframes through a clip."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from uavdetect.assist.follower import Follower
from uavdetect.assist.frames import Frames, open_frames
from uavdetect.boxes import Boxes, clip, ordered, same_target, sides
from uavdetect.errors import BadFile
from uavdetect.files import replacing
from uavdetect.labels.jsonl import format_line
from uavdetect.progress import Problem, Progress

MAX_BRIDGE = 8  # frames without the target that are filled in; behind something, it should have no box
Trail = dict[int, np.ndarray]  # xyxy by frame number


@dataclass
class Followed:
    """In the frames' own pixels."""

    first: int  # the stretch that was looked at; an earlier result within it is replaced
    last: int
    boxes: Trail = field(default_factory=dict)
    scores: dict[int, float] = field(default_factory=dict)
    unsure: list[int] = field(default_factory=list)  # frames where the target was lost, the later first
    damage: BadFile | None = None  # which ended the following


def follow(frames: Frames, keyframes: Mapping[int, np.ndarray], start: int) -> Generator[Progress, None, Followed]:
    """Follow the keyframe `start` both ways, as far as the next keyframes or the ends of the clip."""
    before = max((number for number in keyframes if number < start), default=None)
    after = min((number for number in keyframes if number > start), default=None)
    found = Followed(frames.numbers[0] if before is None else before, frames.numbers[-1] if after is None else after)
    for end, other in ((found.last, after), (found.first, before)):
        path, lost_at = yield from _pass(frames, start, keyframes[start], end, found)
        if other is not None:
            back, back_lost_at = yield from _pass(frames, other, keyframes[other], start, found)
            path = _merged(path, back, (start, other), keyframes)
            lost_at = lost_at if back_lost_at is not None and lost_at not in path else None
        found.boxes |= path
        found.unsure += [] if lost_at is None else [lost_at]
    found.boxes |= {number: keyframes[number] for number in (before, start, after) if number is not None}
    return found


def interpolated(keyframes: Mapping[int, np.ndarray], numbers: list[int]) -> Trail:
    """Straight lines between keyframes, for the `numbers` that lie between the first and the last."""
    known = sorted(keyframes)
    inside = [number for number in numbers if known[0] <= number <= known[-1]]
    columns = np.array([keyframes[number] for number in known]).T
    return dict(zip(inside, np.column_stack([np.interp(inside, known, column) for column in columns]), strict=True))


def follow_to_file(
    source: Path, start: int, xyxy: np.ndarray, label: str, out: Path
) -> Generator[Progress | Problem | Followed, None, None]:
    """Write JSON lines, one for every frame. Where the target was not surely found, a line has no box."""
    if out.exists() and source.exists() and out.samefile(source):
        raise BadFile(out, "is the source video; choose another name")
    with open_frames(source) as frames:
        if start not in frames.numbers:
            raise BadFile(source, f"has no frame {start}; its frames are 0 to {frames.numbers[-1]}")
        box = clip(ordered(xyxy), frames.size)
        if (sides(box) <= 0).any():
            raise BadFile(source, f"has frames of {frames.size[0]}x{frames.size[1]}, and the box has no area in them")
        found = yield from follow(frames, {start: box}, start)
        with replacing(out, durable=False) as scratch, scratch.open("w") as lines:
            for number in frames.numbers:
                boxes = Boxes.of(found.boxes.get(number, ()), label, found.scores.get(number, 1.0), tracks=1)
                lines.write(format_line(number, frames.time(number), boxes))
    yield found
    if found.damage:
        yield Problem(str(found.damage))


def _pass(
    frames: Frames, start: int, xyxy: np.ndarray, end: int, found: Followed
) -> Generator[Progress, None, tuple[Trail, int | None]]:
    """Return the boxes from `start` towards `end`, and the first frame without the target if it was lost."""
    numbers = frames.between(start, end)
    path, follower, last, vouched = {start: xyxy}, None, 0, 0
    try:
        for position, (number, grey) in enumerate(frames.pixels(numbers) if len(numbers) > 1 else ()):
            if follower is None:
                follower = Follower(grey, xyxy)
            elif seen := follower.find(grey):
                path[number] = seen.xyxy
                gap = numbers[last + 1 : position] if position - last <= MAX_BRIDGE + 1 and not seen.jumped else []
                if gap:
                    path |= interpolated({each: path[each] for each in (numbers[last], number)}, gap)
                found.scores |= dict.fromkeys(gap, seen.likeness / 2) | {number: min(seen.likeness, 1.0)}
                last, vouched = position, position if seen.vouched else vouched
            if follower.is_lost:
                break
            yield Progress(f"Following {'forward' if end > start else 'back'}: frame {number}", position, len(numbers))
    except BadFile as error:
        found.damage = error
    if follower and follower.is_lost:
        path, last = {number: path[number] for number in numbers[: vouched + 1] if number in path}, vouched
    return path, numbers[last + 1] if last + 1 < len(numbers) else None


def _merged(there: Trail, back: Trail, ends: tuple[int, int], keyframes: Mapping[int, np.ndarray]) -> Trail:
    """Blend two passes between keyframes. Where they differ, one that arrived at the other's keyframe is believed."""

    def agree(first: np.ndarray | None, second: np.ndarray) -> bool:
        return first is not None and bool(same_target(first[None], second[None])[0, 0])

    start, end = ends
    arrived = agree(there.get(end), keyframes[end]), agree(back.get(start), keyframes[start])
    # A pass that ended on something else went astray somewhere, so on its own only its nearer half is believed.
    astray = end in there and not arrived[0], start in back and not arrived[1]
    path = {}
    for number in there.keys() | back.keys():
        share = (number - start) / (end - start)
        if number in back and agree(there.get(number), back[number]):
            path[number] = there[number] + share * (back[number] - there[number])
        elif number in there and number in back:
            prefers_there = (
                arrived[0] if arrived[0] != arrived[1] else astray[1] if astray[0] != astray[1] else share < 0.5
            )
            path[number] = (there if prefers_there else back)[number]
        elif number in there and not (astray[0] and share > 0.5):
            path[number] = there[number]
        elif number in back and not (astray[1] and share < 0.5):
            path[number] = back[number]
    return path
