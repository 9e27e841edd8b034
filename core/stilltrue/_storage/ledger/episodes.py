"""Reads and writes episodes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from typing import Any

import sqlalchemy as sa

from stilltrue._models.vectors import Vectors
from stilltrue._storage.ledger.columns import pack, unpack
from stilltrue._storage.ledger.schema import claims, episodes
from stilltrue._storage.ledger.statements import in_chunks, listed
from stilltrue._storage.records import Origin, StoredEpisode, StoredScope

_COLUMNS = [column for column in episodes.c if column.name not in ("scope_key", "vectors")]
_LISTED = episodes.c.key.in_(listed("keys"))
# The sum keeps a planner from going through the scope's index instead of the keys.
_LOAD = sa.select(*_COLUMNS).where(_LISTED, episodes.c.scope_key + 0 == sa.bindparam("scope"))
_LOAD_WITH_VECTORS = sa.select(*_COLUMNS, episodes.c.vectors).where(_LISTED)
_INSERT = sa.insert(episodes).returning(episodes.c.key, episodes.c.id)
_UPDATE = sa.update(episodes).where(episodes.c.key == sa.bindparam("episode_key"))


def insert(
    connection: sa.Connection,
    scope: StoredScope,
    new: Sequence[tuple[StoredEpisode, Vectors | None]],
) -> list[StoredEpisode]:
    """Returns the episodes with their keys, which follow the order given."""
    rows = [
        {**_row(episode), "scope_key": scope.key, "vectors": pack(vectors)}
        for episode, vectors in new
    ]
    keys = {id: key for key, id in connection.execute(_INSERT, rows)} if rows else {}
    return [replace(episode, key=keys[episode.id]) for episode, _ in new]


def update(connection: sa.Connection, changed: Iterable[StoredEpisode]) -> None:
    if rows := [{**_row(episode), "episode_key": episode.key} for episode in changed]:
        connection.execute(_UPDATE, rows)


def set_vectors(connection: sa.Connection, key: int, vectors: Vectors | None) -> None:
    connection.execute(_UPDATE, {"episode_key": key, "vectors": pack(vectors)})


def drop_vectors(connection: sa.Connection, scope: StoredScope) -> list[int]:
    """Drops the claims' vectors too, and returns the keys of all the scope's episodes."""
    own = sa.select(episodes.c.key).where(episodes.c.scope_key == scope.key)
    connection.execute(sa.update(claims).where(claims.c.episode_key.in_(own)).values(vector=None))
    connection.execute(
        sa.update(episodes).where(episodes.c.scope_key == scope.key).values(vectors=None)
    )
    return list(connection.scalars(own))


def delete(connection: sa.Connection, keys: Iterable[int]) -> None:
    """Their claims, links, decisions and jobs go with them."""
    for chunk in in_chunks(keys):
        connection.execute(sa.delete(episodes).where(_LISTED), {"keys": chunk})


def load(connection: sa.Connection, scope: StoredScope, keys: list[int]) -> list[StoredEpisode]:
    rows = connection.execute(_LOAD, {"keys": keys, "scope": scope.key}).all()
    return [_episode(row) for row in rows]


def load_with_vectors(
    connection: sa.Connection, keys: list[int]
) -> Iterator[tuple[StoredEpisode, Vectors | None]]:
    for *row, blob in connection.execute(_LOAD_WITH_VECTORS, {"keys": keys}).all():
        episode = _episode(row)
        yield episode, unpack(blob).reshape(len(episode.passages), -1) if blob else None


def _row(episode: StoredEpisode) -> dict[str, Any]:
    return {
        "id": episode.id,
        "origin": episode.origin.value,
        "role": episode.role,
        "name": episode.name,
        "thread": episode.thread,
        "at": episode.at,
        "utc_offset": int((episode.at.utcoffset() or timedelta()).total_seconds()),
        "learnt_at": episode.learnt_at,
        "digest": episode.digest,
        "faded": episode.faded,
        "uses": episode.uses,
        "used_at": episode.used_at,
        "passages": episode.passages,
        "text": episode.text,
        "reader": episode.reader,
        "llm_reader": episode.llm_reader,
        "rejected": episode.rejected or None,
        "metadata": dict(episode.metadata) or None,
        "expires": episode.expires,
    }


def _episode(row: Sequence[Any]) -> StoredEpisode:
    key, id, origin, role, name, thread, at, offset, learnt_at, digest, *rest = row
    faded, uses, used_at, passages, text, reader, llm_reader, rejected, metadata, expires = rest
    return StoredEpisode(
        key=key,
        id=id,
        origin=Origin(origin),
        role=role,
        name=name,
        thread=thread,
        at=_in_zone(at, offset),
        learnt_at=learnt_at,
        text=text,
        digest=digest,
        passages=tuple((start, end) for start, end in passages),
        faded=faded,
        uses=uses,
        used_at=used_at,
        reader=reader,
        llm_reader=llm_reader,
        rejected=tuple((start, end) for start, end in rejected or ()),
        metadata=metadata or {},
        expires=expires,
    )


def _in_zone(at: datetime, offset: int) -> datetime:
    return at.astimezone(timezone(timedelta(seconds=offset))) if offset else at


def count_by_reader(connection: sa.Connection) -> dict[str, int]:
    """How many messages each reader, as "name@version", was the last to read."""
    query = sa.select(episodes.c.reader, sa.func.count()).group_by(episodes.c.reader)
    return {reader: count for reader, count in connection.execute(query) if reader}
