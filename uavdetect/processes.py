"""Starting the engine's own child processes."""

import subprocess
import sys
from pathlib import Path
from typing import Any

COLLECT_EVERY = 20_000  # new objects; at Python's 700, reading a large project is largely collecting garbage


def start_module(module: str, arguments: list[str], **options: Any) -> subprocess.Popen:
    """Run one of our modules with no console window. The child never runs the window's entry point."""
    # -P keeps the user's working folder off the import path, so the package's own place is named.
    home = str(Path(__file__).parent.parent)
    code = f"import runpy, sys; sys.path.insert(0, {home!a}); runpy.run_module({module!r}, run_name='__main__')"
    flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    command = [sys.executable, "-P", "-X", "utf8", "-c", code, *arguments]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, creationflags=flags, **options)
