"""Finds a few of a scope's records without reading the rest, and keeps what that relies on."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa

from stilltrue._arguments import storable
from stilltrue._storage.ledger.columns import Instant
from stilltrue._storage.ledger.schema import changes, claims, decisions, episodes, filings, tallies
from stilltrue._storage.ledger.statements import in_chunks, listed, upsert
from stilltrue._storage.records import (
    Heading,
    Origin,
    StoredClaim,
    StoredEpisode,
    StoredScope,
    Voice,
)

_SCOPE, _MOST = (sa.bindparam(name, type_=sa.BigInteger) for name in ("scope", "most"))
_LABELLED = ("labelled", "")
_UNDER = sa.and_(filings.c.scope_key == _SCOPE, filings.c.heading == sa.bindparam("under"))
_NEWEST = (
    sa.select(filings.c.claim_key).where(_UNDER).order_by(filings.c.claim_key.desc()).limit(_MOST)
)
_FILED = sa.select(filings.c.heading, filings.c.claim_key).where(
    filings.c.scope_key == _SCOPE, filings.c.heading.in_(listed("headings"))
)
# Hops from each label to the next, however many claims have it.
_LABELS = sa.text("""
    WITH RECURSIVE found(label) AS (
        SELECT MIN(label) FROM filings WHERE scope_key = :scope AND label IS NOT NULL
        UNION ALL
        SELECT (SELECT MIN(label) FROM filings WHERE scope_key = :scope AND label > found.label)
        FROM found WHERE label IS NOT NULL)
    SELECT label, (
        SELECT MAX(claim_key) FROM filings WHERE scope_key = :scope AND label = found.label)
    FROM found WHERE label IS NOT NULL
""")
_UNFILE = sa.delete(filings).where(_UNDER, filings.c.claim_key == sa.bindparam("claim"))
_TALLY = sa.select(tallies).where(tallies.c.scope_key == _SCOPE)
_OWN = sa.select(episodes.c.key).where(episodes.c.scope_key == _SCOPE)
_WITH_IDS = _OWN.where(episodes.c.id.in_(listed("ids")))
_SAID = _OWN.where(
    episodes.c.digest == sa.bindparam("digest"), episodes.c.role == sa.bindparam("role")
).limit(1)
_LATEST = (
    _OWN.where(episodes.c.origin == sa.bindparam("origin"))
    .order_by(episodes.c.at.desc(), episodes.c.key.desc())
    .limit(_MOST)
)
_LAST_ARRIVED = (
    sa.select(episodes.c.key, episodes.c.learnt_at)
    .join_from(changes, episodes, episodes.c.key == changes.c.episode_key)
    .where(changes.c.scope_key == _SCOPE)
    .order_by(changes.c.episode_key.desc())
    .limit(1)
)
_WITH_NUMBERS = episodes.c.text, episodes.c.thread
_DECIDED_AGAINST = sa.select(decisions.c.episode_key).where(
    decisions.c.earlier_key == sa.bindparam("earlier")
)


def refile(
    connection: sa.Connection,
    scope: StoredScope,
    changed: Iterable[tuple[StoredClaim | None, StoredClaim]],
) -> None:
    """Takes each claim as it was, or None if its row is new, and as it is."""
    gone: list[tuple[Heading, int]] = []
    new: list[tuple[Heading, int, str | None]] = []
    for former, stored in changed:
        before, after = set(former.headings if former else ()), set(stored.headings)
        labels = former and former.claim.label, stored.claim.label
        if labels[0] != labels[1]:
            before |= set() if labels[0] is None else {_LABELLED}
            if labels[1] is not None:
                new.append((_LABELLED, stored.key, labels[1]))
        gone += [(heading, stored.key) for heading in before - after]
        new += [(heading, stored.key, None) for heading in after - before]
    if gone:
        rows = [{"scope": scope.key, "under": _hashed(scope, h), "claim": key} for h, key in gone]
        connection.execute(_UNFILE, rows)
    if new:
        connection.execute(
            upsert(connection, filings, "label"),
            [
                {"scope_key": scope.key, "heading": _hashed(scope, h), "claim_key": k, "label": n}
                for h, k, n in new
            ],
        )


def filed(
    connection: sa.Connection, scope: StoredScope, headings: Iterable[Heading]
) -> list[tuple[Heading, int]]:
    """The keys of the claims under each heading."""
    named = {_hashed(scope, heading): heading for heading in headings}
    return [
        (named[hashed], key)
        for chunk in in_chunks(named)
        for hashed, key in connection.execute(_FILED, {"scope": scope.key, "headings": chunk})
    ]


def newest(connection: sa.Connection, scope: StoredScope, heading: Heading, most: int) -> list[int]:
    given = {"scope": scope.key, "under": _hashed(scope, heading), "most": most}
    return list(connection.scalars(_NEWEST, given))


def labels(connection: sa.Connection, scope: StoredScope) -> list[tuple[Heading, int]]:
    """Every label, with one claim that has it."""
    rows = connection.execute(_LABELS, {"scope": scope.key})
    return [(("label", label), key) for label, key in rows]


def tally(connection: sa.Connection, scope: StoredScope) -> dict[Voice, int]:
    rows = connection.execute(_TALLY, {"scope": scope.key})
    return {(role, name or None): number for _, role, name, number in rows}


def retally(
    connection: sa.Connection,
    scope: StoredScope,
    before: Mapping[Voice, int],
    after: Mapping[Voice, int],
) -> None:
    for role, name in before.keys() - after.keys():
        own = tallies.c.scope_key == scope.key, tallies.c.role == role
        connection.execute(sa.delete(tallies).where(*own, tallies.c.name == (name or "")))
    rows = [
        {"scope_key": scope.key, "role": role, "name": name or "", "number": number}
        for (role, name), number in after.items() - before.items()
    ]
    if rows:
        connection.execute(upsert(connection, tallies, "number"), rows)


def with_ids(connection: sa.Connection, scope: StoredScope, ids: Iterable[str]) -> list[int]:
    # No stored id has a NUL or a lone surrogate, and a database would refuse the question.
    possible = (id for id in ids if storable(id) == id)
    return [
        key
        for chunk in in_chunks(possible)
        for key in connection.scalars(_WITH_IDS, {"scope": scope.key, "ids": chunk})
    ]


def has_said(connection: sa.Connection, scope: StoredScope, role: str, digest: bytes) -> bool:
    return bool(connection.scalar(_SAID, {"scope": scope.key, "role": role, "digest": digest}))


def latest(connection: sa.Connection, scope: StoredScope, origin: Origin, most: int) -> list[int]:
    given = {"scope": scope.key, "origin": origin.value, "most": most}
    return list(connection.scalars(_LATEST, given))


def latest_with(
    connection: sa.Connection,
    scope: StoredScope,
    most: int,
    names: Collection[str],
    digits: Collection[str],
) -> list[int]:
    """No index serves it, so the database goes through the scope's messages."""
    within = (column.contains(each) for each in digits for column in _WITH_NUMBERS)
    query = _OWN.where(
        episodes.c.origin.in_([Origin.OBSERVED.value, Origin.STATED.value]),
        sa.or_(episodes.c.name.in_(sorted(names)), *within),
    )
    newest_first = query.order_by(episodes.c.at.desc(), episodes.c.key.desc()).limit(most)
    return list(connection.scalars(newest_first, {"scope": scope.key}))


