"""What long work yields. Such work is a generator, and closing the generator cancels it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """`done` of `total` units of the task called `title`."""

    title: str
    done: float
    total: float


@dataclass(frozen=True)
class Problem:
    """One file failed, and the work goes on with the others."""

    message: str
