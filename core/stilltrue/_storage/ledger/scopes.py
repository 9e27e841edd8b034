"""Scopes, their write lock, their change log and their tombstones."""

import secrets
from collections.abc import Iterable

import sqlalchemy as sa

from stilltrue._storage.ledger.schema import changes, scopes, tombstones, writes
from stilltrue._storage.ledger.statements import ALL, upsert
from stilltrue._storage.records import StoredScope

_NAMED = scopes.c.name == sa.bindparam("scope_name")
_FIND = sa.select(scopes).where(_NAMED)
_LOCK = sa.update(scopes).where(_NAMED).values(version=scopes.c.version + 1).returning(*scopes.c)
_CHANGED = (
    sa.select(changes.c.episode_key)
    .where(
        changes.c.scope_key == sa.bindparam("scope_key"),
        changes.c.version > sa.bindparam("version"),
    )
    .limit(sa.bindparam("most", type_=sa.BigInteger))
)


def find(connection: sa.Connection, name: str) -> StoredScope | None:
    row = connection.execute(_FIND, {"scope_name": name}).first()
    return None if row is None else StoredScope(*row)


def every(connection: sa.Connection) -> list[StoredScope]:
    rows = connection.execute(sa.select(scopes).order_by(scopes.c.name))
    return [StoredScope(*row) for row in rows]


def lock(connection: sa.Connection, name: str, *, create: bool = True) -> StoredScope | None:
    """Waits for the scope's other writers, and returns it with this write's version."""
    while (row := connection.execute(_LOCK, {"scope_name": name}).first()) is None:
        if not create:
            return None
        new = {"name": name, "version": 0, "secret": secrets.token_bytes(32)}
        connection.execute(upsert(connection, scopes), new)
    return StoredScope(*row)


def log_changes(connection: sa.Connection, scope: StoredScope, episode_keys: Iterable[int]) -> None:
    rows = [
        {"scope_key": scope.key, "episode_key": key, "version": scope.version}
        for key in episode_keys
    ]
    if rows:
        connection.execute(upsert(connection, changes, "version"), rows)
        write = {"scope_key": scope.key, "version": scope.version, "nonce": secrets.randbits(63)}
        connection.execute(upsert(connection, writes), write)


def changed_since(
    connection: sa.Connection, scope: StoredScope, version: int, most: int = ALL
) -> list[int]:
    """The episodes written or deleted after that version, in order of arrival."""
    given = {"scope_key": scope.key, "version": version, "most": most}
    return sorted(connection.scalars(_CHANGED, given))


def nonce(connection: sa.Connection, scope: StoredScope, version: int) -> int:
    """That of the last write to change anything, up to that version."""
    earlier = sa.select(writes.c.nonce).where(
        writes.c.scope_key == scope.key, writes.c.version <= version
    )
    return connection.scalar(earlier.order_by(writes.c.version.desc()).limit(1)) or 0


_BURIED = sa.select(tombstones.c.digest).where(tombstones.c.scope_key == sa.bindparam("scope_key"))
_COUNT_BURIED = sa.select(sa.func.count()).select_from(_BURIED.subquery())


def buried(connection: sa.Connection, scope: StoredScope) -> frozenset[bytes]:
    return frozenset(connection.scalars(_BURIED, {"scope_key": scope.key}))


def count_buried(connection: sa.Connection, scope: StoredScope) -> int:
    return connection.scalar(_COUNT_BURIED, {"scope_key": scope.key}) or 0


def bury(connection: sa.Connection, scope: StoredScope, digests: Iterable[bytes]) -> None:
    if rows := [{"scope_key": scope.key, "digest": digest} for digest in digests]:
        connection.execute(upsert(connection, tombstones), rows)


def delete(connection: sa.Connection, scope: StoredScope) -> None:
    """Its episodes, claims, links, jobs, change log and tombstones go with it."""
    connection.execute(sa.delete(scopes).where(scopes.c.key == scope.key))
