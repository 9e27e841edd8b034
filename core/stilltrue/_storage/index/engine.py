"""The records that both engines take, and the points that the ledger's rows become."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from stilltrue._arguments import Scalar, Where
from stilltrue._models.vectors import Vectors
from stilltrue._storage.index import keywords
from stilltrue._storage.index.keywords import Keywords as Keywords
from stilltrue._storage.ledger import claims, episodes
from stilltrue._storage.ledger.changes import Position
from stilltrue._storage.ledger.database import Connection
from stilltrue._storage.records import StoredScope, episode_key_of, passage_key
from stilltrue.errors import StoreError

# A "passage" is of a person's message, and a "reply" of an assistant's or a tool's.
PointKind = Literal["passage", "reply", "claim"]


@dataclass(frozen=True, slots=True)
class Point:
    """A passage or a claim. It has no dense vector while the embedder is down.

    `marks` are keyed digests of its message's metadata, one an entry.
    """

    key: int
    kind: PointKind
    timestamp: float
    dense: Vectors | None
    keywords: Keywords
    marks: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Search:
    """The best `limit` points of one kind, from `since` to `until` inclusive.

    With `where`, their messages' metadata must have one of the values given for each key.
    """

    kind: PointKind
    query: Vectors | Keywords
    limit: int
    since: float | None = None
    until: float | None = None
    where: Where = field(default_factory=dict)

    def marks(self, secret: bytes) -> list[list[str]]:
        """A point needs one from each list."""
        wanted = ([_mark(secret, key, each) for each in own] for key, own in self.where.items())
        return [marks or ["none"] for marks in wanted]  # an empty list might match everything


class Embedding(NamedTuple):
    """The embedder that the ledger's vectors come from."""

    name: str
    dimensions: int


class Cursor(NamedTuple):
    """The index has all of the scope's changes before `position`."""

    scope_key: int
    stamp: str
    position: Position


class UnreachableError(StoreError):
    """The engine gave no answer at all."""


def tenant(scope_key: int, kind: str) -> str:
    """Searches stay within one tenant, and take keyword rarity from it alone."""
    return f"{scope_key}/{kind}"


def tenants(scope_key: int) -> list[str]:
    return [tenant(scope_key, kind) for kind in get_args(PointKind)]


def payload_of(scope_key: int, point: Point) -> dict[str, str | float | list[str]]:
    return {
        "tenant": tenant(scope_key, point.kind),
        "episode": episode_key_of(point.key),
        "at": point.timestamp,
        **({"marks": list(point.marks)} if point.marks else {}),
    }


def points_of(connection: Connection, scope: StoredScope, episode_keys: list[int]) -> list[Point]:
    """Values, constants and whatever has faded stay out of the index."""
    points: list[Point] = []
    said: dict[int, tuple[float, tuple[str, ...]]] = {}
    for episode, vectors in episodes.load_with_vectors(connection, episode_keys):
        if not episode.is_message:
            continue
        marks = tuple(_mark(scope.secret, *entry) for entry in episode.metadata.items())
        at, _ = said[episode.key] = episode.at.timestamp(), marks
        kind: PointKind = "passage" if episode.role == "user" else "reply"
        for number, (start, end) in enumerate(() if episode.faded else episode.passages):
            dense = None if vectors is None else vectors[number]
            terms = keywords.of_document(episode.text[start:end])
            points.append(Point(passage_key(episode.key, number), kind, at, dense, terms, marks))
    for key, claim, vector in claims.searchable(connection, list(said)):
        at, marks = said[episode_key_of(key)]
        since = at if claim.valid_from is None else min(at, claim.valid_from.timestamp())
        points.append(Point(key, "claim", since, vector, keywords.of_document(claim.text), marks))
    return points


def _mark(secret: bytes, key: str, value: Scalar) -> str:
    entry = json.dumps([key, value]).encode()
    return hashlib.blake2b(entry, digest_size=12, key=secret, person=b"metadata").hexdigest()
