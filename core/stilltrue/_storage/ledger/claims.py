"""Reads and writes claims and the links between them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from stilltrue._models.vectors import Vectors
from stilltrue._storage.ledger import decisions, episodes
from stilltrue._storage.ledger.columns import pack, unpack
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
    StoredLink,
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
_LINKS = sa.select(links).join(claims, claims.c.key == links.c.later).where(_OF_EPISODES)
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


def bundles(connection: sa.Connection, episode_keys: Iterable[int]) -> Iterator[Bundle]:
    """The bundles of those episodes that still exist."""
    for keys in in_chunks(episode_keys):
        rows, linked = defaultdict(list), defaultdict(list)
        for row in connection.execute(_LOAD, {"keys": keys}):
            rows[row.episode_key].append(row)
        if rows:
            for later, earlier, relation, reason, by, words in connection.execute(
                _LINKS, {"keys": keys}
            ):
                found = StoredLink(
                    earlier, later, Relation(relation), reason, Author(by), tuple(words or ())
                )
                linked[episode_key_of(later)].append(found)
        decided = decisions.load(connection, keys)
        for episode in episodes.load(connection, keys):
            own = rows.get(episode.key, ())
            stored = tuple(
                StoredClaim(
                    key=row.key,
                    id=row.id,
                    claim=claim_from_json(row.claim, episode.id),
                    at=episode.at,
                    role=episode.role,
                    name=episode.name,
                    belief_id=row.belief_id,
                    status=Status(row.status),
                    valid_to=row.valid_to,
                    retracted_at=row.retracted_at,
                    closed_at=row.closed_at,
                    faded=row.faded,
                    overruled=row.overruled and claim_from_json(row.overruled, episode.id),
                )
                for row in own
            )
            encodings = tuple(unpack(row.encoding) if row.encoding else _NO_ENCODING for row in own)
            yield Bundle(
                episode, stored, encodings, tuple(linked[episode.key]), tuple(decided[episode.key])
            )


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
