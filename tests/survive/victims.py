"""Work that is killed. Each runs in a process of its own, and tells `said` when it is under way."""

import itertools
import os

from uavdetect.models.info import STARTER
from uavdetect.project.extract import extract
from uavdetect.project.extract_settings import ExtractSettings
from uavdetect.project.folder import Project
from uavdetect.pruning.prune import prune
from uavdetect.pruning.settings import PruneSettings
from uavdetect.training.settings import TrainSettings
from uavdetect.training.train import train

TRAINING = TrainSettings(epochs=8, batch=8, val_pictures=2)
PRUNING = PruneSettings(
    ratio=0.3, sparse_epochs=3, tune_epochs=3, sparse_batch=8, tune_batch=8, val_pictures=2, force=True
)


def label(said, folder, preferences):
    """Draw boxes in the real window for ever, and tell of each picture's count once it is saved."""
    os.environ["XDG_CONFIG_HOME"] = str(preferences)
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    from app.window import Window

    application, window = QApplication([]), Window()
    window.show()
    window.open_path(folder)
    page, store = window.show_page("Annotate"), window.session.store
    for turn in itertools.count():
        while not page.editor.editable or page.browser.is_listing:
            application.processEvents()
        page.commands.draw.trigger()
        for press, corner in ((QTest.mousePress, 10), (QTest.mouseMove, 25), (QTest.mouseRelease, 40)):
            place = page.view.to_screen(corner + turn % 30, corner).toPoint()
            press(page.view, *[Qt.MouseButton.LeftButton] * (press is not QTest.mouseMove), pos=place)
        drawn = page.editor.current.picture.name, len(page.editor.current.boxes)
        store.when_saved(lambda drawn=drawn: said.send(drawn))
        page.browser.go_to((page.browser.position + 1) % len(page.files.pictures))


def extracting(said, folder, videos):
    said.send(None)
    list(extract(Project.create(folder), videos, ExtractSettings(every=1, labels=True, split="train")))


def training(said, project, run):
    said.send(None)
    resume = (run / "run.json").exists()
    list(train(Project(project), run, None if resume else TRAINING, resume))


def pruning(said, project, run):
    said.send(None)
    resume = (run / "pruning.json").exists()
    for event in prune(Project(project), STARTER, run, None if resume else PRUNING, resume):
        if getattr(event, "name", "") == "compare":  # which writes nothing, and spends its time in another process
            break
