"""The records that both engines take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from stilltrue._models.vectors import Vectors
from stilltrue._storage.ledger.changes import Position
from stilltrue._storage.records import episode_key_of
from stilltrue.errors import StoreError

PointKind = Literal["passage", "claim"]


class Keywords(NamedTuple):
    """A sparse BM25 vector."""

    indices: list[int]
    values: list[float]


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


class Engine(Protocol):
    """A shard that is private to this process."""

    def delete(self, scope_key: int, episode_keys: Sequence[int]) -> None: ...

    def add(self, scope_key: int, points: Sequence[Point]) -> None: ...

    def search(self, scope_key: int, searches: Sequence[Search]) -> list[dict[int, float]]:
        """For each search, the scores by point key, best first."""

    def drop(self, scope_key: int) -> None: ...

    def close(self) -> None: ...
