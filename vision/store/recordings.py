"""Remember which files have been tagged, so that a rerun skips them and duplicates nothing."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from vision.records import Event, Plate, Vehicle
from vision.store.files import sweep
from vision.store.index import Index
from vision.store.writing import Tally, add_tally

_TALLY_COLUMNS = "seen_s, kept_s, seen_bytes, kept_bytes"


@dataclass(frozen=True, slots=True)
class FinishedRecording:
    """A tagged file as the store has it now. Times are seconds from its first frame."""

    start_time: float
    size: tuple[int, int]
    tally: Tally
    covered_s: float
    problem: str | None
    events: tuple[Event, ...]


def find_finished(index: Index, identity: str, version: str) -> FinishedRecording | None:
    rows = index.query(
        f"""SELECT id, start_time, width, height, covered_s, problem, {_TALLY_COLUMNS}
        FROM recordings WHERE identity = ? AND version = ?""",
        (identity, version),
    )
    if not rows:
        return None
    recording_id, origin, width, height, covered_s, problem, *counts = rows[0]
    events = tuple(
        Event(
            row["kind"],
            row["start_time"] - origin,
            row["end_time"] - origin,
            row["confidence"],
            _vehicles(index, row["id"], origin),
            index.folder / row["clip"] if row["clip"] else None,
        )
        for row in index.query(
            "SELECT * FROM events WHERE recording_id = ? ORDER BY id", (recording_id,)
        )
    )
    return FinishedRecording(origin, (width, height), Tally(*counts), covered_s, problem, events)


def _vehicles(index: Index, event_id: int, origin: float) -> tuple[Vehicle, ...]:
    return tuple(
        Vehicle(
            Plate(
                row["text"],
                row["confidence"],
                tuple(json.loads(row["box"])),
                tuple(map(tuple, json.loads(row["corners"]))),
                row["region"],
                row["color"],
            ),
            row["start_time"] - origin,
            row["end_time"] - origin,
            row["direction"],
        )
        for row in index.query("SELECT * FROM plates WHERE event_id = ? ORDER BY id", (event_id,))
    )


def begin_recording(
    index: Index, identity: str, source: Path, camera: str, start_time: float
) -> int:
    """Return an id for the file's events, after removing those of any earlier attempt.

    A file that has left one camera's folder for another was moved; if it is in both, it is a copy.
    """
    with index.transaction() as database:
        for earlier_id, earlier_camera, is_same, earlier_source, *counts in database.execute(
            f"""SELECT id, camera, identity = ?1, source, {_TALLY_COLUMNS} FROM recordings
            WHERE identity GLOB ?2 AND (identity = ?1 OR start_time = ?3)""",
            (identity, f"{identity.partition('/')[0]}*", start_time),
        ).fetchall():
            if not is_same and os.path.lexists(earlier_source):
                continue
            add_tally(database, earlier_camera, Tally(*(-count for count in counts)))
            database.execute("DELETE FROM events WHERE recording_id = ?", (earlier_id,))
            database.execute("DELETE FROM recordings WHERE id = ?", (earlier_id,))
        add_tally(database, camera, Tally())
        ((recording_id,),) = database.execute(
            """INSERT INTO recordings (identity, source, camera, start_time)
            VALUES (?, ?, ?, ?) RETURNING id""",
            (identity, str(source).encode(errors="replace").decode(), camera, start_time),
        )
    sweep(index)
    return int(recording_id)


def finish_recording(
    index: Index,
    recording_id: int,
    version: str,
    tally: Tally,
    *,
    size: tuple[int, int],
    covered_s: float,
    problem: str | None,
) -> None:
    counts = (tally.seen_s, tally.kept_s, tally.seen_bytes, tally.kept_bytes)
    with index.transaction() as database:
        for (camera,) in database.execute(
            f"""UPDATE recordings SET (version, width, height, covered_s, problem, {_TALLY_COLUMNS})
                = (?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ? RETURNING camera""",
            (version, *size, covered_s, problem, *counts, recording_id),
        ).fetchall():
            add_tally(database, camera, tally)
