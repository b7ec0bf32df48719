"""Overlapping the stages of a pipeline. The codecs and runtimes release the GIL, so threads suffice."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
AT_ONCE = 5000  # items; one call into C with 100,000 holds up every thread


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parts(items: list[Item], size: int = AT_ONCE) -> Iterator[list[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def release(items: list) -> None:
    """Empty a list a part at a time, since freeing is such a call too."""
    while items:
        del items[-AT_ONCE:]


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
