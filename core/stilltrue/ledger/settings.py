"""The store's own settings and counters."""

import sqlalchemy as sa

from stilltrue.ledger.schema import counters, settings
from stilltrue.ledger.statements import dialect_insert, upsert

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


def counts(connection: sa.Connection) -> dict[str, int]:
    return {row.name: row.value for row in connection.execute(sa.select(counters))}
