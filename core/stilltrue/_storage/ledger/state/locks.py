"""Row locks, because PostgreSQL doesn't serialise writers by itself."""

from functools import cache

import sqlalchemy as sa

from stilltrue._storage.ledger.statements import dialect_insert


def lock(connection: sa.Connection, table: sa.Table, **identity: str) -> int:
    """Makes the row if need be, waits for its other writers, and returns its key."""
    statement = _locking(connection.dialect.name, table, tuple(identity))
    key: int = connection.execute(statement, identity).scalar_one()
    return key


@cache
def _locking(dialect: str, table: sa.Table, unique: tuple[str, ...]) -> sa.Insert:
    insert = dialect_insert(dialect, table)
    unchanged = {unique[0]: insert.excluded[unique[0]]}
    statement: sa.Insert = insert.on_conflict_do_update(index_elements=unique, set_=unchanged)
    return statement.returning(table.c.key)
