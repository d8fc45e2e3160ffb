"""The state of a store's cameras, and the space that they use."""

import shutil
import time
from dataclasses import dataclass
from datetime import datetime

from vision.store.files import local_time
from vision.store.index import Index
from vision.store.retention import stored_bytes


@dataclass(frozen=True, slots=True)
class CameraStatus:
    name: str
    state: str
    """`online` or `offline` while watched, `stopped` after that, `files` if it never was."""
    state_since: datetime | None
    last_event: datetime | None
    stored_bytes: int
    seen_s: float
    kept_s: float
    dropped_share: float | None
    """Of the footage seen, by time, what held no event and was not kept."""
    skipped_frames: int
    lost_packets: int


@dataclass(frozen=True, slots=True)
class StoreStatus:
    cameras: tuple[CameraStatus, ...]
    stored_bytes: int
    free_bytes: int
    dropped_share: float | None


def store_status(index: Index) -> StoreStatus:
    now, cameras = time.time(), []
    for row in index.query(
        """SELECT *, (SELECT max(start_time) FROM events WHERE camera = name) AS last_event
        FROM cameras ORDER BY name COLLATE NOCASE"""
    ):
        state, since = row["state"] or "files", row["state_since"]
        if state in ("online", "offline") and row["alive_until"] < now:
            state, since = "stopped", row["alive_until"]  # its recorder died without a word
        cameras.append(
            CameraStatus(
                row["name"],
                state,
                None if since is None else local_time(since),
                None if row["last_event"] is None else local_time(row["last_event"]),
                row["stored_bytes"],
                row["seen_s"],
                row["kept_s"],
                _dropped_share(row["seen_s"], row["kept_s"]),
                row["skipped_frames"],
                row["dropped_packets"],
            )
        )
    with index.translated_errors():
        free_bytes = shutil.disk_usage(index.folder).free
    seen_s, kept_s = sum(c.seen_s for c in cameras), sum(c.kept_s for c in cameras)
    return StoreStatus(
        tuple(cameras), stored_bytes(index), free_bytes, _dropped_share(seen_s, kept_s)
    )


def _dropped_share(seen_s: float, kept_s: float) -> float | None:
    return max(1 - kept_s / seen_s, 0.0) if seen_s > 0 else None
