"""Find events in a store."""

import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from os import PathLike
from pathlib import Path
from typing import Any

from vision.records import EventKind
from vision.store.files import local_time
from vision.store.index import Index
from vision.store.matching import Match, Pattern, QueryError
from vision.store.selection import Filters, Hit, select
from vision.store.times import When

_BATCH = 1000


@dataclass(frozen=True, slots=True)
class StoredPlate:
    """One vehicle in an event."""

    id: int
    text: str
    confidence: float
    region: str
    color: str
    direction: str | None
    start: datetime
    corrected: bool
    """Whether a person has set the text."""
    match: Match | None
    """How it matches the plate that was searched for."""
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
    match: Match | None
    """The closest match among its plates."""
    clip: Path | None
    clip_start: datetime | None
    """When the clip's first picture was taken, a little before `start`."""
    thumbnail: Path | None

    def record(self) -> dict[str, Any]:
        """The event as `kvision search --json` prints it."""
        return {
            "id": self.id,
            "camera": self.camera,
            "kind": self.kind,
            "start": iso_time(self.start),
            "end": iso_time(self.end),
            "confidence": self.confidence,
            "ongoing": self.ongoing,
            "match": self.match,
            "plates": [
                {
                    "id": plate.id,
                    "text": plate.text,
                    "confidence": plate.confidence,
                    "region": plate.region,
                    "color": plate.color,
                    "direction": plate.direction,
                    "start": iso_time(plate.start),
                    "corrected": plate.corrected,
                    "match": plate.match,
                    "crop": plate.crop,
                }
                for plate in self.plates
            ],
            "clip": self.clip,
            "clip_start": self.clip_start and iso_time(self.clip_start),
            "thumbnail": self.thumbnail,
        }


def iso_time(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds")


def search(
    store: str | PathLike[str],
    *,
    plate: str | None = None,
    kind: str | None = None,
    camera: str | None = None,
    since: When | None = None,
    until: When | None = None,
    limit: int | None = None,
) -> list[StoredEvent]:
    """Return the events that pass every filter given: closest matches first, then oldest first.

    Parameters
    ----------
    store
        The folder that `tag --store` or `watch` writes.
    plate
        A plate or a part of one, in any case and with any separators. `?` stands for one
        character and `*` for any number. Look-alikes such as 0 and O match, after exact ones.
    kind, camera
        The kind of event, and the camera's name.
    since, until
        A `datetime`, a `date`, or text such as "2027-01-04 08:30", "yesterday" or "2h". Events
        that overlap the period pass, and a day given as `until` is included whole.
    limit
        Keep only this many: the closest matches and, among equals, the latest.

    Raises
    ------
    QueryError
        If a filter has no clear meaning.
    StoreError
        If there is no store, or it cannot be read.

    Examples
    --------
    >>> events = search("store", plate="ab12 c?e", since="yesterday")  # doctest: +SKIP
    """
    if limit is not None and limit < 1:
        raise QueryError(f"the limit is {limit}; expected 1 or more, or None for all events")
    filters = Filters.typed(plate=plate, kind=kind, camera=camera, since=since, until=until)
    with Index(store) as index:
        return list(oldest_first(index, filters, select(index, filters, limit=limit)))


def oldest_first(index: Index, filters: Filters, hits: Sequence[Hit]) -> Iterator[StoredEvent]:
    """Load the events of `hits` in the order of a listing."""
    return load_events(index, [hit.id for hit in sorted(hits)], filters.patterns)


def load_events(
    index: Index, ids: Sequence[int], patterns: Sequence[Pattern] = ()
) -> Iterator[StoredEvent]:
    """Yield events in the order of `ids`, leaving out any that have been deleted meanwhile."""
    globs = {pattern.match: pattern.glob for pattern in patterns}
    for first in range(0, len(ids), _BATCH):
        batch = [json.dumps(ids[first : first + _BATCH])]
        plates = defaultdict(list)
        for row in index.query(
            """SELECT plates.*, plate_id IS NOT NULL AS corrected
            FROM plates LEFT JOIN corrections ON plate_id = id
            WHERE event_id IN (SELECT value FROM json_each(?)) ORDER BY id""",
            batch,
        ):
            plates[row["event_id"]].append(_plate(index, row, globs))
        for row in index.query(
            "SELECT e.* FROM json_each(?) CROSS JOIN events AS e ON e.id = value ORDER BY key",
            batch,
        ):
            yield _event(index, row, tuple(plates[row["id"]]), globs)


def _plate(index: Index, row: sqlite3.Row, globs: dict[Match, str]) -> StoredPlate:
    return StoredPlate(
        row["id"],
        row["text"],
        row["confidence"],
        row["region"],
        row["color"],
        row["direction"],
        local_time(row["start_time"]),
        bool(row["corrected"]),
        next((match for match, glob in globs.items() if fnmatchcase(row["text"], glob)), None),
        _path(index, row["crop"]),
    )


def _event(
    index: Index, row: sqlite3.Row, plates: tuple[StoredPlate, ...], globs: dict[Match, str]
) -> StoredEvent:
    return StoredEvent(
        row["id"],
        row["camera"],
        row["kind"],
        local_time(row["start_time"]),
        local_time(row["end_time"]),
        row["confidence"],
        row["open_until"] > time.time(),
        plates,
        next((match for match in globs if any(p.match == match for p in plates)), None),
        _path(index, row["clip"]),
        None if row["clip_start_time"] is None else local_time(row["clip_start_time"]),
        _path(index, row["thumbnail"]),
    )


def _path(index: Index, name: str | None) -> Path | None:
    return index.folder / name if name else None
