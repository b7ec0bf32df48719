"""Run from an empty folder by the Python of an installed wheel: the commands, the starter model and the window work."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

import app.window
from uavdetect import Detector
from uavdetect.files import resource

assert Path(app.window.__file__).is_relative_to(sys.prefix)
assert resource("icon.svg").is_relative_to(sys.prefix)
for command in ("uavdetect", "uavdetect-gui"):
    subprocess.run([Path(sys.executable).with_name(command), "--help"], check=True, stdout=subprocess.DEVNULL)

picture = np.full((256, 320, 3), 180, np.uint8)
picture[100:104, 150:158] = 30
assert len(Detector().find(picture)) == 1

application = QApplication([])
window = app.window.Window()
window.show()
for name in app.window.PAGES:
    window.show_page(name)
    application.processEvents()
assert not window.windowIcon().pixmap(32).isNull()
assert window.close()
print("The wheel works outside the checkout.")
