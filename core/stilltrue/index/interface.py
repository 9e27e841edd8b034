"""What the core asks of an index, embedded or on a server."""

import math
from collections.abc import Sequence
from typing import Protocol

from stilltrue.index.engine import Search
from stilltrue.stored import StoredScope


class Index(Protocol):
    """Follows the ledger's change log. Failures are `StoreError`. Call it outside any write."""

    def search(
        self, scope: StoredScope, dimensions: int, searches: Sequence[Search]
    ) -> list[dict[int, float]]:
        """For each search, the scores by point key, as of `scope.version` or later."""

    def apply(self, scope: StoredScope) -> None:
        """Applies the scope's changes now, so that what was deleted leaves the index."""

    def erase(self, scope_key: int) -> None:
        """Removes for good the points of a scope that the ledger no longer has."""

    def catch_up(self, deadline: float = math.inf) -> bool:
        """Finishes what outages left undone. Returns False at `deadline`, a monotonic time."""

    def unload(self, scope_key: int) -> None:
        """Frees what this process holds for the scope."""

    def close(self) -> None: ...
