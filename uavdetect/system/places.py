"""Where the program keeps what is its own."""

from pathlib import Path

from platformdirs import user_log_path


def log_file() -> Path:
    return user_log_path("uavdetect", appauthor=False) / "window.log"