def ended_since(connection: sa.Connection, scope: StoredScope, at: datetime) -> list[int]:
    """The episodes with a claim that ended then or later."""
    # The sum keeps a planner from going through the scope instead of the ends.
    query = sa.select(episodes.c.key).join(claims)
    query = query.where(claims.c.valid_to >= at, episodes.c.scope_key + 0 == scope.key)
    return list(connection.scalars(query))


def last_arrived(connection: sa.Connection, scope: StoredScope) -> tuple[int, datetime | None]:
    """The highest key of an episode, and when that one was learnt."""
    row = connection.execute(_LAST_ARRIVED, {"scope": scope.key}).first()
    return (row.key, row.learnt_at) if row else (0, None)


def last_turns(
    connection: sa.Connection, scope: StoredScope, thread: str | None, most: int
) -> list[int]:
    query = _turns(is_named=thread is not None, is_bounded=False, step=-1)
    return list(connection.scalars(query, {"scope": scope.key, "thread": thread, "most": most}))


def beside(
    connection: sa.Connection, scope: StoredScope, episode: StoredEpisode, step: int, most: int
) -> list[int]:
    """The turns after it in its thread, or before it if `step` is -1."""
    query = _turns(is_named=episode.thread is not None, is_bounded=True, step=step)
    place = {"thread": episode.thread, "at": episode.at, "key": episode.key}
    return list(connection.scalars(query, {"scope": scope.key, "most": most, **place}))


def decided_against(connection: sa.Connection, _: StoredScope, episode_key: int) -> list[int]:
    """The episodes with a decision that sets their words against this one's."""
    return list(connection.scalars(_DECIDED_AGAINST, {"earlier": episode_key}))


@cache
def _turns(*, is_named: bool, is_bounded: bool, step: int) -> sa.Select[Any]:
    thread, at, key = columns = episodes.c.thread, episodes.c.at, episodes.c.key
    query = _OWN.where(
        episodes.c.origin == Origin.OBSERVED.value,
        thread == sa.bindparam("thread") if is_named else thread.is_(None),
    )
    if is_bounded:
        here = sa.tuple_(
            sa.bindparam("at", type_=Instant), sa.bindparam("key", type_=sa.BigInteger)
        )
        query = query.where(sa.tuple_(at, key) > here if step > 0 else sa.tuple_(at, key) < here)
    return query.order_by(*(each if step > 0 else each.desc() for each in columns)).limit(_MOST)


def _hashed(scope: StoredScope, heading: Heading) -> int:
    name = ":".join(heading).encode("utf-8", "surrogatepass")
    hashed = hashlib.blake2b(name, digest_size=8, key=scope.secret)
    return int.from_bytes(hashed.digest(), signed=True)
