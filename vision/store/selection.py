"""Choose the events that pass a search's filters, in order, reading few rows of the index."""

import json
import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, get_args

from vision.records import EventKind
from vision.store.index import Index
from vision.store.matching import Pattern, QueryError, patterns_for
from vision.store.times import When, parse_period

# As in the index long_events: SQLite uses that only for a query with the very same condition.
_LONG_S = 600
# Reading this many events, or rows of rotations, takes a few milliseconds.
_FEW = 4000
_LAST_CHARACTER = "\U0010ffff"

_COLUMNS = "e.start_time, e.id, e.end_time, e.camera, e.kind"
# CROSS JOIN keeps SQLite from reordering the loops, which it would do without statistics.
_ROTATIONS = f"""json_each(:prefixes) CROSS JOIN plate_rotations AS r
    ON r.rotation >= value AND r.rotation < value || '{_LAST_CHARACTER}'"""
_FITS = "r.start_time BETWEEN :since AND :until AND +r.rotation GLOB :rotated"


@dataclass(frozen=True, slots=True)
class Filters:
    """What to look for. An event passes if any of it lies from `since` to `until`."""

    patterns: tuple[Pattern, ...] = ()
    kind: str | None = None
    camera: str | None = None
    since: float = -math.inf
    until: float = math.inf

    @classmethod
    def typed(
        cls,
        *,
        plate: str | None = None,
        kind: str | None = None,
        camera: str | None = None,
        since: When | None = None,
        until: When | None = None,
    ) -> Self:
        """Understand filters as people type them, or raise a `QueryError`."""
        if kind is not None and kind.lower() not in get_args(EventKind):
            raise QueryError(f"{kind!r} is not one of {', '.join(get_args(EventKind))}")
        first, last = parse_period(since, until)
        return cls(
            () if plate is None else tuple(patterns_for(plate)),
            kind and kind.lower(),
            camera,
            first.timestamp() if first else -math.inf,
            last.timestamp() if last else math.inf,
        )


class Hit(NamedTuple):
    """An event that passed. `rank` is the place of the closest pattern that it matches."""

    rank: int
    start_time: float
    id: int
    end_time: float
    camera: str
    kind: str


Position = tuple[int, float, int]
"""The first three fields of a hit."""


def camera_names(index: Index) -> list[str]:
    return [name for (name,) in index.query("SELECT name FROM cameras ORDER BY name")]


def resolve_camera(index: Index, typed: str) -> str | None:
    """Return the camera of that name, in any case unless two cameras differ only in that."""
    names = camera_names(index)
    alike = [name for name in names if name.casefold() == typed.strip().casefold()]
    return typed if typed in names else alike[0] if len(alike) == 1 else None


def select(
    index: Index, filters: Filters, *, limit: int | None = None, after: Position | None = None
) -> list[Hit]:
    """Return the closest matches first and, among equals, the latest. `after` resumes a listing."""
    camera = filters.camera and resolve_camera(index, filters.camera)
    if filters.camera is not None and not camera:
        return []
    hits: list[Hit] = []
    for rank in range(after[0] if after else 0, len(filters.patterns) or 1):
        before = after[1:] if after and after[0] == rank else (math.inf, 0)
        tier = _Tier(index, filters, camera, rank, before)
        for part in (tier.starting_in_period, tier.lasting_into_period):
            if len(hits) != limit:
                rows = part(None if limit is None else limit - len(hits))
                hits += (Hit(rank, *row) for row in rows)
    return hits


