"""Looks for damage in the ledger."""

import sqlalchemy as sa

from stilltrue._storage.ledger.schema import episodes, jobs
from stilltrue._storage.records import Origin


def faults(connection: sa.Connection) -> list[str]:
    """PostgreSQL looks after its own files and references."""
    if connection.dialect.name != "sqlite":
        return []
    found = connection.exec_driver_sql("PRAGMA quick_check(5)").scalars().all()
    orphans = connection.exec_driver_sql("PRAGMA foreign_key_check").scalars()
    return [*(row for row in found if row != "ok"), *(f"orphans in {t}" for t in set(orphans))]


def unembedded(connection: sa.Connection) -> int:
    """How many messages have no vectors, and no job that would make them."""
    query = sa.select(sa.func.count()).where(
        episodes.c.vectors.is_(None),
        episodes.c.origin.in_([Origin.OBSERVED.value, Origin.STATED.value]),
        ~sa.exists().where(jobs.c.episode_key == episodes.c.key),
    )
    return connection.scalar(query) or 0
