"""`kvision delete`: remove everything about one plate or one period."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from vision.cli.filters import count_of, filter_options, store_option
from vision.cli.output import print_json, print_text
from vision.cli.startup import wrong_usage
from vision.errors import KvisionError

if TYPE_CHECKING:
    from vision.store import Deletion


@click.command("delete")
@store_option
@click.option("--plate", help="One whole plate.")
@click.option("--look-alikes", is_flag=True, help="Also plates such as A812 for AB12.")
@filter_options
@click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
@click.option("--json", "as_json", is_flag=True, help="Print what was deleted as one JSON line.")
def command(store: Path, look_alikes: bool, yes: bool, as_json: bool, **typed: str | None) -> None:
    """Delete everything about one plate or one period.

    Events go whole, with their clips and pictures, and cannot be brought back.
    """
    from vision.store import QueryError, delete_events, plan_deletion

    with wrong_usage(QueryError):
        deletion = plan_deletion(store, look_alikes=look_alikes, **typed)
    for line in _describe(deletion, look_alikes):
        click.echo(line, err=True)
    if deletion.event_ids:
        if not yes and not _confirmed():
            raise KvisionError("nothing was deleted; answer y, or pass --yes")
        delete_events(store, deletion)
    if as_json:
        print_json({"deleted": deletion.event_ids, "bytes": deletion.bytes})
    else:
        print_text(f"Deleted {count_of(len(deletion.event_ids), 'event')}.")
    if deletion.ongoing:
        kept = count_of(deletion.ongoing, "event")
        raise KvisionError(f"kept {kept} still being recorded; run this again after the end")


def _describe(deletion: Deletion, with_look_alikes: bool) -> list[str]:
    from rich.filesize import decimal

    lines = []
    if deletion.event_ids:
        events = count_of(len(deletion.event_ids), "event")
        period = f"{deletion.first:%Y-%m-%d %H:%M} to {deletion.last:%Y-%m-%d %H:%M}"
        lines.append(f"This deletes {events} from {period}, {decimal(deletion.bytes)} in all.")
    if deletion.with_other_plates:
        lines.append(f"Other vehicles are in {deletion.with_other_plates:,} of them.")
    if similar := ", ".join(deletion.look_alikes):
        verdict = "are included" if with_look_alikes else "stay unless you pass --look-alikes"
        lines.append(f"Look-alikes {verdict}: {similar}")
    return lines


def _confirmed() -> bool:
    try:
        return click.confirm("Delete for good?", err=True)
    except click.Abort:  # Ctrl-C, or no one there to answer
        click.echo(err=True)
        return False
