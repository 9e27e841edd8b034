"""Opens the ledger and hands out its transactions."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import sqlalchemy as sa

from stilltrue._storage.ledger import migrations, sqlite
from stilltrue._storage.ledger.backend import Backend
from stilltrue._storage.ledger.forking import ForkGate
from stilltrue.errors import InputError, StoreError

Connection = sa.Connection

# Alembic keeps its context in module globals.
_migrating = threading.Lock()


class _Loan(threading.local):
    """The connection that all of a thread's reads share for the moment."""

    def __init__(self) -> None:
        self.connection: Connection | None = None
        self.stack = ExitStack()
        self.renewals: list[Callable[[], None]] = []

    def end(self) -> None:
        self.connection = None
        self.stack.close()


class Ledger:
    """A database at the current format. Its errors come out as `StoreError`.

    `place` is a folder, or a PostgreSQL URL.
    """

    def __init__(self, place: Path | str, *, create: bool = True) -> None:
        self._backend = _backend(place)
        self.closed = False
        self._gate = ForkGate()
        self._loan = _Loan()
        self._engine = self._backend.engine
        self.location = self._backend.location
        try:
            if not create and isinstance(place, Path) and not (place / sqlite.FILE_NAME).is_file():
                raise NoStoreError(self.location)
            with self._explained("opened"), self._backend.opening():
                self._migrate(create=create)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot, which blocks no writer."""
        if lent := self._loan.connection:
            with self._translated("read"):
                yield lent
        else:
            with self._explained("read"), self._engine.connect() as connection:
                self._backend.begin_read(connection)
                yield connection

    @contextmanager
    def snapshot(self, on_renewal: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Makes this thread's reads one. `on_renewal` is called if `aside` has it start anew."""
        loan = self._loan
        is_outermost = loan.connection is None
        loan.renewals.append(on_renewal)
        try:
            if is_outermost:
                self._lend()
            yield
        finally:
            loan.renewals.pop()
            if is_outermost:
                loan.end()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Gives up this thread's snapshot for a while, to see the present or to take a lock.

        Behind a pooler, a thread that held one connection and waited for another could starve.
        """
        loan = self._loan
        renewals, loan.renewals = loan.renewals, []
        loan.end()
        try:
            yield
        finally:
            loan.renewals = renewals
            if renewals:
                self._lend()
            for renew in renewals:
                renew()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, durable once the block ends. On PostgreSQL, others run beside it."""
        with self._backend.queue(), self._explained("written"), self._engine.begin() as connection:
            self._backend.begin_write(connection)
            yield connection

    @contextmanager
    def exclusive(self) -> Iterator[Connection]:
        """A write with no time limit, beside which no other write runs."""
        with self._backend.queue(), self._explained("written"), self._engine.begin() as connection:
            self._backend.begin_exclusive(connection)
            yield connection

    @contextmanager
    def mutex(self, number: int) -> Iterator[None]:
        """A lock among all hosts, freed if its holder dies. Only 0 may be taken inside another.

        Take it `aside`. Each read inside sees the present, though not always as one snapshot.
        """
        outer = self._loan.connection
        with self._explained("locked"), self._backend.mutex(number, outer) as connection:
            self._loan.connection = connection
            try:
                yield
            finally:
                self._loan.connection = outer

    def scrub(self) -> None:
        """Empties SQLite's write-ahead log, which still holds the pages of deleted rows."""
        with self._explained("scrubbed"):
            self._backend.scrub()

    def close(self) -> None:
        self.closed = True
        self._engine.dispose()

    def require_open(self) -> None:
        if self.closed:
            raise StoreError("This Memory is closed. Open another.")

    def before_fork(self) -> None:
        self._gate.shut()
        self._engine.dispose()

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:
            self._gate = ForkGate()
            self._backend.after_fork()
        else:
            self._gate.open()

    def _migrate(self, *, create: bool) -> None:
        with self._engine.connect() as connection:
            self._backend.begin_read(connection)
            tables = set(sa.inspect(connection).get_table_names())
            if tables and not tables >= {"alembic_version", "scopes"}:
                raise StoreError(
                    f"The database at {self.location} belongs to another program, and is not a "
                    "stilltrue store. Choose another place."
                )
            if tables and migrations.is_current(connection):
                return
            if not tables and not create:
                raise NoStoreError(self.location)
        with _migrating, self.exclusive() as connection:
            if not migrations.is_current(connection):
                self._backend.make_room(connection)
                migrations.upgrade(connection)

    def _lend(self) -> None:
        self._loan.connection = self._loan.stack.enter_context(self.read())

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        self.require_open()
        gate = self._gate
        gate.enter()
        try:
            with self._translated(action):
                yield
        finally:
            gate.leave()

    @contextmanager
    def _translated(self, action: str) -> Iterator[None]:
        try:
            yield
        except (sa.exc.SQLAlchemyError, OSError) as error:
            cause = self._backend.explain(getattr(error, "orig", None) or error)
            raise StoreError(f"The store at {self.location} can't be {action}: {cause}") from error


class NoStoreError(StoreError):
    """There is nothing to open, and nothing was to be made."""

    def __init__(self, location: str) -> None:
        super().__init__(f"There is no store at {location}. Check the name.")
        self.location = location


def _backend(place: Path | str) -> Backend:
    if isinstance(place, Path):
        return sqlite.SQLite(place)
    if not isinstance(place, str):
        raise InputError(f"`database_url` must be a string, not {type(place).__name__}.")
    try:
        from stilltrue._storage.ledger.postgres import Postgres
    except ImportError as error:
        raise StoreError(
            "PostgreSQL needs psycopg. Install stilltrue with its `postgres` extra."
        ) from error
    return Postgres(place)
