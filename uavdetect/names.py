"""The names of files: what their endings mean, their order, and listing them."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from itertools import chain
from pathlib import Path

from uavdetect.threads import in_parts

PICTURE_ENDINGS = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
VIDEO_ENDINGS = (
    *(".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".3gp"),
    *(".mts", ".m2ts", ".ts", ".mpg", ".mpeg", ".mxf", ".h264", ".h265", ".hevc"),
)
NUMBER_WIDTH = 24
DIGITS = re.compile(r"(\d+)")


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_ENDINGS


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_ENDINGS


def distinct_name(stem: str, digest: str, taken: Container[str]) -> str:
    """Return `stem`, with a short suffix if `taken` holds it. `taken` is case-folded, as some disks are."""
    return f"{stem}-{digest[:6]}" if stem.casefold() in taken else stem


def natural_key(name: str) -> str:
    """Sort `frame2` before `frame10`. The key is text, which sorts several times faster than a list."""
    parts = DIGITS.split(name.casefold())
    parts[1::2] = [digits.zfill(NUMBER_WIDTH) for digits in parts[1::2]]
    return "\0".join(parts)


def in_natural_order(names: Iterable[str]) -> list[str]:
    listed = list(names)
    key = {name: natural_key(name) for name in listed}.__getitem__
    parts = [sorted(part, key=key) for part in in_parts(listed)]  # merging them is quick
    return sorted(chain.from_iterable(parts), key=key)


def walk_files(top: str, prefix: str = "", above: frozenset[str] = frozenset()) -> Iterator[str]:
    """Yield the relative names of the files below a folder, less hidden ones. Links are followed once."""
    real = os.path.realpath(top)
    if real in above or not os.path.isdir(top):
        return
    with os.scandir(top) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                continue
            if entry.is_dir():
                yield from walk_files(entry.path, f"{prefix}{entry.name}/", above | {real})
            else:
                yield prefix + entry.name


def picture_names(folder: Path) -> Iterator[str]:
    return (name for name in walk_files(str(folder)) if name.lower().endswith(PICTURE_ENDINGS))
