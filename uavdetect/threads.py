"""Overlapping the stages of a pipeline. The codecs and runtimes release the GIL, so threads suffice."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
RELEASED_AT_ONCE = 1000


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def release(items: list) -> None:
    """Empty a list a part at a time. Freeing 100,000 objects in one go holds up every thread."""
    while items:
        del items[-RELEASED_AT_ONCE:]


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int
) -> Generator[Result, None, None]:
    """Like `map`, on threads, with at most `ahead` items in flight.

    If `items` fails part-way, the results of the items before it still come first.
    """
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    source = iter(items)
    failure: Exception | None = None
    try:
        while True:
            try:
                pending.append(pool.submit(work, next(source)))
            except StopIteration:
                break
            except Exception as error:
                failure = error
                break
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
        if failure:
            raise failure
    finally:
        pool.shutdown(cancel_futures=True)
