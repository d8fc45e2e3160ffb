"""The manual's examples run, its links lead somewhere, and its reference is current."""

import doctest
import importlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image

import vision
from docs.command_tables import REFERENCE, current_reference
from tests.clouds.granules import write_granule
from tests.clouds.surfaces import swath
from tests.media.footage import walks, write_video
from tests.segmentation.phantoms import scan
from tests.store.builders import add_event
from vision.cli import main
from vision.events import analysis_size
from vision.store.writing import Store

ROOT = Path(__file__).parent.parent
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_LINKS = [*MANUAL, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("models/*/README.md"))]
WITH_DOCTESTS = sorted(
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for package in ("clustering", "vision")
    for path in (ROOT / package).rglob("*.py")
    if ">>> " in path.read_text("utf-8")
)
# These run until they are stopped, for minutes, or on other machines.
ONLY_PARSED = re.compile(r"kvision (watch|serve|train)|--scheduler|://|my-models|my-events")


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """A small file for each name that the examples use."""
    folder = tmp_path_factory.mktemp("samples")
    shutil.copytree(ROOT / "media_samples", folder / "media_samples")
    for name in ("photo.jpg", "car.jpg", "photos/street.jpg"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / "media_samples" / "street.jpg", folder / name)
    for name in ("drive.mp4", "footage/gate_20270104_083000.mp4"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / "media_samples" / "gate.mp4", folder / name)
    video = write_video(folder / "camera.mp4", walks((2.2, 3)), 3)
    with Store(folder / "store") as store:
        add_event(store, video.stat().st_mtime - 60, plates=["AB12CDE"]).write_bytes(
            video.read_bytes()
        )
    Image.fromarray(scan(noise=0.1)[0]).save(folder / "scan.tif")
    granule = write_granule(folder, swath(["forest", "cumulus"], rows=10)[0])
    shutil.copy(granule, folder / "MOD09GA.A2008296.h14v17.006.2015181011753.hdf")
    rows = np.random.default_rng(0).normal(size=(90, 2)) + 9 * (np.arange(90)[:, None] % 3)
    for name in ("customers.csv", "places.csv.gz"):
        np.savetxt(folder / name, rows, "%.2f", ",", header="x,y", comments="")
    return folder


@each_page(MANUAL)
def test_the_examples_run(page, samples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "samples"))
    scene = walks((3, 5), size=analysis_size(320, 180))
    names = {"pictures": ((tick / 5, scene(tick / 5)) for tick in range(30))}
    for block in tokens(page):
        if block.info == "python":
            run_python(block.content, names)
        elif block.info in ("console", "sh", "bash", "shell"):
            for line, shown in commands(block.content):
                run_command(line, shown)
        elif block.info in ("json", "toml"):
            assert (json if block.info == "json" else tomllib).loads(block.content)


def run_python(code, names):
    code = re.sub(r'"rtsp://[^"]*"', '"camera.mp4"', code)
    assert "://" not in code, "a test must not reach for an example's address"
    if code.startswith(">>>"):
        examples = doctest.DocTestParser().get_doctest(code, names, "example", None, 0)
        assert not doctest.DocTestRunner().run(examples).failed
    else:
        exec(code, names)


def commands(block):
    """Yield each of our commands with the lines of output that are shown below it."""
    block = block.replace("\\\n", "")
    for part in re.split(r"(?m)^\$ ", block)[1:] or block.splitlines():
        line, *shown = part.splitlines() or [""]
        if ours := re.match(r"(?:\S*/)?(kvision .*)", line):
            yield ours[1], shown


def run_command(line, shown):
    if ONLY_PARSED.search(line):
        command, arguments = main, shlex.split(line, comments=True)[1:]
        while isinstance(command, click.Group):
            command = command.get_command(None, arguments.pop(0))
        command.make_context(line, arguments)
        return
    done = subprocess.run(
        ["bash", "-c", f'kvision() {{ "$PYTHON" -m vision "$@"; }}; {line}'],
        input="y\n",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        env=os.environ | {"PYTHON": sys.executable},
        timeout=240,
    )
    assert done.returncode == 0, f"{line}\n{done.stdout}"
    if "media_samples/" in line or line.startswith("kvision demo"):
        for expected in shown:
            assert without_digits(expected) in without_digits(done.stdout)


def without_digits(text):
    return " ".join(re.sub(r"[-+]?\d+", "0", text).split())


@pytest.mark.parametrize("module", WITH_DOCTESTS)
def test_the_docstrings_examples_run(module, samples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "samples"))
    assert not doctest.testmod(importlib.import_module(module)).failed


@each_page(WITH_LINKS)
def test_links_lead_somewhere(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    for link in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            assert (target := page.parent / path if path else page).exists(), link
            assert not anchor or anchor in anchors(target), link


def anchors(page):
    found = tokens(page)
    titles = (
        found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open"
    )
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_reference_has_the_options_of_help():
    assert REFERENCE.read_text("utf-8") == current_reference(), "run docs/command_tables.py"


def test_the_reference_has_every_name_of_the_library():
    assert set(vision.__all__) <= set(re.findall(r"`(\w+)`", REFERENCE.read_text("utf-8")))


def test_the_index_of_benchmarks_is_whole():
    runnable = {
        path.stem for path in ROOT.glob("benchmarks/*.py") if "__main__" in path.read_text("utf-8")
    }
    index = (ROOT / "docs" / "benchmarks.md").read_text("utf-8")
    assert set(re.findall(r"(?m)^\| `(\w+)` \|", index)) == runnable
    named = {
        name
        for page in MANUAL
        for name in re.findall(r"-m benchmarks\.([a-z_]+)", page.read_text("utf-8"))
    }
    assert named <= runnable
