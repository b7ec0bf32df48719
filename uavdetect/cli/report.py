"""Showing the engine's progress and problems on standard error."""

import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from typing import TypeVar

from uavdetect.progress import Notice, Problem, Progress

Result = TypeVar("Result")


def results(work: Generator[Progress | Problem | Notice | Result, None, None]) -> Iterator[Result]:
    """Run the work and pass on its results. At the end, exit non-zero if any file failed."""
    failed = False
    with ExitStack() as stack:
        bar = None
        if sys.stderr.isatty():
            from rich import console, progress

            columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
            bar = progress.Progress(
                *columns,
                progress.TaskProgressColumn(),
                progress.TimeRemainingColumn(),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
            )
            task = stack.enter_context(bar).add_task("", total=None)
        for event in stack.enter_context(closing(work)):
            if isinstance(event, Problem | Notice):
                failed |= isinstance(event, Problem)
                print(event.message, file=sys.stderr)
            elif not isinstance(event, Progress):
                yield event
            elif bar:
                bar.update(task, description=event.title, completed=event.done, total=event.total)
    if failed:
        sys.exit(1)
