"""A window's stay in a project: telling other windows of it, and noting where the user left off."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile
from PySide6.QtWidgets import QMessageBox, QWidget

from app.preferences import Preferences, key_of
from app.session import Session
from app.widgets import counted
from uavdetect.cache import cache_folder


class Stay:
    def __init__(self, root: Path, session: Session, preferences: Preferences) -> None:
        self._root, self._session, self._preferences = root, session, preferences
        self.first_page, session.picture_file = preferences.place(root)
        preferences.add_recent(root)
        self._lock: QLockFile | None = None
        self.is_shared = False  # which is safe, since a save never overwrites what it has not read
        with suppress(OSError):
            self._lock = QLockFile(str(cache_folder("windows") / f"{key_of(root)}.lock"))
            self._lock.setStaleLockTime(0)
            self.is_shared = not self._lock.tryLock(0) and self._lock.error() == QLockFile.LockError.LockFailedError

    def may_end(self, window: QWidget) -> bool:
        if not (unsaved := self._session.store.flush()):
            return True
        buttons = QMessageBox.StandardButton
        text = f"The edits to {counted(unsaved, 'picture')} could not be saved. Discard them?"
        answer = QMessageBox.warning(window, "Unsaved edits", text, buttons.Discard | buttons.Cancel, buttons.Cancel)
        return answer == buttons.Discard

    def end(self, page: str | None) -> None:
        if page:
            self._preferences.set_place(self._root, page, self._session.picture_file)
        if self._lock:
            self._lock.unlock()
