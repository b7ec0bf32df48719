"""An entry in the menu and on the desktop, which opens the window with no console."""

import re
import shlex
import sys
from pathlib import Path

import pyshortcuts
from PIL import Image
from platformdirs import user_data_path

from uavdetect.files import resource

NAME = "UAV Detect"
ARGUMENTS = "-P -m app"  # -P keeps the user's own folders off the import path


def make_shortcut() -> list[Path]:
    """Return the entries. Making them again replaces them."""
    ending = {"win32": "ico", "darwin": "icns"}.get(sys.platform, "png")
    icon = user_data_path("uavdetect", appauthor=False, ensure_exists=True) / f"icon.{ending}"
    Image.open(resource("icon.png")).save(icon)
    made = pyshortcuts.make_shortcut(
        ARGUMENTS, name=NAME, description="Spot drones on video", icon=str(icon), terminal=False, executable=_python()
    )
    entries = [Path(folder, made.target) for folder in (made.desktop_dir, made.startmenu_dir) if folder]
    for entry in entries if sys.platform == "linux" else ():  # pyshortcuts shows the file's name, with its underscore
        entry.write_text(entry.read_text().replace(f"Name={made.name}", f"Name={NAME}") + "Categories=Graphics;\n")
    return entries


def _python() -> str:
    """Quoted as the system's launcher needs; pyshortcuts does that for Windows only."""
    if sys.platform == "win32":
        return str(Path(sys.executable).with_name("pythonw.exe"))
    if sys.platform == "darwin":
        return shlex.quote(sys.executable)
    escaped = re.sub(r'["`$]', r"\\\\\g<0>", sys.executable).replace("%", "%%")
    return f'"{escaped}"'
