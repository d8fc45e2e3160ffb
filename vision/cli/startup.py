"""How a command starts: it loads its libraries, and checks its options before any work."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from vision.errors import KvisionError
from vision.workers import ONE_THREAD, allow_forking


@contextmanager
def quick_start(*, one_thread: bool = True) -> Iterator[None]:
    """Import NumPy, OpenCV and numba in here."""
    if one_thread:
        os.environ.update(ONE_THREAD | os.environ)
        allow_forking()
    # Searching those modules for garbage, now and again at exit, takes a tenth of a second.
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def wrong_usage(kind: type[KvisionError] = KvisionError) -> Iterator[None]:
    """Report a mistake in the options or the configuration in one line, with exit code 2."""
    try:
        yield
    except kind as error:
        click.echo(f"kvision: {error}", err=True)
        raise click.exceptions.Exit(2) from None
