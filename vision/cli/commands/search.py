"""`kvision search`: list stored events."""

from datetime import datetime
from pathlib import Path
from typing import get_args

import click

from vision.cli.output import choose_format, print_csv, print_json, print_text
from vision.records import EventKind


@click.command("search")
@click.option("--store", required=True, type=click.Path(path_type=Path), help="The store's folder.")
@click.option("--plate", help="Only events with this plate.")
@click.option("--kind", type=click.Choice(get_args(EventKind)), help="Only events of this kind.")
@click.option("--camera", help="Only events of this camera.")
@click.option("--since", type=datetime.fromisoformat, metavar="TIME", help="The earliest time.")
@click.option("--until", type=datetime.fromisoformat, metavar="TIME", help="The latest time.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line per event.")
@click.option("--csv", "as_csv", is_flag=True, help="Print one CSV row per event.")
def command(
    store: Path,
    plate: str | None,
    kind: str | None,
    camera: str | None,
    since: datetime | None,
    until: datetime | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """List the events in a store."""
    from vision.store import search

    output = choose_format(json=as_json, csv=as_csv)
    events = search(store, plate=plate, kind=kind, camera=camera, since=since, until=until)
    if output == "csv":
        print_csv(["id", "camera", "kind", "start", "end", "plates", "clip"])
    for event in events:
        record = {
            "id": event.id,
            "camera": event.camera,
            "kind": event.kind,
            "start": event.start.isoformat(timespec="milliseconds"),
            "end": event.end.isoformat(timespec="milliseconds"),
            "plates": [{"text": p.text, "confidence": p.confidence} for p in event.plates],
            "clip": event.clip,
        }
        cells = (record | {"plates": " ".join(p.text for p in event.plates)}).values()
        if output == "json":
            print_json(record)
        elif output == "csv":
            print_csv(cells)
        else:
            print_text("  ".join(str(cell) for cell in cells if cell))
