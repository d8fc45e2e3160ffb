"""Every command, among awkward names and other files, and with each kind of output to write to."""

import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.resources import files

import httpx
import numpy as np
import pytest

import vision
from tests.clouds.granules import write_granule
from tests.clouds.surfaces import swath
from tests.media.footage import walks, write_video
from vision.cli import main

FOLDER, NAME = "车牌 é [2027] (100%d)", "-东门 Ö [a-z]#1?"

# Each command's arguments, a part of what it prints, and a pattern for the files that it leaves.
RUNS = {
    "plates": (["{in}", "--annotate", "{out}"], "KV27XYZ", "{name}.plates.jpg"),
    "tag": (["{in}", "--store", "{out}"], "motion", "*.mp4"),
    "watch": (["{in}/{name}.mp4", "--store", "{out}", "--no-plates"], "motion ended", "*.mp4"),
    "search": (["--store", "{store}", "--export", "{out}"], "motion", "*.mp4"),
    "delete": (["--store", "{store}", "--since", "1d", "--yes"], "Deleted 1 event", None),
    "serve": (["--store", "{store}", "--port", "0"], "http://127.0.0.1", None),
    "segment": (["{in}", "--out", "{out}"], "clusters in", "{name}.labels.png"),
    "clouds": (["{in}", "--out", "{out}"], "50.0% cloud", "{name}.clouds.tif"),
    "cluster": (["{in}/{name}.csv", "--out", "{out}/{name}.csv"], "2 clusters", "{name}.csv"),
    "demo": (["--out", "{out}"], "B27K05", "*.mp4"),
    "train": (["events", "{in}", "--out", "{out}"], "no video with labels", None),
}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    shutil.copy(files("vision.media_samples") / "street.jpg", folder / "input.jpg")
    video = write_video(folder / "input.mp4", walks((2.2, 3.5)), 3.5)
    write_granule(folder, swath(["forest", "cumulus"], rows=10)[0]).rename(folder / "input.hdf")
    rows = np.random.default_rng(0).normal(size=(40, 2)) + 20 * (np.arange(40)[:, None] % 2)
    np.savetxt(folder / "input.csv", rows, "%.2f", ",", header="高度,Größe", comments="")
    vision.tag_video(video, store=folder / "store", camera="东门", plates=False)
    return folder


@pytest.fixture
def run(originals, tmp_path):
    """Run a command on its inputs. Return its exit code, and what a pipe or a terminal got."""

    def run(command, stdout, stderr, *, folder=FOLDER, name=NAME, watch, **environment):
        places = {part: tmp_path / folder / part for part in ("in", "out", "store")}
        shutil.copytree(originals / "store", places["store"])
        (places["in"] / "empty folder.jpg").mkdir(parents=True)
        for original in originals.glob("input.*"):
            shutil.copy(original, places["in"] / f"{name}{original.suffix}")
        for other in ("Thumbs.db", "notes.txt", ".DS_Store", "._a.jpg", "._a.mp4", "._a.hdf"):
            (places["in"] / other).write_bytes(b"\0\5\26\7")
        arguments, expected, leaves = RUNS[command]
        arguments = [argument.format(name=name, **places) for argument in arguments]
        with subprocess.Popen(
            [sys.executable, "-m", "vision", command, *arguments],
            stdout=stdout,
            stderr=stderr,
            env=os.environ | environment,
        ) as process:
            (watchdog := threading.Timer(240, process.kill)).start()
            try:
                output = watch(process)
                process.wait()
            finally:
                watchdog.cancel()
                process.kill()
        assert not re.search(rb"Traceback|Exception|Error", output), output.decode("latin-1")
        left = [path.name for path in places["out"].rglob("*")]
        worked = expected.encode() in output and (
            not leaves
            or any(found.endswith(leaves.format(name=name).lstrip("*")) for found in left)
        )
        return process.returncode, output, worked

    return run


def read_all(process, read):
    """Read to the end, and press Ctrl-C once a server answers."""
    output, stopped = b"", False
    with suppress(OSError):  # how a terminal says that it has ended
        while more := read():
            output += more
            if not stopped and (address := re.search(rb"(http://127\.0\.0\.1:\d+/)\s", output)):
                httpx.get(address[1].decode(), trust_env=False, timeout=60).raise_for_status()
                process.send_signal(signal.SIGINT)
                stopped = True
    return output


def from_pipe(process):
    return read_all(process, process.stdout.read1)


def test_no_command_is_left_out():
    assert sorted(RUNS) == main.list_commands(None)


@pytest.mark.parametrize("command", RUNS)
def test_a_console_that_is_not_utf8(run, command):
    pipe = subprocess.PIPE, subprocess.STDOUT
    code, output, worked = run(command, *pipe, watch=from_pipe, PYTHONIOENCODING="cp1252")
    assert (code, worked) == (command == "train", True), output


@pytest.mark.parametrize("command", RUNS)
def test_a_terminal_and_names_in_another_encoding(run, command):
    """An archive made on Chinese Windows unpacks to such names."""
    ours, theirs = pty.openpty()

    def from_terminal(process):
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as terminal:
            return read_all(process, lambda: terminal.read(4096))

    folder, name = (os.fsdecode(text.encode("gbk")) for text in ("车牌", "东门"))
    code, output, worked = run(
        command, theirs, theirs, folder=folder, name=name, watch=from_terminal, TERM="xterm"
    )
    if command == "clouds":  # the HDF and GDAL libraries take no such path
        assert (code, b"UTF-8" in output) == (1, True), output
    else:
        assert (code, worked) == (command == "train", True), output


@pytest.mark.parametrize("command", sorted(set(RUNS) - {"train"}))
def test_a_closed_pipe_ends_a_command_quietly(run, command):
    reading, writing = os.pipe()
    os.close(reading)
    try:
        code, output, _ = run(command, writing, subprocess.PIPE, watch=lambda p: p.stderr.read())
    finally:
        os.close(writing)
    assert code == 1
    assert b"broken pipe" not in output.lower()
