"""Chat transcripts: each scope's and thread's messages in order, as JSON text."""

from collections.abc import Sequence

import sqlalchemy as sa

from stilltrue._storage.ledger.state.locks import lock
from stilltrue._storage.ledger.state.schema import transcript_messages as messages
from stilltrue._storage.ledger.state.schema import transcripts


def append(connection: sa.Connection, scope: str, thread: str, new: Sequence[str]) -> None:
    if new:
        key = lock(connection, transcripts, scope=scope, thread=thread)
        rows = [{"transcript_key": key, "message": message} for message in new]
        connection.execute(sa.insert(messages), rows)


def replace(connection: sa.Connection, scope: str, thread: str, new: Sequence[str]) -> None:
    key = lock(connection, transcripts, scope=scope, thread=thread)
    connection.execute(sa.delete(transcripts).where(transcripts.c.key == key))
    append(connection, scope, thread, new)


def read(connection: sa.Connection, scope: str, thread: str, last: int | None = None) -> list[str]:
    newest_first = (
        sa.select(messages.c.message)
        .join(transcripts)
        .where(transcripts.c.scope == scope, transcripts.c.thread == thread)
        .order_by(messages.c.key.desc())
        .limit(last)
    )
    return list(connection.scalars(newest_first))[::-1]


def threads_of(connection: sa.Connection, scope: str) -> list[str]:
    names = sa.select(transcripts.c.thread).where(transcripts.c.scope == scope)
    return list(connection.scalars(names.order_by(transcripts.c.thread)))


def erase(connection: sa.Connection, scope: str) -> None:
    connection.execute(sa.delete(transcripts).where(transcripts.c.scope == scope))
