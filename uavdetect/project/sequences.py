"""Which pictures are frames of one clip, and in what order."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from uavdetect.project.catalogue import Picture
from uavdetect.project.clips import Clip, Clips

# A running number, as in `pass_0012`, `pass (12)` and Roboflow's `pass_12_jpg.rf.<hash>`.
NUMBERING = re.compile(r"[\s_.(-]*\d+\)?(_[a-zA-Z]+\.rf\.\w+)?$")


@dataclass(frozen=True, eq=False)
class Sequence:
    """Track ids count within one sequence."""

    name: str
    pictures: dict[int, Picture]  # by rising frame number; without a clip record, by place in the sequence
    clip: Clip | None = None
    video: Path | None = None  # where the clip's video was last seen

    def number_of(self, picture: Picture) -> int:
        return next(number for number, each in self.pictures.items() if each.file == picture.file)


def without_number(key: str) -> str:
    """The pattern tries every place in a name, so a clip's frames share one search."""
    return _without_number(f"{key.rstrip(string.digits)}0" if key[-1:].isdecimal() and ".rf." not in key else key)


@lru_cache(64)
def _without_number(key: str) -> str:
    return NUMBERING.sub("", key)


def clip_name(picture: Picture, origin: tuple[Clip, int] | None) -> str:
    """Pictures that were not extracted here are taken for one clip if their names differ only by a running number."""
    return origin[0].name if origin else without_number(picture.key)


def sequences(clips: Clips, pictures: Iterable[Picture]) -> list[Sequence]:
    """`pictures` are in natural order."""
    extracted: dict[str, dict[int, Picture]] = defaultdict(dict)
    loose: dict[str, list[Picture]] = defaultdict(list)
    for picture in pictures:
        origin = clips.origin(picture)
        if origin and origin[1] not in extracted[origin[0].name]:
            extracted[origin[0].name][origin[1]] = picture
        else:
            loose[without_number(picture.key)].append(picture)
    found = [Sequence(name, dict(enumerate(frames))) for name, frames in loose.items()]
    for name, by_number in extracted.items():
        clip = clips.by_name[name]
        found.append(Sequence(name, dict(sorted(by_number.items())), clip, clips.video_path(clip)))
    return found
