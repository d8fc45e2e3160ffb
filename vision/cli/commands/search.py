"""`kvision search`: find stored events, and export their clips."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vision.cli.filters import count_of, filter_options, store_option
from vision.cli.output import choose_format, print_csv, print_json, print_text, progress_bar
from vision.cli.startup import wrong_usage
from vision.errors import InputError

if TYPE_CHECKING:
    from vision.store import StoredEvent
    from vision.store.index import Index

_TABLE_ROWS = 100


@click.command("search")
@store_option
@click.option("--plate", help="A plate or a part of one. ? stands for one character, * for any.")
@filter_options
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"Only the N closest and latest events; 0 for all.  [default: {_TABLE_ROWS} in the "
    "table, otherwise all]",
)
@click.option(
    "--export",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Copy the clips into this folder, and list the copies.",
)
@click.option("--h264", is_flag=True, help="Export as H.264, which any player opens.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line per event.")
@click.option("--csv", "as_csv", is_flag=True, help="Print one CSV row per event.")
def command(
    store: Path,
    limit: int | None,
    export: Path | None,
    h264: bool,
    as_json: bool,
    as_csv: bool,
    **typed: str | None,
) -> None:
    """Find events by plate, kind, camera and time.

    Exact matches of the plate come first, then look-alikes (0 O D, 1 I, 5 S, 8 B, 2 Z), then
    plates that hold it as a part. Times are local unless they carry an offset.
    """
    from vision.store.index import Index
    from vision.store.search import oldest_first
    from vision.store.selection import Filters, select

    output = choose_format(json=as_json, csv=as_csv)
    if h264 and not export:
        raise click.UsageError("--h264 needs --export")
    if limit is None and output == "text" and not export:
        limit = _TABLE_ROWS
    with wrong_usage():
        filters = Filters.typed(**typed)
    failures: list[InputError] = []
    with Index(store) as index:
        hits = select(index, filters, limit=limit + 1 if limit else None)
        events = oldest_first(index, filters, hits[: limit or None])
        if export:
            total = len(hits[: limit or None])
            events = _exported(store, events, total, export, h264, failures)
        _print(events, output)
        if not hits:
            _say(_why_empty(index, filters.camera))
    if limit and len(hits) > limit:
        _say(f"more events match than the {limit:,} listed; --limit 0 lists them all")
    for error in failures:
        _say(str(error))
        if as_json:
            print_json({"source": error.source, "error": error.cause})
    if failures:
        raise click.exceptions.Exit(1)


def _print(events: Iterable[StoredEvent], output: str) -> None:
    if output == "json":
        for event in events:
            print_json(event.record())
        return
    from vision.cli.event_table import CSV_COLUMNS, csv_row, table_lines

    if output == "csv":
        print_csv(CSV_COLUMNS)
        for event in events:
            print_csv(csv_row(event))
    else:
        for line in table_lines(events):
            print_text(line)


def _exported(
    store: Path,
    events: Iterable[StoredEvent],
    total: int,
    folder: Path,
    h264: bool,
    failures: list[InputError],
) -> Iterator[StoredEvent]:
    from vision.store import export_clip

    copied = 0
    with progress_bar("Exporting", total) as advance:
        for event in events:
            try:
                copy = event.clip and export_clip(store, event, folder, h264=h264)
            except InputError as error:
                failures.append(error)
                copy = None
            if copy and event.ongoing:
                _say(f"{copy}: holds only the start of an event that is still being recorded")
            copied += copy is not None
            advance(1)
            yield replace(event, clip=copy)
    if total:
        _say(f"exported {count_of(copied, 'clip')} to {folder}")


def _why_empty(index: Index, camera: str | None) -> str:
    from vision.store.selection import camera_names, resolve_camera

    if not index.query("SELECT 1 FROM events LIMIT 1"):
        return "the store holds no events yet"
    if camera is not None and not resolve_camera(index, camera):
        return f"no camera is called {camera!r}; there are {repr(camera_names(index))[1:-1]}"
    return "no event matches"


def _say(message: str) -> None:
    click.echo(f"kvision: {message}", err=True)
