"""The ledger on a PostgreSQL server, which several hosts can share."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, cast

import sqlalchemy as sa

from stilltrue.ledger import postgres_driver as driver
from stilltrue.ledger.backend import READ_SECONDS, WRITE_SECONDS

# Advisory locks are per database, and each of its schemas may hold a store.
_LOCK = "SELECT pg_advisory_xact_lock(hashtextextended('stilltrue ' || current_schema(), {:d}))"
_EXCLUSIVE = -1
# Lets the server's own timeout, which keeps the connection, come first.
_GRACE_SECONDS = 2


class Postgres:
    """Every setting and lock lasts one transaction, which suits a pooler."""

    def __init__(self, url: str) -> None:
        given = driver.parameters(url)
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
        def connect(_dialect: Any, _record: Any, _args: Any, own: Any) -> driver.Connection:
            return driver.Connection.connect(
                autocommit=True, prepare_threshold=None, context=own.get("context"), **given
            )

        @sa.event.listens_for(self.engine, "checkin")
        def rest(connection: Any, _record: Any) -> None:
            if connection is not None:
                connection.patience = driver.CONNECT_SECONDS

    def begin_read(self, connection: sa.Connection) -> None:
        _begin(connection, "REPEATABLE READ READ ONLY", READ_SECONDS, idle=0)

    def begin_write(self, connection: sa.Connection) -> None:
        # A host that hangs while it holds a scope must not hold it for ever.
        _begin(connection, "READ COMMITTED", WRITE_SECONDS, idle=5 * WRITE_SECONDS)

    def begin_exclusive(self, connection: sa.Connection) -> None:
        _begin(connection, "READ COMMITTED", 0, idle=5 * WRITE_SECONDS)
        connection.exec_driver_sql(_LOCK.format(_EXCLUSIVE))

    def opening(self) -> AbstractContextManager[object]:
        return nullcontext()

    def queue(self) -> AbstractContextManager[object]:
        return nullcontext()

    @contextmanager
    def mutex(self, number: int) -> Iterator[None]:
        with self.engine.begin() as connection:
            _begin(connection, "READ COMMITTED", READ_SECONDS, idle=5 * WRITE_SECONDS)
            connection.exec_driver_sql(_LOCK.format(number))
            yield

    def scrub(self) -> None:
        """Dead rows are autovacuum's to remove, and the log is the operator's to expire."""

    def explain(self, error: BaseException) -> str:
        return (
            f"{driver.cause(error)}. Check that the server is up and has room, and that the URL "
            "names a database that its user may write to."
        )

    def after_fork(self) -> None:
        self.engine.dispose(close=False)


def _begin(connection: sa.Connection, level: str, seconds: int, *, idle: int) -> None:
    """0 seconds is no limit."""
    connection.exec_driver_sql(
        f"BEGIN ISOLATION LEVEL {level}; SET LOCAL statement_timeout = '{seconds}s'; "
        f"SET LOCAL idle_in_transaction_session_timeout = '{idle}s'"
    )
    raw = cast(driver.Connection, connection.connection.dbapi_connection)
    raw.patience = seconds + _GRACE_SECONDS if seconds else None
