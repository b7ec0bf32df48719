"""The Detect page's ways in: a video, a folder, a stream or a camera."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit

from app.choices import SourceChoice
from app.dialogs import ask_form
from app.jobs import Worker
from app.page import Page, add_action
from uavdetect.errors import Refusal
from uavdetect.video.address import Address
from uavdetect.video.live import cameras


class Opening(QObject):
    def __init__(self, page: Page, sources: SourceChoice) -> None:
        super().__init__(page)
        self._page, self._sources, worker = page, sources, Worker(self, page.banner.show_problem)
        self.actions = [
            add_action(page, "Open a video…", "Ctrl+I", partial(sources.ask_video, page), "filmstrip"),
            add_action(page, "Open a folder of pictures…", "Ctrl+Shift+I", self._ask_folder, "folder-image"),
            add_action(page, "Open a stream…", "Ctrl+L", self._ask_stream, "cctv"),
            add_action(page, "Open a camera…", "Ctrl+K", lambda: worker.call(cameras, self._ask_camera), "webcam"),
        ]

    def _ask_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self._page, "Open a folder of pictures"):
            self._sources.offer([Path(chosen).resolve()], choose=True)

    def _ask_stream(self) -> None:
        field = QLineEdit(placeholderText="rtsp://user:password@host:554/path")
        if ask_form(
            self._page, "Open a stream", {"Address": field}, "Open", "The address is never saved, nor shown again."
        ):
            try:
                text = field.text().strip()
                if address := Address.parse(text if "://" in text else f"rtsp://{text}"):
                    self._sources.offer([address], choose=True)
            except Refusal as refusal:
                self._page.banner.show_problem(str(refusal))

    def _ask_camera(self, found: dict[Address, str]) -> None:
        choice = QComboBox()
        choice.addItems([f"{description} ({address.secret})" for address, description in found.items()])
        if not found:
            self._page.banner.show_problem(
                "No camera was found. Check that it is plugged in, and that this program may use it."
            )
        elif len(found) == 1 or ask_form(self._page, "Open a camera", {"Camera": choice}, "Open"):
            self._sources.offer([list(found)[choice.currentIndex()]], choose=True)
