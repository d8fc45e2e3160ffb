"""Stored events as a table for people, and as rows for a spreadsheet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rich.cells import cell_len

if TYPE_CHECKING:
    from vision.store import StoredEvent

CSV_COLUMNS = ("id", "camera", "kind", "start", "end", "plates", "clip", "match")

_HEADINGS = ("ID", "START", "LENGTH", "CAMERA", "KIND", "PLATES", "MATCH", "CLIP")
_RIGHT_ALIGNED = ("ID", "LENGTH")


def csv_row(event: StoredEvent) -> list[object]:
    record = event.record() | {"plates": " ".join(plate.text for plate in event.plates)}
    return [record[column] for column in CSV_COLUMNS]


def table_lines(events: Iterable[StoredEvent]) -> Iterator[str]:
    """Nothing is cut or wrapped, so that a path can be copied. Empty columns are left out."""
    rows = [_cells(event) for event in events]
    columns = [
        _padded([heading, *cells], right=heading in _RIGHT_ALIGNED)
        for heading, *cells in zip(_HEADINGS, *rows, strict=True)
        if any(cells)
    ]
    return ("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def _cells(event: StoredEvent) -> list[str]:
    cells = (
        event.id,
        event.start.isoformat(" ", "seconds"),
        "ongoing" if event.ongoing else _length((event.end - event.start).total_seconds()),
        event.camera,
        event.kind,
        " ".join(plate.text for plate in event.plates),
        event.match or "",
        event.clip or "",
    )
    return [_printable(str(cell)) for cell in cells]


def _printable(text: str) -> str:
    """A name must not break the line, or send commands to the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _padded(cells: list[str], *, right: bool) -> list[str]:
    widths = [cell_len(cell) for cell in cells]
    widest = max(widths)
    return [
        " " * (widest - width) + cell if right else cell + " " * (widest - width)
        for cell, width in zip(cells, widths, strict=True)
    ]


def _length(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"
