import os
import shlex
import subprocess
import sys

import pytest
from footage import cli, command

from uavdetect.system.doctor import missing_libraries, why_no_gpu


def test_the_doctor_names_the_runtimes_and_codecs():
    said = cli("doctor").stdout
    assert all(word in said for word in ("PyTorch", "OpenVINO", "h264", "PySide6", "window.log"))


@pytest.mark.parametrize(
    "facts, cause",
    [
        ((True, 0, "13.0", None), "no driver"),
        ((False, 12080, None, None), "built for the CPU alone"),
        ((True, 12040, "13.0", None), "needs CUDA 13.0, and the driver offers 12.4"),
        ((True, 13000, "13.0", ""), "CUDA_VISIBLE_DEVICES"),
        ((True, 13000, "12.8", None), "Restart"),
    ],
)
def test_a_gpu_that_torch_cannot_see_is_explained(facts, cause):
    assert cause in why_no_gpu(*facts) and why_no_gpu(False, 0, "13.0", "") is None


def test_missing_libraries_are_named_as_packages():
    lines = [f"\t{name} => not found" for name in ("libxcb-cursor.so.0", "libEGL.so.1", "libxkbcommon-x11.so.0")]
    output = "\n".join([*lines, "\tlibc.so.6 => /lib/libc.so.6 (0x1)"])
    assert missing_libraries(output) == ["libegl1", "libxcb-cursor0", "libxkbcommon-x11-0"]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads a .desktop file")
def test_the_shortcut_starts_the_window_with_its_icon(tmp_path):
    home = tmp_path / "my home"
    (home / "app").mkdir(parents=True)
    (home / "app/__init__.py").write_text("raise SystemExit('the wrong app')")
    made = subprocess.run(command("shortcut"), env=os.environ | {"HOME": str(home)}, capture_output=True, text=True)
    desktop, menu = made.stdout.splitlines()
    assert desktop.startswith(str(home / "Desktop")) and os.access(desktop, os.X_OK)
    with open(menu) as file:
        entry = dict(line.strip().split("=", 1) for line in file if "=" in line)
    assert (entry["Name"], entry["Terminal"]) == ("UAV Detect", "false") and os.path.getsize(entry["Icon"]) > 1000
    assert "workbench" in subprocess.check_output([*shlex.split(entry["Exec"]), "--help"], cwd=entry["Path"], text=True)
