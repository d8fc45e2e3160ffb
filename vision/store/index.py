"""Open a store's SQLite index, which recorders, batches and readers share."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Self

from vision.errors import KvisionError

INDEX_NAME = "index.sqlite"
SCHEMA_VERSION = 1

_APPLICATION_ID = int.from_bytes(b"kvis")
_LOCK_TIMEOUT_S = 10.0
_MAX_IDLE_JOURNAL_BYTES = 4 * 2**20


class StoreError(KvisionError):
    """The store cannot be opened or written."""


class Index:
    """A connection to the index of the store in `folder`. Threads may share it."""

    def __init__(self, folder: str | PathLike[str], *, create: bool = False) -> None:
        self.folder = Path(folder)
        self._lock = threading.RLock()
        path = self.folder / INDEX_NAME
        with self.translated_errors():
            if create and not path.exists():
                self.folder.mkdir(0o700, parents=True, exist_ok=True)
                path.touch(0o600)  # SQLite gives its side files the same mode
            if not path.exists():
                raise StoreError(f"{self.folder}: no store here; `tag` or `watch` creates one")
            self._connection = sqlite3.connect(
                path, _LOCK_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            self._connection.row_factory = sqlite3.Row
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def query(self, sql: str, parameters: Any = ()) -> list[sqlite3.Row]:
        with self._lock, self.translated_errors():
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """Write all or nothing. Any commit survives a crash; a `durable` one, a power cut too."""
        with self._lock, self.translated_errors():
            self._connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            # Taking the lock at once waits for other writers; upgrading a read lock would fail.
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    @contextmanager
    def translated_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else f"the index failed: {error}"
            raise StoreError(f"{self.folder}: {str(cause).lower()}") from None

    def _prepare(self) -> None:
        if self._is_empty():
            self._create()
        ((application, version),) = self.query(
            "SELECT * FROM pragma_application_id, pragma_user_version"
        )
        if application != _APPLICATION_ID:
            raise StoreError(f"{self.folder}: {INDEX_NAME} belongs to another program")
        if version > SCHEMA_VERSION:
            raise StoreError(f"{self.folder}: made by a newer kvision; upgrade to open it")
        self._connection.execute("PRAGMA foreign_keys = ON")
        self._connection.execute("PRAGMA secure_delete = ON")  # plates are personal data
        self._connection.execute(f"PRAGMA journal_size_limit = {_MAX_IDLE_JOURNAL_BYTES}")

    def _is_empty(self) -> bool:
        return not self.query("SELECT 1 FROM sqlite_schema LIMIT 1")

    def _create(self) -> None:
        schema = Path(__file__).with_name("schema.sql").read_text("utf-8")
        deadline = time.monotonic() + _LOCK_TIMEOUT_S
        # Two programs may create one store at once, and a change of journal mode does not wait.
        while self._is_empty():
            try:
                self._connection.executescript(
                    f"""PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {schema}
                    PRAGMA application_id = {_APPLICATION_ID};
                    PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"""
                )
            except sqlite3.OperationalError:
                self._connection.rollback()
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
