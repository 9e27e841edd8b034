"""Threads: their links to scopes, and each scope's chat transcript in one, as JSON text."""

from collections.abc import Sequence
from functools import cache

import sqlalchemy as sa

from stilltrue._storage.ledger.state.schema import (
    THREAD_TABLES,
    thread_scopes,
    threads,
    transcripts,
)
from stilltrue._storage.ledger.state.schema import transcript_messages as messages
from stilltrue._storage.ledger.statements import dialect_insert, upsert

_FIND = sa.select(threads.c.key).where(threads.c.name == sa.bindparam("name"))


def find(connection: sa.Connection, name: str) -> int | None:
    key: int | None = connection.scalar(_FIND, {"name": name})
    return key


def lock(connection: sa.Connection, name: str) -> int:
    return _lock(connection, threads, name=name)


def link(connection: sa.Connection, key: int, scope: str) -> None:
    connection.execute(upsert(connection, thread_scopes), {"thread_key": key, "scope": scope})


def scopes_of(connection: sa.Connection, name: str) -> list[str]:
    linked = sa.select(thread_scopes.c.scope).join(threads).where(threads.c.name == name)
    return sorted(connection.scalars(linked))


def of_scope(connection: sa.Connection, scope: str) -> dict[str, int]:
    """The keys of the scope's threads, by name."""
    linked = sa.select(threads).join(thread_scopes).where(thread_scopes.c.scope == scope)
    return {row.name: row.key for row in connection.execute(linked.order_by(threads.c.name))}


def is_empty(connection: sa.Connection, key: int) -> bool:
    held = (sa.exists().where(table.c.thread_key == key) for table in THREAD_TABLES)
    return not connection.scalar(sa.select(sa.or_(*held)))


def copy(connection: sa.Connection, source: int, target: int) -> None:
    """Copies the checkpoints into an empty thread, and the links, so that erasure finds it."""
    for table in THREAD_TABLES:
        columns = [sa.literal(target, sa.BigInteger), *list(table.c)[1:]]
        rows = sa.select(*columns).where(table.c.thread_key == source)
        connection.execute(sa.insert(table).from_select(list(table.c), rows))
    linked = sa.select(thread_scopes.c.scope).where(thread_scopes.c.thread_key == source)
    for scope in connection.scalars(linked).all():
        link(connection, target, scope)


def delete(connection: sa.Connection, name: str) -> None:
    connection.execute(sa.delete(threads).where(threads.c.name == name))


def append_messages(connection: sa.Connection, scope: str, thread: str, new: Sequence[str]) -> None:
    if new:
        key = _lock(connection, transcripts, scope=scope, thread=thread)
        rows = [{"transcript_key": key, "message": message} for message in new]
        connection.execute(sa.insert(messages), rows)


def replace_messages(
    connection: sa.Connection, scope: str, thread: str, new: Sequence[str]
) -> None:
    key = _lock(connection, transcripts, scope=scope, thread=thread)
    connection.execute(sa.delete(transcripts).where(transcripts.c.key == key))
    append_messages(connection, scope, thread, new)


def read_messages(
    connection: sa.Connection, scope: str, thread: str, last: int | None = None
) -> list[str]:
    newest_first = (
        sa.select(messages.c.message)
        .join(transcripts)
        .where(transcripts.c.scope == scope, transcripts.c.thread == thread)
        .order_by(messages.c.key.desc())
        .limit(last)
    )
    return list(connection.scalars(newest_first))[::-1]


def transcripts_of(connection: sa.Connection, scope: str) -> list[str]:
    """Without the memory blocks, whose names start with NUL: they may quote other scopes."""
    own = (transcripts.c.scope == scope) & (transcripts.c.thread >= "\x01")
    names = sa.select(transcripts.c.thread).where(own)
    return list(connection.scalars(names.order_by(transcripts.c.thread)))


def _lock(connection: sa.Connection, table: sa.Table, **identity: str) -> int:
    """Makes the row if need be, waits for its other writers, and returns its key.

    PostgreSQL doesn't serialise writers by itself.
    """
    statement = _locking(connection.dialect.name, table, tuple(identity))
    key: int = connection.execute(statement, identity).scalar_one()
    return key


@cache
def _locking(dialect: str, table: sa.Table, unique: tuple[str, ...]) -> sa.Insert:
    insert = dialect_insert(dialect, table)
    unchanged = {unique[0]: insert.excluded[unique[0]]}
    statement: sa.Insert = insert.on_conflict_do_update(index_elements=unique, set_=unchanged)
    return statement.returning(table.c.key)
