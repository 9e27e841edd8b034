"""The durable queue of work on episodes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from stilltrue.ledger.schema import episodes, jobs, scopes
from stilltrue.ledger.statements import upsert


@dataclass(frozen=True, slots=True)
class Job:
    """While a worker holds the job, `due_at` is when its hold lapses."""

    episode_key: int
    kind: str
    attempts: int
    due_at: datetime | None
    worker: str | None
    error: str | None
    scope: str


_QUEUE: sa.Select[*tuple[Any, ...]] = sa.select(*jobs.c, scopes.c.name).select_from(
    jobs.join(episodes).join(scopes)
)


def enqueue(connection: sa.Connection, kind: str, keys: Iterable[int], now: datetime) -> None:
    rows = [
        {"episode_key": key, "kind": kind, "attempts": 0, "due_at": now, "worker": None}
        for key in keys
    ]
    if rows:
        connection.execute(upsert(connection, jobs, "attempts", "due_at", "worker"), rows)


def queued(connection: sa.Connection, kinds: Collection[str] | None = None) -> list[Job]:
    """Every job, waiting, running or failed, oldest first."""
    query = _QUEUE if kinds is None else _QUEUE.where(jobs.c.kind.in_(kinds))
    return [Job(*row) for row in connection.execute(query.order_by(jobs.c.episode_key))]


def take(
    connection: sa.Connection, wanted: Sequence[Job], worker: str, until: datetime
) -> list[Job]:
    """Holds those of the jobs that nobody has touched since they were read."""
    return [
        job
        for job in wanted
        if connection.execute(
            sa.update(jobs)
            .where(_is(job), jobs.c.attempts == job.attempts)
            .where(jobs.c.worker.is_not_distinct_from(job.worker))
            .values(worker=worker, due_at=until)
        ).rowcount
    ]


def finish(connection: sa.Connection, done: Iterable[Job], worker: str) -> None:
    for job in done:
        connection.execute(sa.delete(jobs).where(_is(job), jobs.c.worker == worker))


def fail(
    connection: sa.Connection, job: Job, worker: str, error: str, retry_at: datetime | None
) -> None:
    connection.execute(
        sa.update(jobs)
        .where(_is(job), jobs.c.worker == worker)
        .values(attempts=job.attempts + 1, due_at=retry_at, worker=None, error=error)
    )


def make_due(connection: sa.Connection, kinds: Collection[str], now: datetime) -> None:
    idle = sa.and_(jobs.c.worker.is_(None), jobs.c.kind.in_(kinds))
    connection.execute(sa.update(jobs).where(idle).values(due_at=now))


def release(connection: sa.Connection, worker: str, now: datetime) -> None:
    held = jobs.c.worker == worker
    connection.execute(sa.update(jobs).where(held).values(worker=None, due_at=now))


def _is(job: Job) -> sa.ColumnElement[bool]:
    return sa.and_(jobs.c.episode_key == job.episode_key, jobs.c.kind == job.kind)
