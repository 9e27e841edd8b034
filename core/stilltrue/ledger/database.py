"""Opens the ledger and hands out its transactions."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from stilltrue.errors import StoreError
from stilltrue.ledger import migrations, sqlite

Connection = sa.Connection

# Alembic keeps its context in module globals.
_migrating = threading.Lock()


class Ledger:
    """A database at the current format. Its errors come out as `StoreError`."""

    def __init__(self, folder: Path) -> None:
        self.location = str(folder)
        self._engine = sqlite.create_engine(folder)
        self._writing = threading.Lock()
        try:
            with self._explained("opened"):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                # SQLite doesn't wait when two processes switch a new file to WAL at once.
                with FileLock(folder / "open.lock"):
                    self._migrate()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot, which blocks no writer."""
        with self._explained("read"), self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, durable once the block ends."""
        # SQLite's own wait polls, so this process's threads queue here instead.
        with self._writing, self._explained("written"), self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def scrub(self) -> None:
        """Empties the write-ahead log, which still holds the pages of deleted rows."""
        with self._writing, self._explained("scrubbed"), self._engine.connect() as connection:
            busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        if busy:
            raise StoreError(
                "The text is deleted, but a long read by another process keeps it in the "
                "write-ahead log. Repeat the call once that has ended."
            )

    def close(self) -> None:
        """Closes the idle connections. A later transaction opens another."""
        self._engine.dispose()

    def _migrate(self) -> None:
        with self.read() as connection:
            if migrations.is_current(connection):
                return
        with _migrating, self.write() as connection:
            migrations.upgrade(connection)

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except (sa.exc.SQLAlchemyError, OSError) as error:
            cause = getattr(error, "orig", None) or error
            raise StoreError(
                f"The store at {self.location} can't be {action}: {cause}. Check that it is a "
                "stilltrue store, that you may write to it, and that its disk has room."
            ) from error
