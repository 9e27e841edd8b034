"""Reads and writes claims and the links between them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from stilltrue._models.vectors import Vectors
from stilltrue._storage.ledger import decisions, episodes, scopes
from stilltrue._storage.ledger.columns import Halves, pack, unpack
from stilltrue._storage.ledger.schema import claims, links
from stilltrue._storage.ledger.statements import in_chunks, listed, upsert
from stilltrue._storage.records import (
    Author,
    Bundle,
    Features,
    FullClaim,
    Modality,
    Signal,
    StoredClaim,
    StoredEpisode,
    StoredLink,
    StoredScope,
    episode_key_of,
)
from stilltrue._text.grammar import About
from stilltrue.records import Relation, Status

_OF_EPISODES = claims.c.episode_key.in_(listed("keys"))
_LOAD = (
    sa.select(*(column for column in claims.c if column.name != "vector"))
    .where(_OF_EPISODES)
    .order_by(claims.c.key)
)
_SEARCHABLE = sa.select(claims.c.key, claims.c.claim, claims.c.vector).where(
    _OF_EPISODES, ~claims.c.faded
)
_LINKS = sa.union_all(
    *(
        sa.select(links).join(claims, claims.c.key == end).where(_OF_EPISODES)
        for end in (links.c.later, links.c.earlier)
    )
)
_ENCODINGS = sa.select(claims.c.key, claims.c.encoding).where(
    _OF_EPISODES, claims.c.encoding.is_not(None)
)
_INSERT = sa.insert(claims)
_UPDATE = sa.update(claims).where(claims.c.key == sa.bindparam("claim_key"))
_UNLINK = sa.delete(links).where(
    links.c.earlier == sa.bindparam("first"),
    links.c.later == sa.bindparam("second"),
    links.c.author == sa.bindparam("by"),
)
_CLAIM_FIELDS = ["end", *(f.name for f in fields(FullClaim) if f.name not in ("message", "data"))]
_FEATURES = [field.name for field in fields(Features)]
_NO_ENCODING: Vectors = np.empty(0, np.float32)


def insert(
    connection: sa.Connection, new: Iterable[tuple[StoredClaim, Vectors | None, Vectors | None]]
) -> None:
    """Takes each claim with its encoding and its vector."""
    rows = [
        {
            **_row(stored),
            "key": stored.key,
            "episode_key": stored.episode_key,
            "encoding": pack(encoding),
            "vector": pack(vector),
        }
        for stored, encoding, vector in new
    ]
    if rows:
        connection.execute(_INSERT, rows)


def update(connection: sa.Connection, changed: Iterable[StoredClaim]) -> None:
    if rows := [{**_row(stored), "claim_key": stored.key} for stored in changed]:
        connection.execute(_UPDATE, rows)


def set_vectors(
    connection: sa.Connection, key: int, encoding: Vectors | None, vector: Vectors | None
) -> None:
    connection.execute(
        _UPDATE, {"claim_key": key, "encoding": pack(encoding), "vector": pack(vector)}
    )


def delete(connection: sa.Connection, keys: Iterable[int]) -> None:
    for chunk in in_chunks(keys):
        connection.execute(sa.delete(claims).where(claims.c.key.in_(chunk)))


def link(connection: sa.Connection, new: Iterable[StoredLink]) -> None:
    rows = [
        {
            "earlier": link.earlier,
            "later": link.later,
            "relation": link.relation.value,
            "reason": link.reason,
            "author": link.author.value,
            "words": link.words or None,
        }
        for link in new
    ]
    if rows:
        connection.execute(upsert(connection, links, "relation", "reason", "words"), rows)


def unlink(connection: sa.Connection, gone: Iterable[tuple[int, int, Author]]) -> None:
    if rows := [{"first": earlier, "second": later, "by": by.value} for earlier, later, by in gone]:
        connection.execute(_UNLINK, rows)


def bundles(connection: sa.Connection, scope: StoredScope, episode_keys: list[int]) -> list[Bundle]:
    """The bundles of those episodes that the scope still has. Takes a chunk of keys."""
    found = episodes.load(connection, scope, episode_keys)
    keys = [episode.key for episode in found]
    rows, linked = defaultdict(list), defaultdict(list)
    for row in connection.execute(_LOAD, {"keys": keys}).all() if keys else ():
        rows[row[1]].append(row)
    ties = connection.execute(_LINKS, {"keys": list(rows)}).all() if rows else ()
    for later, earlier, relation, reason, by, words in ties:
        tie = StoredLink(earlier, later, Relation(relation), reason, Author(by), tuple(words or ()))
        for key in {episode_key_of(earlier), episode_key_of(later)}:
            linked[key].append(tie)
    decided = decisions.load(connection, keys) if keys else {}
    return [
        Bundle(
            episode,
            tuple(_stored(row, episode) for row in own),
            tuple(unpack(row.encoding) if row.encoding else _NO_ENCODING for row in own),
            tuple(dict.fromkeys(linked.get(episode.key, ()))),
            tuple(decided.get(episode.key, ())),
        )
        for episode in found
        for own in [rows.get(episode.key, ())]
    ]


def encodings(connection: sa.Connection, episode_keys: Iterable[int]) -> tuple[list[int], Halves]:
    """The keys of those episodes' claims that have an encoding, and one row for each."""
    rows = [
        row
        for keys in in_chunks(episode_keys)
        for row in connection.execute(_ENCODINGS, {"keys": keys})
    ]
    numbers = np.frombuffer(b"".join(blob for _, blob in rows), "<f2")
    return [key for key, _ in rows], numbers.reshape(len(rows), -1 if rows else 0)


