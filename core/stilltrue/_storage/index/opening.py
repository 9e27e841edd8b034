"""What the core asks of an index, embedded or on a server."""

import math
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from stilltrue._storage.index.embedded import EmbeddedIndex
from stilltrue._storage.index.engine import Search
from stilltrue._storage.index.server import ServerIndex, identify
from stilltrue._storage.ledger.columns import Halves
from stilltrue._storage.ledger.database import Connection, Ledger
from stilltrue._storage.records import StoredScope
from stilltrue.errors import StoreError
from stilltrue.servers import Qdrant


class Index(Protocol):
    """Follows the ledger's change log. Failures are `StoreError`. Call it outside any write."""

    def search(
        self, scope: StoredScope, dimensions: int, searches: Sequence[Search]
    ) -> list[dict[int, float]]:
        """For each search, the scores by point key, as of `scope.version` or later."""

    def encodings(self, connection: Connection, scope: StoredScope) -> tuple[list[int], Halves]:
        """The keys and encodings of the scope's claims. This alone may be called in a write."""

    def note(self, scope: StoredScope, changed: int, size: int) -> None:
        """Hears that a write has changed so many episodes, of a scope that has `size`."""

    def apply(self, scope: StoredScope) -> None:
        """Applies the scope's changes now, so that what was deleted leaves the index."""

    def erase(self, scope_key: int) -> None:
        """Removes for good the points of a scope that the ledger no longer has."""

    def catch_up(self, deadline: float = math.inf) -> bool:
        """Finishes what outages left undone. Returns False at `deadline`, a monotonic time."""

    def unload(self, scope_key: int) -> None:
        """Frees what this process holds for the scope."""

    def after_fork(self) -> object:
        """Starts afresh in a child, and returns the parent's engine, which must stay untouched."""

    def close(self) -> None: ...


def open_index(
    ledger: Ledger, folder: Path | None, qdrant: Qdrant | None, on_lag: Callable[[str], None]
) -> Index:
    """Asks nothing of the index, so a store opens while that is down."""
    if qdrant is None:
        return EmbeddedIndex(ledger, folder and folder / "index")
    if find_spec("qdrant_client") is None:
        raise StoreError(
            "A Qdrant server needs qdrant-client. Install stilltrue with its `qdrant` extra."
        )
    identify(ledger)
    return ServerIndex(ledger, qdrant, on_lag)
