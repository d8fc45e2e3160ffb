"""What all commands share in printing: results to stdout, messages and progress to stderr."""

import csv
import io
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import click

from vision.errors import InputError

Result = TypeVar("Result")

_REDRAW_S = 0.1
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def choose_format(**flags: bool) -> str:
    """Return the name of the one output flag that is set, or "text"."""
    chosen = [name for name, is_set in flags.items() if is_set]
    if len(chosen) > 1:
        options = " and ".join(f"--{name.replace('_', '-')}" for name in chosen)
        raise click.UsageError(f"{options} cannot be used together")
    return chosen[0] if chosen else "text"


def print_text(line: str) -> None:
    """Print for people, escaping what the console cannot show."""
    # Under a progress bar, stdout is a stand-in that has no encoding.
    encoding = (sys.__stdout__ or sys.stdout).encoding
    print(line.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def print_json(record: Mapping[str, object]) -> None:
    _print_utf8(json.dumps(record, ensure_ascii=False, default=str) + "\n")


def print_csv(cells: Iterable[object]) -> None:
    """Print one row. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    row = io.StringIO()
    csv.writer(row).writerow(
        f"'{cell}"
        if isinstance(cell, str | Path) and str(cell).startswith(_FORMULA_STARTS)
        else cell
        for cell in cells
    )
    _print_utf8(row.getvalue())


def _print_utf8(text: str) -> None:
    click.echo(text.encode("utf-8", "backslashreplace"), nl=False)


@contextmanager
def progress_bar(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar, which shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Redirecting keeps results above the bar, but would divert a piped stdout to the terminal.
    console = Console(stderr=True)
    # Refreshing by itself takes a thread, whose locks a forked worker would inherit.
    with Progress(
        console=console, transient=True, redirect_stdout=sys.stdout.isatty(), auto_refresh=False
    ) as bar:
        task, drawn = bar.add_task(label, total=total), 0.0

        def advance(amount: float) -> None:
            nonlocal drawn
            bar.advance(task, amount)
            if time.monotonic() - drawn > _REDRAW_S:
                bar.refresh()
                drawn = time.monotonic()

        yield advance


def counted(items: Iterable[Result], label: str, total: int) -> Iterator[Result]:
    """Pass items on under a progress bar."""
    with progress_bar(label, total) as advance:
        for item in items:
            yield item
            advance(1)


def report_batch(
    outcomes: Iterable[tuple[Path, Result | InputError]],
    show: Callable[[Path, Result], None],
    *,
    as_json: bool,
) -> int:
    """Show each result, give each failed input one line, and return the exit code."""
    exit_code = 0
    for source, outcome in outcomes:
        if isinstance(outcome, InputError):
            exit_code = 1
            click.echo(f"kvision: {outcome}", file=sys.stderr)
            if as_json:
                print_json({"source": str(source), "error": outcome.cause})
        else:
            show(source, outcome)
    return exit_code
