"""The CSV of a batch, in which every input has a row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from vision.cli.output import Result, print_csv
from vision.errors import InputError


def print_row(columns: Sequence[str], row: Mapping[str, object]) -> None:
    print_csv(row.get(column) for column in columns)


def with_header_and_failures(
    columns: Sequence[str], outcomes: Iterable[tuple[Path, Result | InputError]]
) -> Iterator[tuple[Path, Result | InputError]]:
    """Pass outcomes on. A failed input gets a row, or a reader would take it for an empty one."""
    print_csv(columns)
    for source, outcome in outcomes:
        if isinstance(outcome, InputError):
            print_row(columns, {"source": source, "status": "failed", "problem": outcome.cause})
        yield source, outcome
