"""The embedded ledger: one SQLite file in the store's folder."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from stilltrue._storage.ledger.backend import READ_SECONDS, WRITE_SECONDS
from stilltrue.errors import StoreError

FILE_NAME = "ledger.db"
_SCRUB_SECONDS = 10
_PRAGMAS = ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON", "temp_store=MEMORY")
_LOCK_FILES = 16
_DAMAGED = f"{FILE_NAME} is damaged or is not a stilltrue store. Restore it from a backup."
_REMEDIES = {
    sqlite3.SQLITE_BUSY: "Another process has been writing for too long. Try again.",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


class SQLite:
    def __init__(self, folder: Path) -> None:
        self.location = str(folder)
        self._folder = folder
        self._writing = threading.Lock()
        self.engine = sa.create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=sa.QueuePool,
            max_overflow=-1,
            hide_parameters=True,
            json_serializer=partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
            json_deserializer=_from_json,
        )

    def begin_read(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def begin_write(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def begin_exclusive(self, connection: sa.Connection) -> None:
        self.begin_write(connection)

    def make_room(self, connection: sa.Connection) -> None:
        """Connecting has made the file."""

    def opening(self) -> AbstractContextManager[object]:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite doesn't wait when two processes switch a new file to WAL at once.
        return FileLock(self._folder / f"{FILE_NAME}-open.lock")

    def queue(self) -> AbstractContextManager[object]:
        # SQLite's own wait polls, so this process's threads queue here instead.
        return self._writing

    @contextmanager
    def mutex(self, number: int, outer: sa.Connection | None) -> Iterator[None]:
        shared = number and 1 + number % _LOCK_FILES
        with FileLock(self._folder / f"{FILE_NAME}-mutex-{shared}.lock", timeout=READ_SECONDS):
            yield

    def scrub(self) -> None:
        # SQLite waits for readers and writers, but not for another process's checkpoint.
        deadline = time.monotonic() + _SCRUB_SECONDS
        while self._checkpoint_is_blocked():
            if time.monotonic() > deadline:
                raise StoreError(
                    "The text is deleted, but a long read by another process keeps it in the "
                    "write-ahead log. Repeat the call once that has ended."
                )
            time.sleep(0.02)

    def _checkpoint_is_blocked(self) -> bool:
        with self._writing, self.engine.connect() as connection:
            return bool(connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar())

    def explain(self, error: BaseException) -> str:
        remedy = _REMEDIES.get(
            getattr(error, "sqlite_errorcode", 0) & 0xFF,
            "Check that it is a stilltrue store, that you may write to it, and that its disk "
            "has room.",
        )
        cause, quoting, _ = str(error).partition(" with text ")  # bytes that aren't UTF-8
        return f"{cause.rstrip('.')}. {_DAMAGED if quoting else remedy}"

    def after_fork(self) -> None:
        self._writing = threading.Lock()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._folder / FILE_NAME, WRITE_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            tables = connection.execute("SELECT name FROM sqlite_master").fetchall()
            if not tables or ("scopes",) in tables:  # another program's file is left as it is
                connection.execute("PRAGMA journal_mode=WAL")
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection


def _from_json(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError as error:
        raise StoreError(f"A row can't be read: {_DAMAGED}") from error
