"""The durable queue of work on episodes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from stilltrue._storage.ledger.schema import episodes, jobs, scopes
from stilltrue._storage.ledger.statements import upsert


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
    _lock_scopes(connection, wanted)
    return [
        job
        for job in wanted
        if connection.execute(
            sa.update(jobs)
            .where(_is(job), jobs.c.attempts == job.attempts)
            .where(jobs.c.worker.is_not_distinct_from(job.worker))
            .where(jobs.c.due_at.is_not_distinct_from(job.due_at))
            .values(worker=worker, due_at=until)
        ).rowcount
    ]


def finish(connection: sa.Connection, done: Sequence[Job], worker: str) -> None:
    _lock_scopes(connection, done)
    for job in done:
        connection.execute(sa.delete(jobs).where(_is(job), jobs.c.worker == worker))


def fail(
    connection: sa.Connection, job: Job, worker: str, error: str, retry_at: datetime | None
) -> None:
    _lock_scopes(connection, [job])
    connection.execute(
        sa.update(jobs)
        .where(_is(job), jobs.c.worker == worker)
        .values(attempts=job.attempts + 1, due_at=retry_at, worker=None, error=error)
    )


def make_due(connection: sa.Connection, kinds: Collection[str], now: datetime) -> None:
    idle = sa.and_(jobs.c.worker.is_(None), jobs.c.kind.in_(kinds))
    connection.execute(sa.update(jobs).where(_unlocked(idle)).values(due_at=now))


def release(connection: sa.Connection, worker: str, now: datetime) -> None:
    held = jobs.c.worker == worker
    connection.execute(sa.update(jobs).where(_unlocked(held)).values(worker=None, due_at=now))


def _lock_scopes(connection: sa.Connection, among: Sequence[Job]) -> None:
    """A scope's writers lock it before its jobs. On PostgreSQL another order could deadlock."""
    named = scopes.c.name.in_({job.scope for job in among})
    connection.execute(sa.select(scopes.c.key).where(named).with_for_update(key_share=True))


def _unlocked(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """Passes over a job that another transaction is changing, since waiting could deadlock."""
    key = (jobs.c.episode_key, jobs.c.kind)
    free = sa.select(*key).where(condition).with_for_update(skip_locked=True).correlate(None)
    return sa.tuple_(*key).in_(free)


def _is(job: Job) -> sa.ColumnElement[bool]:
    return sa.and_(jobs.c.episode_key == job.episode_key, jobs.c.kind == job.kind)
