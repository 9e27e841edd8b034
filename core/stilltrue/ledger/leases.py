"""Settings that processes take turns to hold."""

import sqlalchemy as sa

from stilltrue.ledger.schema import settings
from stilltrue.ledger.statements import upsert


def value(connection: sa.Connection, name: str) -> str:
    found = connection.scalar(sa.select(settings.c.value).where(settings.c.name == name))
    return found or ""


def swap(connection: sa.Connection, name: str, expected: str, new: str) -> bool:
    """Sets the value only if it is still `expected`. One that was never set is empty."""
    connection.execute(upsert(connection, settings), {"name": name, "value": ""})
    unchanged = sa.and_(settings.c.name == name, settings.c.value == expected)
    return bool(connection.execute(sa.update(settings).where(unchanged).values(value=new)).rowcount)
