"""What was read from a project's files, kept in memory and in the cache for as long as each file stays as it was."""

import json
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, pairwise

from uavdetect.boxes import Boxes
from uavdetect.cache import cache_folder, cache_key, keep_newest
from uavdetect.files import Stamp, replacing
from uavdetect.threads import in_parts

Reading = tuple[Boxes, list]  # with any other facts, as JSON holds them
READERS = ("labels/*.py", "project/*.py", "files.py", "pictures.py")
COLUMNS = ("xyxy", "labels", "scores", "tracks", "difficult", "makers")
WORTH_SAVING = 500  # files; fewer are read again sooner than a large cache is written
FILES_A_LINE = 500  # parsing a longer line would hold up a window
CACHED_PROJECTS = 20


class Memo:
    """Any thread may use it."""

    def __init__(self, root: str) -> None:
        self._name = f"{cache_key(root, code=READERS)}.jsonl"
        self._known: dict[str, tuple[int, Reading]] = {}
        self._unsaved = 0
        with suppress(OSError, ValueError, TypeError):  # there is none, or it is damaged
            self._load()

    def __contains__(self, file: str) -> bool:
        return file in self._known

    def get(self, read: Callable[[], Reading], file: str, stamp: Stamp) -> Reading:
        """What `read` gives for `file`. The stamp is of all that it reads, from before it does. No failure is kept."""
        if (known := self._known.get(file)) and known[0] == stamp.value:
            return known[1]
        reading = read()
        if stamp.is_settled:
            self._known[file] = stamp.value, reading
            self._unsaved += 1
        return reading

    def save(self) -> None:
        if self._unsaved < WORTH_SAVING:
            return
        self._unsaved, known = 0, self._known.copy()
        files = list(filter(os.path.exists, known))
        with suppress(OSError):  # on a full disk the files are read again
            folder = cache_folder("labels")
            with replacing(folder / self._name, durable=False) as scratch, scratch.open("w") as lines:
                for some in in_parts(files, FILES_A_LINE):
                    part = [(file, known[file][0], *known[file][1]) for file in some]
                    joined = Boxes.join([boxes for _, _, boxes, _ in part])
                    heads = [(file, stamp, len(boxes), facts) for file, stamp, boxes, facts in part]
                    print(json.dumps([heads, {name: getattr(joined, name).tolist() for name in COLUMNS}]), file=lines)
            keep_newest(folder, CACHED_PROJECTS)

    def _load(self) -> None:
        path, nothing = cache_folder("labels") / self._name, Boxes.of()
        with path.open("rb") as lines:
            for heads, columns in map(json.loads, lines):
                boxes = Boxes.of(**columns | {n: list(map(sys.intern, columns[n])) for n in ("labels", "makers")})
                spans = pairwise(accumulate((count for _, _, count, _ in heads), initial=0))
                for (file, stamp, _, facts), (start, end) in zip(heads, spans, strict=True):
                    self._known[file] = stamp, (boxes[start:end] if end > start else nothing, facts)
        os.utime(path)


_LOADING = threading.Lock()
_last_used = lru_cache(1)(Memo)


def memo_of(root: str) -> Memo:
    with _LOADING:
        return _last_used(root)
