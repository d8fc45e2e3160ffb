"""List the events of a store."""

import sqlite3
import time
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from pathlib import Path

from vision.records import EventKind
from vision.store.files import local_time
from vision.store.index import Index


@dataclass(frozen=True, slots=True)
class StoredPlate:
    id: int
    text: str
    confidence: float
    direction: str | None
    crop: Path | None


@dataclass(frozen=True, slots=True)
class StoredEvent:
    """An event in a store. Times are local, with their offset."""

    id: int
    camera: str
    kind: EventKind
    start: datetime
    end: datetime
    confidence: float
    ongoing: bool
    plates: tuple[StoredPlate, ...]
    clip: Path | None
    thumbnail: Path | None


def search(
    store: str | PathLike[str],
    *,
    plate: str | None = None,
    kind: str | None = None,
    camera: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> list[StoredEvent]:
    """Return the events that pass every filter given, oldest first."""
    filters = {
        "id IN (SELECT event_id FROM plates WHERE text = ?)": plate and plate.upper(),
        "kind = ?": kind,
        "camera = ?": camera,
        "end_time >= ?": since and since.timestamp(),
        "start_time <= ?": until and until.timestamp(),
    }
    given = {condition: value for condition, value in filters.items() if value is not None}
    sql = f"SELECT * FROM events WHERE {' AND '.join(given) or 'TRUE'} ORDER BY start_time, id"
    with Index(store) as index:
        return [_event(index, row) for row in index.query(sql, [*given.values()])]


def _event(index: Index, row: sqlite3.Row) -> StoredEvent:
    def path(name: str | None) -> Path | None:
        return index.folder / name if name else None

    plates = index.query("SELECT * FROM plates WHERE event_id = ? ORDER BY id", (row["id"],))
    return StoredEvent(
        row["id"],
        row["camera"],
        row["kind"],
        local_time(row["start_time"]),
        local_time(row["end_time"]),
        row["confidence"],
        row["open_until"] > time.time(),
        tuple(
            StoredPlate(p["id"], p["text"], p["confidence"], p["direction"], path(p["crop"]))
            for p in plates
        ),
        path(row["clip"]),
        path(row["thumbnail"]),
    )
