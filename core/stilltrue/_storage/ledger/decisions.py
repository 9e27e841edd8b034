"""Reads and writes what users decided."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from stilltrue._storage.ledger.schema import decisions
from stilltrue._storage.ledger.statements import in_chunks, listed
from stilltrue._storage.records import Author, Ruling, UserDecision, Words
from stilltrue.records import Relation

_OF_EPISODES = decisions.c.episode_key.in_(listed("keys"))
_LOAD = sa.select(decisions).where(_OF_EPISODES).order_by(decisions.c.number)


def save(connection: sa.Connection, by_episode: Mapping[int, Sequence[UserDecision]]) -> None:
    """Replaces all the decisions on these episodes' words."""
    for keys in in_chunks(by_episode):
        connection.execute(sa.delete(decisions).where(_OF_EPISODES), {"keys": keys})
    rows = [
        (
            key,
            number,
            *each.words.span,
            each.ruling,
            each.at,
            *(each.earlier or [None] * 3),
            each.relation,
            each.reason,
            each.author,
            each.struck or None,
        )
        for key, own in by_episode.items()
        for number, each in enumerate(own)
    ]
    if rows:
        names = decisions.c.keys()
        connection.execute(
            sa.insert(decisions), [dict(zip(names, row, strict=True)) for row in rows]
        )


def load(connection: sa.Connection, keys: list[int]) -> dict[int, list[UserDecision]]:
    found = defaultdict(list)
    for row in connection.execute(_LOAD, {"keys": keys}):
        found[row.episode_key].append(
            UserDecision(
                Words(row.episode_key, row.words_start, row.words_end),
                Ruling(row.ruling),
                row.at,
                row.earlier_key and Words(row.earlier_key, row.earlier_start, row.earlier_end),
                row.relation and Relation(row.relation),
                row.reason,
                Author(row.author),
                row.struck or "",
            )
        )
    return found
