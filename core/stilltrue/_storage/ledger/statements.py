"""Helpers for building statements that both databases accept."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa

T = TypeVar("T")

ALL = 2**62  # as a limit


def in_chunks(values: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Keeps an IN list under the limit on parameters."""
    remaining = iter(values)
    while chunk := list(islice(remaining, size)):
        yield chunk


def listed(name: str) -> sa.BindParameter[Any]:
    return sa.bindparam(name, expanding=True)


def upsert(connection: sa.Connection, table: sa.Table, *updated: str) -> sa.Insert:
    """An insert that, where the primary key exists, sets the `updated` columns or does nothing."""
    return _upsert(connection.dialect.name, table, updated)


def dialect_insert(dialect: str, table: sa.Table) -> Any:
    if dialect == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


@cache
def _upsert(dialect: str, table: sa.Table, updated: tuple[str, ...]) -> sa.Insert:
    insert = dialect_insert(dialect, table)
    statement: sa.Insert = (
        insert.on_conflict_do_update(
            index_elements=list(table.primary_key),
            set_={name: insert.excluded[name] for name in updated},
        )
        if updated
        else insert.on_conflict_do_nothing()
    )
    return statement