def all_encodings(connection: sa.Connection, scope: StoredScope) -> tuple[list[int], Halves]:
    return encodings(connection, scopes.changed_since(connection, scope, 0))


def searchable(
    connection: sa.Connection, episode_keys: list[int]
) -> Iterator[tuple[int, FullClaim, Vectors | None]]:
    """The key, content and vector of each claim that has not faded."""
    for key, claim, blob in connection.execute(_SEARCHABLE, {"keys": episode_keys}).all():
        yield key, claim_from_json(claim, ""), unpack(blob) if blob else None


def claim_to_json(claim: FullClaim) -> dict[str, Any]:
    """The form that a claim has in the ledger and in an export."""
    values = {name: getattr(claim, name) for name in _CLAIM_FIELDS}
    features = {name: getattr(claim.features, name) for name in _FEATURES}
    values["lapses"] = [(words, at.isoformat()) for words, at in claim.lapses] or None
    values["features"] = features if claim.data is None else {"json": claim.data}
    return {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in values.items()
        if value is not None
    }


def claim_from_json(data: Mapping[str, Any], message: str) -> FullClaim:
    values = {name: value for name, value in data.items() if name != "end"}
    values["modality"] = Modality(data["modality"])
    values["signal"] = Signal(data["signal"])
    values["author"] = Author(data["author"])
    for name in ("valid_from", "expires_at"):
        if name in data:
            values[name] = datetime.fromisoformat(data[name])
    values["lapses"] = tuple((w, datetime.fromisoformat(at)) for w, at in data.get("lapses", ()))
    given = values.pop("features")
    if "json" in given:
        return FullClaim(**values, message=message, data=given["json"])
    features = {name: given[name] for name in _FEATURES if name in given}
    features |= {name: tuple(features[name]) for name in ("who", "terms", "nodes", "tags")}
    features["about"] = About(features["about"])
    features["aliases"] = tuple(map(tuple, features["aliases"]))
    return FullClaim(**values, message=message, features=Features(**features))


def _stored(row: Sequence[Any], episode: StoredEpisode) -> StoredClaim:
    key, _, id, belief_id, status, valid_to, retracted_at, closed_at, faded, claim, _, under = row
    return StoredClaim(
        key=key,
        id=id,
        claim=claim_from_json(claim, episode.id),
        at=episode.at,
        role=episode.role,
        name=episode.name,
        belief_id=belief_id,
        status=Status(status),
        valid_to=valid_to,
        retracted_at=retracted_at,
        closed_at=closed_at,
        faded=faded,
        overruled=under and claim_from_json(under, episode.id),
    )


def _row(stored: StoredClaim) -> dict[str, Any]:
    return {
        "id": stored.id,
        "belief_id": stored.belief_id,
        "status": stored.status.value,
        "valid_to": stored.valid_to,
        "retracted_at": stored.retracted_at,
        "closed_at": stored.closed_at,
        "faded": stored.faded,
        "claim": claim_to_json(stored.claim),
        "overruled": stored.overruled and claim_to_json(stored.overruled),
    }
