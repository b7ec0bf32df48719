"""Time every feature through the command line, Python and the window, on small and large generated input.

Each figure is from a fresh process. The window's comes with the longest stall of its thread, and each with peak memory.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from features import FEATURES
from timing import UAVDETECT


def measure_here(name: str, face: str, inputs: str, out: str) -> None:
    folders, began = (Path(inputs), Path(out)), time.perf_counter()
    if face == "python":
        FEATURES[name].python(*folders)
        print(json.dumps({"seconds": time.perf_counter() - began}))
        return
    from driver import Driver

    driver = Driver()
    seconds = FEATURES[name].window(driver, *folders) or driver.seconds
    driver.rest(0.1)
    print(json.dumps({"seconds": seconds, "stall": driver.stall}))
    driver.window.close()


def cell(name: str, face: str, inputs: Path, out: Path) -> str:
    if not (work := getattr(FEATURES[name], face)):
        return ""
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    if FEATURES[name].first_time:
        shutil.rmtree(Path(os.environ["XDG_CACHE_HOME"], "uavdetect/labels"), ignore_errors=True)
    command = [sys.executable, __file__, "--here", name, face, str(inputs), str(out)]
    if face == "command":
        command = [*UAVDETECT, *(word.format(i=inputs, o=out) for word in work.split())]
    began = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    said = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        return "failed"
    figures = {"seconds": time.perf_counter() - began} if face == "command" else json.loads(said)
    stall = f", stall {1000 * figures['stall']:.0f} ms" if "stall" in figures else ""
    return f"{figures['seconds']:.3g} s, {usage.ru_maxrss / 1024:.0f} MB{stall}"


def main() -> None:
    if sys.argv[1:2] == ["--here"]:
        return measure_here(*sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the inputs, which are kept for the next time")
    parser.add_argument("--sizes", nargs="+", default=["small", "large"])
    parser.add_argument("--faces", nargs="+", default=["command", "python", "window"])
    parser.add_argument("--only", nargs="+", default=[""], help="the features whose names start so")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    os.environ.update(XDG_CONFIG_HOME=str(folder / "config"), XDG_CACHE_HOME=str(folder / "cache"))
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    for size in arguments.sizes:
        # In a process of its own, since a child's peak memory starts at its parent's.
        making = f"import made; made.make(made.Path({str(folder / size)!r}), made.SCALES[{size!r}])"
        subprocess.run([sys.executable, "-c", making], cwd=Path(__file__).parent, check=True)
        # These fill the caches: the system's of the files, and ours of the model and the labels.
        for words in (
            ["detect", folder / size / "short.mp4", "--out", folder / "out"],
            ["check", folder / size / "many"],
        ):
            subprocess.run([*UAVDETECT, *words], capture_output=True)
        print(f"\n| {size.title()} | {' | '.join(arguments.faces)} |\n{'|---' * (1 + len(arguments.faces))}|")
        for name in (name for name in FEATURES if name.startswith(tuple(arguments.only))):
            cells = (cell(name, face, folder / size, folder / "out") for face in arguments.faces)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return None


if __name__ == "__main__":
    main()
