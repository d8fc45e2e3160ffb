"""What people change in a store: they correct a plate, or delete what they may not keep."""

import json
import time
from dataclasses import dataclass
from datetime import datetime
from os import PathLike

from vision.store.files import local_time, sweep
from vision.store.index import Index
from vision.store.matching import QueryError, patterns_for, whole_plate
from vision.store.selection import Filters, select
from vision.store.times import When

# Each batch holds the write lock for well under a second, so a recorder keeps up.
_BATCH = 1000
# A batch changes pages all over the plates' index. SQLite's 2 MB would write each several times.
_CACHE_KB = 64_000
# Rewriting the index locks it too, for about a second per 100 MB. A recorder waits for ten.
_MAX_REWRITTEN_BYTES = 300 * 10**6


def correct_plate(index: Index, plate_id: int, typed: str) -> int | None:
    """Set a plate's text for good. Return its event's id, or None if there is no such plate."""
    text = whole_plate(typed)
    with index.transaction(durable=True) as database:
        database.execute("DELETE FROM corrections WHERE plate_id = ?", (plate_id,))
        rows = database.execute(
            "UPDATE plates SET text = ?, confidence = 1 WHERE id = ? RETURNING event_id",
            (text, plate_id),
        ).fetchall()
        database.execute("INSERT INTO corrections SELECT id FROM plates WHERE id = ?", (plate_id,))
    return rows[0][0] if rows else None


def remove_plate(index: Index, plate_id: int) -> int | None:
    """Drop a read that is no plate. Its crop stays with the event: a recorder may yet write it."""
    with index.transaction(durable=True) as database:
        rows = database.execute(
            "DELETE FROM plates WHERE id = ? RETURNING event_id", (plate_id,)
        ).fetchall()
    return rows[0][0] if rows else None


@dataclass(frozen=True, slots=True)
class Deletion:
    """What `delete_events` will remove, and what it will leave."""

    event_ids: tuple[int, ...]
    first: datetime | None
    last: datetime | None
    bytes: int
    with_other_plates: int
    """How many of the events also show a vehicle that was not asked for."""
    look_alikes: tuple[str, ...]
    """Plates in the same period that differ only by look-alikes, whether included or not."""
    ongoing: int
    """How many matching events stay because they are still being recorded."""


def plan_deletion(
    store: str | PathLike[str],
    *,
    plate: str | None = None,
    look_alikes: bool = False,
    kind: str | None = None,
    camera: str | None = None,
    since: When | None = None,
    until: When | None = None,
) -> Deletion:
    """Find the events with one plate, or in one period, and change nothing.

    The filters are those of `search`, but `plate` is one whole plate. Its look-alikes may be
    other vehicles, so they are left unless `look_alikes` is set.
    """
    if plate is None and since is None and until is None:
        raise QueryError("name the plate or the period to delete")
    typed = Filters.typed(kind=kind, camera=camera, since=since, until=until)
    text = None if plate is None else whole_plate(plate)
    whole = [way for way in (patterns_for(text) if text else ()) if "*" not in way.places]
    filters = Filters(tuple(whole), typed.kind, typed.camera, typed.since, typed.until)
    alike_glob = whole[-1].glob if whole else None
    with Index(store) as index:
        hits = select(index, filters)
        chosen = [hit for hit in hits if look_alikes or hit.rank == 0]
        ongoing = _ongoing(index, [hit.id for hit in chosen])
        doomed = [hit for hit in chosen if hit.id not in ongoing]
        ((size, with_others),) = index.query(
            """SELECT total((SELECT total(bytes) FROM files WHERE event_id = value)),
                total(EXISTS (SELECT 1 FROM plates WHERE event_id = value AND text NOT GLOB ?))
            FROM json_each(?)""",
            (alike_glob if look_alikes else text, json.dumps([hit.id for hit in doomed])),
        )
        similar = index.query(
            """SELECT DISTINCT text FROM json_each(?) CROSS JOIN plates ON event_id = value
            WHERE +text GLOB ? ORDER BY text""",
            (json.dumps([hit.id for hit in hits if hit.rank]), alike_glob),
        )
    return Deletion(
        tuple(sorted(hit.id for hit in doomed)),
        local_time(min(hit.start_time for hit in doomed)) if doomed else None,
        local_time(max(hit.end_time for hit in doomed)) if doomed else None,
        int(size),
        int(with_others),
        tuple(name for (name,) in similar),
        len(ongoing),
    )


def delete_events(store: str | PathLike[str], deletion: Deletion) -> None:
    """Remove events whole: clips, pictures and rows. Their plates are overwritten in the index."""
    ids = deletion.event_ids
    with Index(store) as index:
        index.query(f"PRAGMA cache_size = -{_CACHE_KB}")
        for first in range(0, len(ids), _BATCH):
            with index.transaction() as database:
                database.executemany(
                    "DELETE FROM events WHERE id = ?", zip(ids[first : first + _BATCH])
                )
            sweep(index)
        # Rows that SQLite once moved between pages leave copies, which only a rewrite removes.
        ((size,),) = index.query(
            "SELECT page_size * page_count FROM pragma_page_size, pragma_page_count"
        )
        if size <= _MAX_REWRITTEN_BYTES:
            index.query("VACUUM")
        index.query("PRAGMA wal_checkpoint(TRUNCATE)")


def _ongoing(index: Index, event_ids: list[int]) -> set[int]:
    rows = index.query(
        "SELECT e.id FROM json_each(?) CROSS JOIN events AS e ON e.id = value WHERE open_until > ?",
        (json.dumps(event_ids), time.time()),
    )
    return {event_id for (event_id,) in rows}
