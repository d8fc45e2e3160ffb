import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import av


def test_version(kvision):
    assert version("kvision") in kvision("--version").stdout


def test_help_lists_the_commands_and_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "vision", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert {"plates", "tag", "watch", "search", "serve"} <= set(done.stdout.split())
    loaded = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert "click" in loaded
    assert not loaded & {"numpy", "av", "cv2", "rich", "starlette"}


def test_the_demo_says_where_its_picture_and_its_clip_are(kvision, tmp_path):
    for _ in range(2):
        done = kvision("demo", cwd=tmp_path)
        assert done.returncode == 0
        assert "京A88K27" in done.stdout
        assert "沪B27K05" in done.stdout
        picture, clip = map(Path, re.findall(r"(?:picture|Clip): (.*)", done.stdout))
        assert (tmp_path / picture).stat().st_size
        with av.open(tmp_path / clip) as container:
            assert sum(1 for _ in container.decode(video=0)) > 60
