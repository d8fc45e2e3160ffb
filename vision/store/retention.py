"""Keep a store within the user's limits, and a reserve free on its disk."""

import logging
import shutil
import time

from vision.store.files import sweep
from vision.store.index import Index

logger = logging.getLogger(__name__)

_MAX_RESERVE_BYTES = 10**9
_RESERVE_SHARE = 0.02
_WARNING_RESERVES = 5
_BATCH = 200


def stored_bytes(index: Index) -> int:
    """The size of the clips, the pictures and the used part of the index."""
    ((total,),) = index.query(
        """SELECT (SELECT total(stored_bytes) FROM cameras)
            + page_size * (page_count - freelist_count)
        FROM pragma_page_size, pragma_page_count, pragma_freelist_count"""
    )
    return int(total)


def enforce_limits(index: Index, *, max_bytes: int | None, max_age_s: float | None) -> None:
    """Delete the oldest events whole. Events that are still being recorded stay."""
    now = time.time()
    oldest = """SELECT id, (SELECT total(bytes) FROM files WHERE event_id = events.id)
        FROM events WHERE end_time < ? AND open_until < ? ORDER BY end_time LIMIT ?"""
    while max_age_s is not None and (rows := index.query(oldest, (now - max_age_s, now, _BATCH))):
        _delete(index, [event_id for event_id, _ in rows])
    while max_bytes is not None and (excess := stored_bytes(index) - max_bytes) > 0:
        doomed = []
        for event_id, size in index.query(oldest, (float("inf"), now, _BATCH)):
            doomed.append(event_id)
            if (excess := excess - size) <= 0:
                break
        if not doomed:
            break
        _delete(index, doomed)


def _delete(index: Index, event_ids: list[int]) -> None:
    with index.transaction() as database:
        database.executemany("DELETE FROM events WHERE id = ?", zip(event_ids))
    sweep(index)


class DiskSpace:
    """Tells whether clips still fit, and says so once each time that the answer changes."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._state = "ample"

    def has_room(self) -> bool:
        folder = self._index.folder
        with self._index.translated_errors():
            disk = shutil.disk_usage(folder)
        reserve = min(_MAX_RESERVE_BYTES, _RESERVE_SHARE * disk.total)
        # Leaving a state takes a margin, or free space that hovers would fill the log.
        full_below = reserve * (1.2 if self._state == "full" else 1)
        low_below = reserve * _WARNING_RESERVES * (1 if self._state == "ample" else 1.2)
        state = "full" if disk.free < full_below else "low" if disk.free < low_below else "ample"
        if state != self._state:
            self._state = state
            messages = {
                "full": "the disk is full; events are still indexed and announced, without clips",
                "low": f"space is running out: clips stop when {reserve / 1e6:.0f} MB are left",
                "ample": "the disk has room again",
            }
            logger.warning("%s: %s (%.0f MB free)", folder, messages[state], disk.free / 1e6)
        return state != "full"
