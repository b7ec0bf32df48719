"""Files on disk: atomic writes, checked reads, content digests and bundled resources."""

import errno
import hashlib
import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from uavdetect.errors import BadFile

MEGABYTE = 1 << 20
DIGEST_BLOCKS, DIGEST_BLOCK_BYTES = 64, 1 << 16
MAX_TEXT_MEGABYTES = 16
HEAD_BYTES = 8192
SETTLING_SECONDS = 3.0  # FAT keeps times to 2 s, so a newer file could change again unseen


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path`, whole, if the block succeeds.

    `durable` waits for the disk; files that can be made again skip that.
    """
    target = path.resolve() if path.is_symlink() else path
    exists = target.exists()
    if exists and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{os.urandom(6).hex()}.part")
    try:
        yield scratch
        if durable:
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        if exists:
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        if error.filename in (None, str(scratch)):
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, durable: bool = True) -> None:
    with replacing(path, durable) as scratch:
        scratch.write_bytes(content)


def is_locked(path: Path) -> bool:
    """Whether a process holds this lock file. The system frees the lock of a killed one, so this is never stale."""
    from filelock import FileLock, Timeout  # it loads asyncio

    if not path.exists() or not os.access(path, os.W_OK):
        return False
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True


def require_file(path: Path, max_megabytes: float = float("inf"), may_be_empty: bool = False) -> None:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise BadFile(path, "does not exist") from None
    if not stat.S_ISREG(status.st_mode):
        raise BadFile(path, "is a folder, not a file" if path.is_dir() else "is not an ordinary file")
    size = status.st_size
    if size == 0 and not may_be_empty:
        raise BadFile(path, "is empty")
    if size > max_megabytes * MEGABYTE:
        raise BadFile(path, f"is larger than the limit of {max_megabytes:g} MB")


def read_text(path: Path, max_megabytes: float = MAX_TEXT_MEGABYTES) -> str:
    require_file(path, max_megabytes, may_be_empty=True)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadFile(path, "is not UTF-8 text; save it again as UTF-8") from None


def read_lines(path: Path) -> list[str]:
    """Return the lines that hold something, stripped."""
    return [stripped for line in read_text(path).splitlines() if (stripped := line.strip())]


def fetch_head(file: str) -> None:
    """Have the system start to read a file's first bytes, without waiting for them. Only Linux offers that."""
    if sys.platform == "linux":
        with suppress(OSError):
            handle = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
            try:
                os.posix_fadvise(handle, 0, HEAD_BYTES, os.POSIX_FADV_WILLNEED)
            finally:
                os.close(handle)


class Stamp(NamedTuple):
    value: int  # it changes with the files
    is_settled: bool  # otherwise nothing may be kept under it


def stamp_of(*files: str | Path, besides: Stamp | None = None) -> Stamp:
    (value, settled), long_ago = besides or (0, True), time.time() - SETTLING_SECONDS
    try:
        for status in map(os.stat, files):
            # A program can set the time of writing back, but not that of the last change of status.
            value = hash((value, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))
            settled = settled and status.st_mtime < long_ago and status.st_ctime < long_ago
    except OSError:  # reading it names the cause
        return Stamp(0, False)
    return Stamp(value, settled)


def content_digest(path: Path) -> str:
    """Identify footage by its length and by blocks spread through it, so that a long clip takes no longer."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for offset in range(0, size, max(DIGEST_BLOCK_BYTES, size // DIGEST_BLOCKS)):
            file.seek(offset)
            digest.update(file.read(DIGEST_BLOCK_BYTES))
    return digest.hexdigest()[:32]


def resource(name: str) -> Path:
    """Find a bundled file, in an install or in a checkout."""
    package = Path(__file__).parent
    installed = package / "bundled"
    return (installed if installed.is_dir() else package.parent / "resources") / name
