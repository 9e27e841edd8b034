"""How far consolidation has got, in each scope and in the store."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from stilltrue.ledger import leases, settings
from stilltrue.ledger.columns import from_microseconds, to_microseconds
from stilltrue.ledger.schema import counters
from stilltrue.ledger.statements import upsert
from stilltrue.stored import StoredScope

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
    recorded = leases.value(connection, _FINISHED)
    return datetime.fromisoformat(recorded) if recorded else None


def finish(connection: sa.Connection, at: datetime) -> None:
    settings.write(connection, _FINISHED, at.isoformat())


def _names(scope: StoredScope) -> list[str]:
    # Not among the settings, which every recall reads whole.
    return [f"{_PREFIX}{scope.key}/{field}" for field in Progress._fields]