class _Tier:
    """The events whose closest plate matches one pattern, or all events if there is none."""

    def __init__(
        self, index: Index, filters: Filters, camera: str | None, rank: int, before: tuple[Any, ...]
    ) -> None:
        self._index = index
        self._pattern = filters.patterns[rank] if filters.patterns else None
        self._values: dict[str, Any] = {
            "camera": camera,
            "kind": filters.kind,
            "since": filters.since,
            "until": min(filters.until, before[0]),
            "before_time": before[0],
            "before_id": before[1],
        }
        self._filter = "(e.start_time < :before_time OR e.id < :before_id)"
        self._filter += " AND e.camera = :camera" if camera else ""
        self._filter += " AND e.kind = :kind" if filters.kind else ""
        self._has_plate = "TRUE"
        if self._pattern:
            closer = filters.patterns[: rank + 1]
            self._values |= {f"glob{n}": pattern.glob for n, pattern in enumerate(closer)}
            cases = " ".join(f"WHEN text GLOB :glob{n} THEN {n}" for n in range(rank + 1))
            self._has_plate = f"""(SELECT min(CASE {cases} END)
                FROM plates INDEXED BY plates_by_event WHERE event_id = e.id) = {rank}"""

    def starting_in_period(self, limit: int | None) -> list[Any]:
        if self._pattern is None:
            return self._by_time(self._values["since"], limit)
        glob, prefixes = self._pattern.rotated()
        self._values |= {"rotated": glob, "prefixes": json.dumps(prefixes)}
        if self._query(f"SELECT 1 FROM {_ROTATIONS} LIMIT 1 OFFSET {_FEW}"):
            # So many plates may match that the latest events are likely to hold enough of them.
            horizon = self._query(
                f"""SELECT e.start_time FROM events AS e
                WHERE e.start_time BETWEEN :since AND :until AND {self._filter}
                ORDER BY e.start_time DESC LIMIT 1 OFFSET {_FEW}"""
            )
            rows = self._by_time(horizon[0][0] if horizon else self._values["since"], limit)
            if not horizon or len(rows) == limit:
                return rows
            # The index of rotations knows no camera or kind, and would visit every match for it.
            if (self._values["camera"] or self._values["kind"]) and self._query(
                f"SELECT 1 FROM {_ROTATIONS} WHERE {_FITS} LIMIT 1 OFFSET {5 * _FEW}"
            ):
                return self._by_time(self._values["since"], limit)
        return self._by_plate(limit)

    def lasting_into_period(self, limit: int | None) -> list[Any]:
        if self._values["since"] == -math.inf:
            return []
        return self._query(
            f"""SELECT {_COLUMNS} FROM events AS e NOT INDEXED WHERE e.id IN (
                SELECT id FROM events WHERE start_time BETWEEN :since - {_LONG_S} AND :since
                UNION ALL SELECT id FROM events INDEXED BY long_events
                WHERE end_time - start_time > {_LONG_S} AND end_time >= :since
            ) AND e.start_time < :since AND e.start_time <= :until AND e.end_time >= :since
            AND {self._filter} AND {self._has_plate}
            ORDER BY e.start_time DESC, e.id DESC LIMIT :limit""",
            limit=limit or -1,
        )

    def _by_time(self, earliest: float, limit: int | None) -> list[Any]:
        return self._query(
            f"""SELECT {_COLUMNS} FROM events AS e
            WHERE e.start_time BETWEEN :earliest AND :until AND {self._filter} AND {self._has_plate}
            ORDER BY e.start_time DESC, e.id DESC LIMIT :limit""",
            earliest=earliest,
            limit=limit or -1,
        )

    def _by_plate(self, limit: int | None) -> list[Any]:
        # The inner query sorts. Its LIMIT keeps that order, so events are visited only as needed.
        return self._query(
            f"""SELECT {_COLUMNS} FROM (
                SELECT r.event_id FROM {_ROTATIONS}
                WHERE {_FITS}
                GROUP BY r.start_time, r.event_id
                ORDER BY r.start_time DESC, r.event_id DESC LIMIT -1
            ) CROSS JOIN events AS e ON e.id = event_id
            WHERE {self._filter} AND {self._has_plate} LIMIT :limit""",
            limit=limit or -1,
        )

    def _query(self, sql: str, **values: float) -> list[Any]:
        return self._index.query(sql, self._values | values)
