"""Running one of our commands for the window, which never loads torch itself."""

import subprocess
import tempfile
from collections.abc import Generator
from dataclasses import dataclass

from uavdetect.processes import start_module

POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Outcome:
    failed: bool
    results: list[str]  # lines
    messages: list[str]


def run_command(*arguments: str) -> Generator[Outcome | None, None, None]:
    """Yield None while it runs, so that it can be cancelled."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as said:
        child = start_module("uavdetect", list(arguments), stdout=subprocess.PIPE, stderr=said, encoding="utf-8")
        try:
            while True:
                try:
                    results = child.communicate(timeout=POLL_SECONDS)[0]
                    break
                except subprocess.TimeoutExpired:
                    yield None
        finally:
            child.kill()
            child.wait()
        said.seek(0)
        yield Outcome(bool(child.returncode), results.splitlines(), said.read().splitlines())
