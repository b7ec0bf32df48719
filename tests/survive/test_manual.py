"""The manual's commands and Python run as written, but for their length of training.

They run with every connection and look-up of a name recorded, also in child processes; there must be none. Training,
pruning and export run on the pages named in WHOLE. On the others they are only parsed,
unless UAVDETECT_WHOLE_MANUAL is set.
"""

import glob
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from footage import flight, write_picture

from uavdetect.cli import COMMANDS, make_app
from uavdetect.exchange.convert import convert
from uavdetect.project.extract import extract
from uavdetect.project.extract_settings import ExtractSettings
from uavdetect.project.folder import Project

ROOT = Path(__file__).parents[2]
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if page.name != "benchmarks.md"]
SLOW = ("train", "sweep", "prune", "export")
WHOLE = [page.name for page in PAGES] if os.environ.get("UAVDETECT_WHOLE_MANUAL") else ["tutorial.md"]
WITNESS = """
import os, sys
def record(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        with open(os.environ["CONNECTIONS"], "a") as file:
            print(event, arguments, file=file)
        raise PermissionError("no network")
sys.addaudithook(record)
"""
RUNNER = """
from uavdetect.cli import make_app
def run(*words):
    make_app()(words, result_action="return_value")
"""
pytestmark = pytest.mark.timeout(1800)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def commands(page):
    lines = (line.removeprefix("uv run ") for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("uavdetect ")]


def shortened(words):
    text = re.sub(r"--(minutes|epochs) \d+", "--minutes 0.1", shlex.join(words))
    if words[0] in ("train", "sweep"):
        text += " --minutes 0.1" * ("--minutes" not in text) + " --backbone none" * bool(
            re.search("--model|--recipe", text)
        )
        text += " --batch 2 --frozen-batch 2 --input-size 64" * ("--recipe" in text)
    if words[0] == "prune":
        text += " --force" + " --minutes 0.1" * (not re.search("--minutes|--resume", text))
    return shlex.split(text)


@pytest.fixture(scope="module")
def home(adapted, tmp_path_factory):
    """The files that the manual speaks of. The project is labelled already."""
    folder = tmp_path_factory.mktemp("manual")
    clips = [folder / f"clips/day{seed}.mp4" for seed in range(6)]
    for seed, clip in enumerate([*clips, folder / "labelled/more.mp4", folder / "pass.mp4", folder / "pass.mov"]):
        flight(clip, ("drone", "bird")[seed % 2], 200 + seed, frames=40 if seed > 6 else 20)
    write_picture(folder / "stills/a.jpg")
    project = Project.create(folder / "field-day")
    list(extract(project, clips, ExtractSettings(labels=True)))
    list(convert(project.root, folder / "roboflow-export", "yolo"))
    list(convert(project.root, folder / "cvat-export", "cvat"))
    shutil.copytree(adapted, folder / "runs/first")
    (folder / "witness").mkdir()
    (folder / "witness/sitecustomize.py").write_text(WITNESS)
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p) or blocks(p, "python")], ids=lambda page: page.name)
def test_a_page_runs_and_uses_no_network(page, home, tmp_path):
    listed = commands(page)
    for words in listed:
        make_app().parse_args(words, exit_on_error=False)
    if page.name not in WHOLE and any(words[0] in SLOW for words in listed):
        return
    folder = shutil.copytree(home, tmp_path / "home")
    if any("--out runs/first" in shlex.join(words) for words in listed):
        shutil.rmtree(folder / "runs")
    expanded = (
        [each for word in shortened(words) for each in sorted(glob.glob(word, root_dir=folder)) or [word]]
        for words in listed
    )
    program = "\n".join([RUNNER, *(f"run(*{words})" for words in expanded), *blocks(page, "python")])
    variables = os.environ | {"PYTHONPATH": str(folder / "witness"), "CONNECTIONS": str(tmp_path / "connections")}
    for name in ("HF_HUB_OFFLINE", "CI"):  # either would silence a library that reports to its makers
        variables.pop(name, None)
    result = subprocess.run([sys.executable, "-c", program], cwd=folder, env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert not (tmp_path / "connections").exists()


def test_every_command_is_listed_and_every_link_leads_somewhere():
    assert all(f"`{name}" in (ROOT / "docs/commands.md").read_text() for name in COMMANDS)
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")):
        for target, anchor in re.findall(r"\]\((?!https)([^#)]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / (target or page.name)
            assert path.exists(), (page.name, target)
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ], (page.name, anchor)
