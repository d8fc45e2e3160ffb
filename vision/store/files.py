"""Name, create and delete the files of a store. Only files that it made are ever deleted."""

import itertools
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path, PurePosixPath

from vision.store.index import Index

_MAX_FOLDER_BYTES = 120


def local_time(epoch_s: float) -> datetime:
    return datetime.fromtimestamp(epoch_s).astimezone()


def event_stem(camera: str, kind: str, start_time: float, event_id: int) -> str:
    """Where an event's files go. Offset and id keep apart the hour that repeats in autumn."""
    folder = re.sub(r"[^\w-]+", "_", camera).encode()[:_MAX_FOLDER_BYTES].decode(errors="ignore")
    start = local_time(start_time)
    return f"clips/{folder}/{kind}/{start:%Y-%m-%d}/{start:%H%M%S%z}-{event_id}"


def create_file(index: Index, event_id: int, stem: str, suffix: str) -> str:
    """Create an empty private file that belongs to an event, and return its path in the store."""
    names = (f"{stem}{f'-{copy}' if copy > 1 else ''}{suffix}" for copy in itertools.count(1))
    with index.translated_errors():
        name = next(name for name in names if not (index.folder / name).exists())
        with index.transaction() as database:
            database.execute(
                """INSERT INTO files (path, camera, event_id)
                VALUES (?1, (SELECT camera FROM events WHERE id = ?2), ?2)
                ON CONFLICT DO UPDATE SET event_id = ?2""",
                (name, event_id),
            )
            # Under the write lock, so that no sweep removes the folders while they are empty.
            for folder in reversed(PurePosixPath(name).parents):
                (index.folder / folder).mkdir(0o700, exist_ok=True)
        (index.folder / name).touch(0o600)
    return name


def sweep(index: Index) -> None:
    """Delete the files whose event is gone. To delete events whole, delete their rows and sweep."""
    while rows := index.query("SELECT path FROM files WHERE event_id IS NULL LIMIT 200"):
        names = [PurePosixPath(name) for (name,) in rows]
        own = [name for name in names if name.parts[0] == "clips" and ".." not in name.parts]
        with index.translated_errors():
            for name in own:
                (index.folder / name).unlink(missing_ok=True)
        with index.transaction() as database:
            database.executemany("DELETE FROM files WHERE path = ?", map(tuple, rows))
            for folder in {name.parent for name in own}:
                with suppress(OSError):  # still in use
                    Path.rmdir(index.folder / folder)
