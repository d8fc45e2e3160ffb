import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from tests.command import command_line

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of labelled public data, which is too large and too restricted to ship."""
    folder = Path(os.environ.get("KVISION_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no labelled data at {folder}; set KVISION_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def kvision():
    """Run the real command in a process of its own, and check that it shows no traceback."""

    def run(*arguments, timeout=240, max_bytes=None, max_cpu_s=None, **options):
        command = command_line(*arguments, max_bytes=max_bytes, max_cpu_s=max_cpu_s)
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", timeout=timeout, **options
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
