"""One day of a store, as marks on a line for each camera."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from operator import attrgetter
from typing import Any

from vision.store.files import local_time
from vision.store.index import Index
from vision.store.search import iso_time
from vision.store.selection import Filters, Hit, select
from vision.store.times import parse_period

# A minute is about a pixel. Events that start within one share a mark, which bounds their number.
_MARK_S = 60


def day_timeline(index: Index, filters: Filters, day: date) -> dict[str, Any]:
    """Show a whole day. The filters' period is only marked in it."""
    midnight, last_moment = parse_period(day, day)
    assert midnight and last_moment
    origin = midnight.timestamp()
    length_s = round(last_moment.timestamp() - origin)  # 23 or 25 hours when the clocks change
    marks: dict[str, dict[tuple[str, float], dict[str, Any]]] = defaultdict(dict)
    hits = select(index, replace(filters, since=origin, until=last_moment.timestamp()))
    for _, start, event_id, end, camera, kind in sorted(hits, key=attrgetter("start_time", "id")):
        start_s = int(start - origin) if start > origin else 0
        end_s = min(math.ceil(end - origin), length_s)
        lane, slot = marks[camera], (kind, start_s // _MARK_S)
        if mark := lane.get(slot):
            mark["end_s"] = max(mark["end_s"], end_s)
            mark["ids"].append(event_id)
        else:
            lane[slot] = {"kind": kind, "start_s": start_s, "end_s": end_s, "ids": [event_id]}
    return {
        "day": day.isoformat(),
        "length_s": length_s,
        "since_s": round(min(max(filters.since - origin, 0), length_s)),
        "until_s": round(min(max(filters.until - origin, 0), length_s)),
        "hours": [iso_time(local_time(origin + second)) for second in range(0, length_s, 3600)],
        "cameras": [{"name": name, "marks": [*marks[name].values()]} for name in sorted(marks)],
    }


def day_to_show(filters: Filters, results: Sequence[Hit]) -> date:
    if results:
        return local_time(max(results[0].start_time, filters.since)).date()
    ends = (filters.until, filters.since, time.time())
    return local_time(next(filter(math.isfinite, ends))).date()
