"""One day of a store, as marks on a line for each camera."""

import math
import time
from collections import defaultdict
from dataclasses import replace
from datetime import date
from typing import Any

from vision.store.files import local_time
from vision.store.index import Index
from vision.store.search import iso_time
from vision.store.selection import Filters, select
from vision.store.times import parse_period, parse_time

# A minute is about a pixel. Events that start within one share a mark, which bounds their number.
_MARK_S = 60


def day_timeline(index: Index, filters: Filters, typed_day: str | None) -> dict[str, Any]:
    """Show a whole day. The filters' period is only marked in it, and picks it if none is typed."""
    day = parse_time(typed_day).date() if typed_day else _day_of_first_result(index, filters)
    midnight, last_moment = parse_period(day, day)
    assert midnight and last_moment
    origin = midnight.timestamp()
    length_s = round(last_moment.timestamp() - origin)  # 23 or 25 hours when the clocks change
    marks: dict[str, dict[tuple[str, float], dict[str, Any]]] = defaultdict(dict)
    hits = select(index, replace(filters, since=origin, until=last_moment.timestamp()))
    for hit in sorted(hits, key=lambda hit: (hit.start_time, hit.id)):
        start_s = round(max(hit.start_time - origin, 0), 1)
        end_s = round(min(hit.end_time - origin, length_s), 1)
        lane, slot = marks[hit.camera], (hit.kind, start_s // _MARK_S)
        if mark := lane.get(slot):
            mark["end_s"] = max(mark["end_s"], end_s)
            mark["ids"].append(hit.id)
        else:
            lane[slot] = {"kind": hit.kind, "start_s": start_s, "end_s": end_s, "ids": [hit.id]}
    return {
        "day": day.isoformat(),
        "length_s": length_s,
        "since_s": round(min(max(filters.since - origin, 0), length_s)),
        "until_s": round(min(max(filters.until - origin, 0), length_s)),
        "hours": [iso_time(local_time(origin + second)) for second in range(0, length_s, 3600)],
        "cameras": [{"name": name, "marks": [*marks[name].values()]} for name in sorted(marks)],
    }


def _day_of_first_result(index: Index, filters: Filters) -> date:
    if first := select(index, filters, limit=1):
        return local_time(max(first[0].start_time, filters.since)).date()
    ends = (filters.until, filters.since, time.time())
    return local_time(next(filter(math.isfinite, ends))).date()
