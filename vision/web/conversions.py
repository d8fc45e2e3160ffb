"""H.264 copies of clips that a browser cannot play. They count and go with their events."""

import logging
import queue
import threading
from pathlib import Path

from vision.errors import InputError, KvisionError
from vision.store.export import file_inside, write_h264
from vision.store.files import create_file
from vision.store.index import Index
from vision.store.retention import DiskSpace
from vision.store.search import StoredEvent

logger = logging.getLogger(__name__)

_MAX_WAITING = 16


class Conversions:
    """Converts one clip at a time, so that a recorder on the same machine keeps its cores."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._space = DiskSpace(index)
        self._lock = threading.Lock()
        self._waiting: queue.Queue[tuple[StoredEvent, Path] | None] = queue.Queue()
        self._pending: set[int] = set()
        self._failures: dict[int, str] = {}
        # A daemon, so that Ctrl-C need not wait: an unfinished copy is never listed.
        threading.Thread(target=self._work, name="conversions", daemon=True).start()

    def close(self) -> None:
        self._waiting.put(None)

    def finished_copy(self, event_id: int) -> Path | None:
        name, size = self._copy_of(event_id)
        return file_inside(self._index.folder, self._index.folder / name) if name and size else None

    def request(self, event: StoredEvent, clip: Path) -> bool:
        """Start converting unless that has been done, and return whether the copy is ready."""
        with self._lock:
            if failure := self._failures.pop(event.id, None):
                raise KvisionError(failure)
            if self.finished_copy(event.id):
                return True
            if event.id not in self._pending:
                if event.ongoing:
                    raise KvisionError("the clip can be converted once its event has ended")
                if len(self._pending) >= _MAX_WAITING:
                    raise KvisionError("too many clips are waiting; try again when some are done")
                if not self._space.has_room():
                    raise KvisionError("the disk has no room for a converted copy")
                self._pending.add(event.id)
                self._waiting.put((event, clip))
            return False

    def _work(self) -> None:
        while job := self._waiting.get():
            event, clip = job
            try:
                self._convert(event, clip)
            except KvisionError as error:
                cause = error.cause if isinstance(error, InputError) else str(error)
                self._failures[event.id] = f"the conversion failed: {cause}"
            except Exception:  # the next clip must still get its turn
                logger.exception("%s: the conversion failed", clip)
                self._failures[event.id] = "the conversion failed; see the server's log"
            with self._lock:
                self._pending.remove(event.id)

    def _convert(self, event: StoredEvent, clip: Path) -> None:
        folder = self._index.folder
        name, _ = self._copy_of(event.id)
        if not name or not (target := file_inside(folder, folder / name)):
            stem = clip.relative_to(folder.resolve()).with_suffix("").as_posix()
            name = create_file(self._index, event.id, stem, ".h264.mp4")
            target = folder / name
        self._record_size(name, 0)
        write_h264(clip, target)
        with self._index.translated_errors():
            if not self._record_size(name, target.stat().st_size):
                target.unlink()  # the event was deleted meanwhile

    def _record_size(self, name: str, size: int) -> bool:
        with self._index.transaction() as database:
            update = database.execute("UPDATE files SET bytes = ? WHERE path = ?", (size, name))
        return update.rowcount > 0

    def _copy_of(self, event_id: int) -> tuple[str | None, int]:
        """A copy has no size until it is complete."""
        rows = self._index.query(
            """SELECT path, bytes FROM files WHERE event_id = ? AND path GLOB '*.h264.mp4'
            ORDER BY rowid DESC""",
            (event_id,),
        )
        return (rows[0]["path"], rows[0]["bytes"]) if rows else (None, 0)
