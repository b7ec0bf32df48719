"""What the window remembers from one start to the next. It holds no footage, label or address."""

import hashlib
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings

MAX_RECENT = 6


class Preferences(QSettings):
    def __init__(self) -> None:
        super().__init__(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "uavdetect", "window")

    def recent(self) -> list[str]:
        stored: Any = self.value("recent", [], list)
        return [folder for folder in stored if Path(folder).is_dir()]

    def add_recent(self, project: Path) -> None:
        folders = list(dict.fromkeys([str(project), *self.recent()]))
        self.setValue("recent", folders[:MAX_RECENT])
        for old in folders[MAX_RECENT:]:
            self.remove(f"places/{key_of(Path(old))}")

    def place(self, project: Path) -> tuple[str, str]:
        """The page and the picture's file at which the project was left, or empty."""
        stored: Any = self.value(f"places/{key_of(project)}", [], list)
        page, picture, *_ = *list(stored), "", ""
        return page, picture

    def set_place(self, project: Path, page: str, picture: str) -> None:
        self.setValue(f"places/{key_of(project)}", [page, picture])


def key_of(project: Path) -> str:
    return hashlib.sha256(bytes(project)).hexdigest()[:16]
