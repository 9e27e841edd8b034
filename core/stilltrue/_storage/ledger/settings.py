"""The store's own settings and counters, and how far consolidation has got."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from stilltrue._storage.ledger.columns import from_microseconds, to_microseconds
from stilltrue._storage.ledger.schema import counters, settings
from stilltrue._storage.ledger.statements import dialect_insert, upsert
from stilltrue._storage.records import StoredScope

_ALL = sa.select(settings.c.name, settings.c.value)


def read(connection: sa.Connection) -> dict[str, str]:
    return {row.name: row.value for row in connection.execute(_ALL)}


def write(connection: sa.Connection, name: str, value: str) -> None:
    connection.execute(upsert(connection, settings, "value"), {"name": name, "value": value})


def write_once(connection: sa.Connection, name: str, value: str) -> str:
    """Sets the value unless there is one, and returns the one that stands."""
    connection.execute(upsert(connection, settings), {"name": name, "value": value})
    return read(connection)[name]


def count(connection: sa.Connection, name: str, amount: int) -> None:
    insert = dialect_insert(connection.dialect.name, counters).values(name=name, value=amount)
    connection.execute(
        insert.on_conflict_do_update(
            index_elements=["name"], set_={"value": counters.c.value + amount}
        )
    )


def value(connection: sa.Connection, name: str) -> str:
    found = connection.scalar(sa.select(settings.c.value).where(settings.c.name == name))
    return found or ""


def swap(connection: sa.Connection, name: str, expected: str, new: str) -> bool:
    """Sets the value only if it is still `expected`. One that was never set is empty."""
    connection.execute(upsert(connection, settings), {"name": name, "value": ""})
    unchanged = sa.and_(settings.c.name == name, settings.c.value == expected)
    return bool(connection.execute(sa.update(settings).where(unchanged).values(value=new)).rowcount)


_FINISHED = "consolidated_at"
_PREFIX = "consolidated/"


class Progress(NamedTuple):
    """The scope's version and the time when its last pass began."""

    version: int
    at: datetime


def of_scope(connection: sa.Connection, scope: StoredScope) -> Progress | None:
    query = sa.select(counters.c.name, counters.c.value).where(counters.c.name.in_(_names(scope)))
    found = {row.name: row.value for row in connection.execute(query)}
    if not found:
        return None
    version, microseconds = (found[name] for name in _names(scope))
    return Progress(version, from_microseconds(microseconds))


def record(connection: sa.Connection, scope: StoredScope, progress: Progress) -> None:
    values = progress.version, to_microseconds(progress.at)
    rows = [{"name": n, "value": v} for n, v in zip(_names(scope), values, strict=True)]
    connection.execute(upsert(connection, counters, "value"), rows)


def delete(connection: sa.Connection, scope: StoredScope) -> None:
    connection.execute(sa.delete(counters).where(counters.c.name.in_(_names(scope))))


def other_counts(connection: sa.Connection) -> dict[str, int]:
    query = sa.select(counters).where(~counters.c.name.startswith(_PREFIX))
    return {row.name: row.value for row in connection.execute(query)}


def finished_at(connection: sa.Connection) -> datetime | None:
    recorded = value(connection, _FINISHED)
    return datetime.fromisoformat(recorded) if recorded else None


def finish(connection: sa.Connection, at: datetime) -> None:
    write(connection, _FINISHED, at.isoformat())


def _names(scope: StoredScope) -> list[str]:
    # Not among the settings, which every recall reads whole.
    return [f"{_PREFIX}{scope.key}/{field}" for field in Progress._fields]


def embedder(connection: sa.Connection) -> tuple[str | None, int | None]:
    """The name and size of the embedder that made the stored vectors, if there are any."""
    if recorded := read(connection).get("embedder"):
        size, name = recorded.split(" ", 1)
        return name, int(size)
    return None, None


def record_embedder(connection: sa.Connection, name: str, size: int, *, anew: bool = False) -> None:
    (write if anew else write_once)(connection, "embedder", f"{size} {name}")
