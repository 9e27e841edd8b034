"""Threads, which own checkpoints, and their links to scopes."""

import sqlalchemy as sa

from stilltrue._storage.ledger.state import locks
from stilltrue._storage.ledger.state.schema import THREAD_TABLES, thread_scopes, threads
from stilltrue._storage.ledger.statements import upsert

_FIND = sa.select(threads.c.key).where(threads.c.name == sa.bindparam("name"))


def find(connection: sa.Connection, name: str) -> int | None:
    key: int | None = connection.scalar(_FIND, {"name": name})
    return key


def lock(connection: sa.Connection, name: str) -> int:
    return locks.lock(connection, threads, name=name)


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
