"""Run from an empty folder by the Python of an installed wheel: the commands, the window and the resources work."""

import subprocess
import sys
from pathlib import Path

from PySide6.QtWidgets import QApplication

import app.window
from uavdetect.files import resource

assert Path(app.window.__file__).is_relative_to(sys.prefix)
assert resource("icon.svg").is_relative_to(sys.prefix)
for command in ("uavdetect", "uavdetect-gui"):
    subprocess.run([Path(sys.executable).with_name(command), "--help"], check=True, stdout=subprocess.DEVNULL)

application = QApplication([])
window = app.window.Window()
window.show()
for name in app.window.PAGES:
    window.show_page(name)
    application.processEvents()
assert not window.windowIcon().pixmap(32).isNull()
assert window.close()
print("The wheel works outside the checkout.")
