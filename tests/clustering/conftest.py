import pytest

from clustering import threads


@pytest.fixture
def three_threads(monkeypatch):
    """Split even tiny work, whatever the machine and the environment."""
    monkeypatch.setattr(threads, "_cores", lambda: 3)
    monkeypatch.setattr(threads, "_WORK_PER_THREAD", 1)
