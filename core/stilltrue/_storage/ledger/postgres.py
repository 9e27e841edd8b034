"""The ledger on a PostgreSQL server, which several hosts can share."""

import re
import time
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, cast

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

from stilltrue._storage.ledger.backend import READ_SECONDS, WRITE_SECONDS
from stilltrue.errors import InputError

CONNECT_SECONDS = 4
# An "@" anywhere else means that libpq would take part of the password for a host or a name.
# A driver's name, as in SQLAlchemy's URLs, is ignored.
_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://((?:[^/@]*@)?[^@]*)")
_DEFAULTS = {
    "connect_timeout": CONNECT_SECONDS,
    "keepalives_idle": 30,
    "fallback_application_name": "stilltrue",
}


class Connection(psycopg.Connection[Any]):
    """Gives up on a silent server. A frozen one enforces no timeout of its own."""

    patience: float | None = CONNECT_SECONDS

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._bounded(gen), *args, **kwargs)

    def _bounded(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        heard, ready = time.monotonic(), None
        while True:
            try:
                wanted = steps.send(ready)
            except StopIteration as finished:
                return finished.value
            if ready := (yield wanted):
                heard = time.monotonic()
            elif self.patience is not None and time.monotonic() - heard > self.patience:
                self.close()
                raise psycopg.OperationalError(f"no answer in {self.patience:g} seconds")


def parameters(url: str) -> dict[str, Any]:
    """libpq's reading of the URL, so that sockets, TLS and several hosts all work."""
    try:
        found = conninfo_to_dict(f"postgresql://{m[1]}") if (m := _URL.fullmatch(url)) else None
    except (psycopg.ProgrammingError, UnicodeError):
        found = None  # its message quotes the URL
    if found is None or not re.fullmatch(r"[\d,]*", str(found.get("port", ""))):
        raise InputError(
            "`database_url` must look like postgresql://user:password@host:5432/database, "
            "with any @, / or % in the password percent-encoded."
        )
    return {**_DEFAULTS, **found, "client_encoding": "utf8"}


def cause(error: BaseException) -> str:
    """The first line alone, because the details can quote a row."""
    primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
    return " ".join((primary or str(error)).partition("\n")[0].split()).rstrip(".")


# A schema of its own keeps the tables clear of the application's, and of its Alembic's.
SCHEMA = "stilltrue"
_KEY = "hashtextextended('stilltrue', {:d})"
_WRITERS = _KEY.format(-1)
_READ, _WRITE = "REPEATABLE READ READ ONLY", "READ COMMITTED"
# A host that hangs while it holds a lock must not hold it for ever.
_IDLE_SECONDS = 300
# Lets the server's own timeout, which keeps the connection, come first.
_GRACE_SECONDS = 2


class Postgres:
    """Every setting and lock lasts one transaction, which suits a pooler."""

    def __init__(self, url: str) -> None:
        given = parameters(url)
        port = f":{given['port']}" if "port" in given else ""
        self.location = f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"
        self.engine = sa.create_engine(
            "postgresql+psycopg://",
            max_overflow=15,
            pool_timeout=READ_SECONDS,
            pool_pre_ping=True,
            hide_parameters=True,
        )

        @sa.event.listens_for(self.engine, "do_connect")
        def connect(_dialect: Any, _record: Any, _args: Any, own: Any) -> Connection:
            return Connection.connect(
                autocommit=True, prepare_threshold=None, context=own.get("context"), **given
            )

        @sa.event.listens_for(self.engine, "checkin")
        def rest(connection: Any, _record: Any) -> None:
            if connection is not None:
                connection.patience = CONNECT_SECONDS

    def begin_read(self, connection: sa.Connection) -> None:
        _begin(connection, _READ, READ_SECONDS)

    def begin_write(self, connection: sa.Connection) -> None:
        _begin(connection, _WRITE, WRITE_SECONDS, f"pg_advisory_xact_lock_shared({_WRITERS})")

    def begin_exclusive(self, connection: sa.Connection) -> None:
        _begin(connection, _WRITE, 0, f"pg_advisory_xact_lock({_WRITERS})")

    def make_room(self, connection: sa.Connection) -> None:
        # IF NOT EXISTS would still need the right to create one.
        if not sa.inspect(connection).has_schema(SCHEMA):
            connection.execute(sa.schema.CreateSchema(SCHEMA))

    def opening(self) -> AbstractContextManager[object]:
        return nullcontext()

    def queue(self) -> AbstractContextManager[object]:
        return nullcontext()

    @contextmanager
    def mutex(self, number: int, outer: sa.Connection | None) -> Iterator[sa.Connection]:
        lock = f"pg_advisory_xact_lock({_KEY.format(number)})"
        if outer is not None:
            outer.exec_driver_sql(f"SELECT {lock}")
            yield outer
            return
        with self.engine.begin() as connection:
            _begin(connection, _WRITE, READ_SECONDS, lock)
            yield connection

    def scrub(self) -> None:
        """Dead rows are autovacuum's to remove, and the log is the operator's to expire."""

    def explain(self, error: BaseException) -> str:
        return (
            f"{cause(error)}. Check that the server is up and has room, and that the URL "
            "names a database that its user may write to."
        )

    def after_fork(self) -> None:
        self.engine.dispose(close=False)


def _begin(connection: sa.Connection, level: str, seconds: int, lock: str | None = None) -> None:
    """One round trip. 0 seconds is no limit."""
    statements = [
        f"BEGIN ISOLATION LEVEL {level}",
        f"SET LOCAL search_path = {SCHEMA}",
        f"SET LOCAL statement_timeout = '{seconds}s'",
    ]
    if lock:
        statements.append(f"SET LOCAL idle_in_transaction_session_timeout = '{_IDLE_SECONDS}s'")
        statements.append(f"SELECT {lock}")
    raw = cast(Connection, connection.connection.dbapi_connection)
    raw.patience = seconds + _GRACE_SECONDS if seconds else None
    connection.exec_driver_sql("; ".join(statements))
