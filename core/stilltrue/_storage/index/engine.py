"""The records that both engines take, and the points that the ledger's rows become."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from stilltrue._models.vectors import Vectors
from stilltrue._storage.index import keywords
from stilltrue._storage.index.keywords import Keywords as Keywords
from stilltrue._storage.ledger import claims, episodes
from stilltrue._storage.ledger.changes import Position
from stilltrue._storage.ledger.database import Connection
from stilltrue._storage.records import episode_key_of, passage_key
from stilltrue.errors import StoreError

PointKind = Literal["passage", "claim"]


@dataclass(frozen=True, slots=True)
class Point:
    """A passage or a claim. It has no dense vector while the embedder is down."""

    key: int
    kind: PointKind
    timestamp: float
    dense: Vectors | None
    keywords: Keywords


@dataclass(frozen=True, slots=True)
class Search:
    """The best `limit` points of one kind, from `since` to `until` inclusive."""

    kind: PointKind
    query: Vectors | Keywords
    limit: int
    since: float | None = None
    until: float | None = None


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


def payload_of(scope_key: int, point: Point) -> dict[str, str | float]:
    return {
        "tenant": tenant(scope_key, point.kind),
        "episode": episode_key_of(point.key),
        "at": point.timestamp,
    }


def points_of(connection: Connection, episode_keys: list[int]) -> list[Point]:
    """Values, constants and whatever has faded stay out of the index."""
    points: list[Point] = []
    times: dict[int, float] = {}
    for episode, vectors in episodes.load_with_vectors(connection, episode_keys):
        if not episode.is_message:
            continue
        at = times[episode.key] = episode.at.timestamp()
        for number, (start, end) in enumerate(() if episode.faded else episode.passages):
            dense = None if vectors is None else vectors[number]
            terms = keywords.of_document(episode.text[start:end])
            points.append(Point(passage_key(episode.key, number), "passage", at, dense, terms))
    for key, claim, vector in claims.searchable(connection, list(times)):
        at = times[episode_key_of(key)]
        since = at if claim.valid_from is None else min(at, claim.valid_from.timestamp())
        points.append(Point(key, "claim", since, vector, keywords.of_document(claim.text)))
    return points
