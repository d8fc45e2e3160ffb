"""Write events, with their pictures, and the state of cameras into a store."""

import json
import sqlite3
import time
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path

from vision.records import Event, Vehicle
from vision.store.files import create_file, event_stem, sweep
from vision.store.index import Index
from vision.store.retention import DiskSpace

LEASE_S = 15.0
"""How long a recorder's word that an event is open, or a camera watched, holds."""


@dataclass(slots=True)
class Tally:
    """Footage seen and kept, and what a slow machine left out."""

    seen_s: float = 0.0
    kept_s: float = 0.0
    seen_bytes: int = 0
    kept_bytes: int = 0
    skipped_frames: int = 0
    dropped_packets: int = 0


def add_tally(database: sqlite3.Connection, camera: str, tally: Tally) -> None:
    counts = asdict(tally)
    database.execute("INSERT OR IGNORE INTO cameras (name) VALUES (?)", (camera,))
    database.execute(
        f"""UPDATE cameras SET {", ".join(f"{name} = {name} + :{name}" for name in counts)}
        WHERE name = :camera""",
        counts | {"camera": camera},
    )


class Store(Index):
    """A store opened for writing, and created if need be."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        super().__init__(folder, create=True)
        self.space = DiskSpace(self)
        sweep(self)  # a crash may have cut a deletion short

    def report_camera(self, camera: str, state: str, tally: Tally) -> None:
        """Set a live camera's state, and add what it has seen since the last report."""
        with self.transaction() as database:
            add_tally(database, camera, tally)
            database.execute(
                """UPDATE cameras SET state = :state, alive_until = :now + :lease,
                    state_since = iif(state IS :state AND alive_until > :now, state_since, :now)
                WHERE name = :camera""",
                {"camera": camera, "state": state, "now": time.time(), "lease": LEASE_S},
            )


class Entry:
    """One event in the store, from its start. `origin` is the time of day of its second zero."""

    def __init__(
        self, store: Store, camera: str, event: Event, origin: float, recording_id: int | None
    ) -> None:
        self._store = store
        self._origin = origin
        self._clip: str | None = None
        self._thumbnail: str | None = None
        self._plates: list[tuple[int, Vehicle, str | None]] = []
        self._files: list[str] = []
        start, end = origin + event.start, origin + event.end
        with store.transaction() as database:
            database.execute("INSERT OR IGNORE INTO cameras (name) VALUES (?)", (camera,))
            ((self.id,),) = database.execute(
                """INSERT INTO events
                    (camera, kind, start_time, end_time, confidence, open_until, recording_id)
                VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id""",
                (camera, event.kind, start, end, event.confidence, _lease(), recording_id),
            )
        self._stem = event_stem(camera, event.kind, start, self.id)

    @property
    def thumbnail(self) -> Path | None:
        return self._store.folder / self._thumbnail if self._thumbnail else None

    def create_clip(self) -> Path:
        """Return an empty file for the clip, which is listed once `save` says that it plays."""
        self._clip = self._create(".mp4")
        return self._store.folder / self._clip

    def set_thumbnail(self, jpeg: bytes) -> None:
        self._thumbnail = self._write_picture(self._thumbnail, ".jpg", jpeg)

    def save(self, event: Event, *, clip_start: float | None, final: bool) -> None:
        """Bring the index up to date. `clip_start` is None unless there is a clip that plays."""
        for position, vehicle in enumerate(event.plates):
            self._save_vehicle(position, vehicle)
        has_clip = clip_start is not None
        with self._store.transaction(durable=final) as database:
            database.execute(
                """UPDATE events SET end_time = ?, confidence = ?, open_until = ?, clip = ?,
                    clip_start_time = ?, thumbnail = ? WHERE id = ?""",
                (
                    self._origin + event.end,
                    event.confidence,
                    0 if final else _lease(),
                    self._clip if has_clip else None,
                    self._origin + clip_start if clip_start is not None else None,
                    self._thumbnail,
                    self.id,
                ),
            )
            database.executemany(
                "UPDATE files SET bytes = ? WHERE path = ?",
                [(_size(self._store.folder / name), name) for name in self._files],
            )

    def _save_vehicle(self, position: int, vehicle: Vehicle) -> None:
        plate_id, saved, crop = next(iter(self._plates[position:]), (None, None, None))
        if vehicle is saved:
            return
        if vehicle.crop is not None and self._store.space.has_room():
            # Pillow and OpenCV load late: a search should not wait for them.
            from vision.media.pictures import encode_jpeg

            crop = self._write_picture(crop, f"-plate{position + 1}.jpg", encode_jpeg(vehicle.crop))
        plate = vehicle.plate
        row = {
            "event_id": self.id,
            "text": plate.text,
            "confidence": plate.confidence,
            "region": plate.region,
            "color": plate.color,
            "box": json.dumps(plate.box, default=int),
            "corners": json.dumps(plate.corners, default=int),
            "direction": vehicle.direction,
            "start_time": self._origin + vehicle.start,
            "end_time": self._origin + vehicle.end,
            "crop": crop,
        }
        columns, values = ", ".join(row), ", ".join("?" * len(row))
        with self._store.transaction() as database:
            if plate_id is None:
                insert = f"INSERT INTO plates ({columns}) VALUES ({values}) RETURNING id"
                ((plate_id,),) = database.execute(insert, [*row.values()])
            else:
                update = f"UPDATE plates SET ({columns}) = ({values}) WHERE id = ?"
                database.execute(update, [*row.values(), plate_id])
        self._plates[position : position + 1] = [(plate_id, vehicle, crop)]

    def _write_picture(self, name: str | None, suffix: str, jpeg: bytes) -> str:
        name = name or self._create(suffix)
        with self._store.translated_errors(), (self._store.folder / name).open("r+b") as file:
            file.write(jpeg)
            file.truncate()
        return name

    def _create(self, suffix: str) -> str:
        self._files.append(create_file(self._store, self.id, self._stem, suffix))
        return self._files[-1]


def _lease() -> float:
    return time.time() + LEASE_S


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
