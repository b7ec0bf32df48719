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


@dataclass(frozen=True)
class Notice:
    """It is no failure, but the user is told."""

    message: str


class Repaired(Notice):
    """Something in a file was put right as it was read."""
