"""Reads a scope's change log a page at a time."""

from typing import NamedTuple

import sqlalchemy as sa

from stilltrue._storage.ledger.schema import changes, scopes
from stilltrue._storage.records import StoredScope


class Position(NamedTuple):
    """A place in the log. A scope's versions commit in order, so none can appear behind it."""

    version: int
    episode_key: int


START = Position(0, 0)


def scope_with_key(connection: sa.Connection, key: int) -> StoredScope | None:
    row = connection.execute(sa.select(scopes).where(scopes.c.key == key)).first()
    return None if row is None else StoredScope(*row)


def end_of(scope: StoredScope) -> Position:
    return Position(scope.version + 1, 0)


def page(
    connection: sa.Connection, scope: StoredScope, start: Position, size: int
) -> tuple[list[int], Position]:
    """The episodes that changed from `start` on, and where the next page starts."""
    version, key = changes.c.version, changes.c.episode_key
    query = (
        sa.select(version, key)
        .where(changes.c.scope_key == scope.key, version >= start.version)
        .where(sa.or_(version > start.version, key >= start.episode_key))
        .order_by(version, key)
        .limit(size + 1)
    )
    found = [Position(*row) for row in connection.execute(query)]
    following = found.pop() if len(found) > size else end_of(scope)
    return [each.episode_key for each in found], following
