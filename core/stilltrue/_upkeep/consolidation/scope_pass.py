"""What the steps of one scope's pass share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

from stilltrue._storage.ledger.statements import in_chunks
from stilltrue._storage.view import View
from stilltrue._write.transaction import Transaction, Transactions
from stilltrue.records import Change

T = TypeVar("T")

_STEP = 256


@dataclass(slots=True, kw_only=True)
class ScopePass:
    """`changed` are the episodes written since the pass at `last`; `busy` ones have jobs queued."""

    transactions: Transactions
    scope: str
    now: datetime
    last: datetime | None
    changed: set[int]
    busy: set[int]
    dry_run: bool
    keep_alive: Callable[[], None]
    changes: list[Change] = field(default_factory=list)

    def reading(self) -> AbstractContextManager[View]:
        return self.transactions.reading(self.scope)

    def writing(self) -> AbstractContextManager[Transaction]:
        return self.transactions.writing(self.scope, create=False)

    def steps(self, work: Iterable[T], size: int = _STEP) -> Iterator[list[T]]:
        """Small enough that live traffic gets the lock in between."""
        for step in in_chunks(work, size):
            self.keep_alive()
            yield step

    def note(self, id: str, action: str, text: str, reason: str) -> None:
        self.changes.append(Change(id=id, action=action, text=text, reason=reason))
