"""The first run after installing compiles and says so. Later runs do not compile."""

import os
import shutil
from importlib.resources import files

import cv2
import pytest

from vision.media.pictures import load_picture

SAMPLES = files("vision.media_samples")


@pytest.fixture
def installed(kvision, tmp_path, request):
    """Run a copy of `clustering`, which holds all that plates and video compile, in a new home."""

    def install(*, writable_install, writable_home):
        package, home = tmp_path / "site" / "clustering", tmp_path / "home"
        source = request.config.rootpath / "clustering"
        shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
        # Permissions do not stop root, but a file in a folder's place does.
        (package / "__pycache__").mkdir() if writable_install else (package / "__pycache__").touch()
        home.mkdir() if writable_home else home.touch()
        environment = {
            name: value
            for name, value in os.environ.items()
            if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
        } | {"HOME": str(home), "PYTHONPATH": str(package.parent)}

        def run(*arguments, **more):
            done = kvision(*arguments, cwd=tmp_path, env=environment | more)
            assert done.returncode == 0
            assert "27" in done.stdout  # as in each sample's plates
            return [line for line in done.stderr.splitlines() if "compiling" in line]

        return run

    return install


@pytest.mark.parametrize("writable", ["install", "home"])
def test_only_the_first_run_compiles(installed, tmp_path, writable):
    run = installed(writable_install=writable == "install", writable_home=writable == "home")
    street = SAMPLES / "street.jpg"
    assert run("plates", street, street, "--jobs", 2) == [
        "kvision: compiling for this machine; later runs start at once"
    ]
    assert any((tmp_path / ("site" if writable == "install" else "home")).rglob("*.nbc"))
    cv2.imwrite(tmp_path / "large.jpg", cv2.repeat(load_picture(street), 4, 3))
    assert run("plates", "large.jpg", SAMPLES / "gate.mp4") == []


def test_with_nowhere_to_keep_the_code_a_run_names_the_remedy(installed):
    run = installed(writable_install=False, writable_home=False)
    assert run("plates", SAMPLES / "street.jpg") == [
        "kvision: compiling, as every run will until NUMBA_CACHE_DIR names a writable folder"
    ]
