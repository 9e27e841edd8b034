"""What a search engine has to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from stilltrue.stored import Vectors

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


class Engine(Protocol):
    """Keeps each scope's points apart, and takes keyword rarity from that scope alone."""

    def delete(self, scope_key: int, episode_keys: Sequence[int]) -> None: ...

    def add(self, scope_key: int, points: Sequence[Point]) -> None: ...

    def search(self, scope_key: int, searches: Sequence[Search]) -> list[dict[int, float]]:
        """For each search, the scores by point key, best first."""

    def drop(self, scope_key: int) -> None: ...

    def close(self) -> None: ...
