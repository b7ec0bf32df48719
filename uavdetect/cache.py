"""The user's cache folder. Anything in it can be deleted at any time."""

import hashlib
import os
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

DETECTING = ("models/**/*.py", "inference/detector.py", "inference/tracking.py")


def cache_folder(name: str) -> Path:
    folder = user_cache_path("uavdetect", appauthor=False, ensure_exists=True) / name
    folder.mkdir(exist_ok=True, mode=0o700)
    return folder


def cache_key(*parts: object, code: tuple[str, ...] = DETECTING) -> str:
    """It also changes with the `code` that works the result out, so that an upgrade never shows an old one."""
    return hashlib.sha256(repr(parts).encode() + _code_digest(code)).hexdigest()[:24]


@cache
def _code_digest(patterns: tuple[str, ...]) -> bytes:
    paths = sorted(path for pattern in patterns for path in Path(__file__).parent.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()


def keep_newest(folder: Path, count: int) -> None:
    with suppress(OSError):  # another process is tidying too
        for stale in sorted(folder.iterdir(), key=os.path.getmtime)[:-count]:
            shutil.rmtree(stale) if stale.is_dir() else stale.unlink()
