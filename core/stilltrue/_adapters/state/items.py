"""A key-value store with search and expiry, whose items may also be told to a scope."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from stilltrue._adapters.state import item_mirror, item_search
from stilltrue._adapters.state.encoding import json_text
from stilltrue._adapters.state.item_index import item_index
from stilltrue._arguments import checked_count, checked_scope, checked_text, storable
from stilltrue._storage.ledger.state import items
from stilltrue._storage.ledger.state.records import Namespace, StoredItem
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue._text.sentences import passage_spans
from stilltrue.errors import InputError

if TYPE_CHECKING:
    from stilltrue.memory import Memory

_LONGEST_LIFETIME = 1000 * 365 * 24 * 3600  # seconds; a datetime ends in the year 9999
_CANDIDATES_PER_READ = 32


@dataclass(frozen=True, slots=True, kw_only=True)
class NewItem:
    """Search matches `texts`. `scope` owns the item, and is told `statement` by `role`.

    It expires `lifetime` seconds after it is last written or renewed.
    """

    value: Mapping[str, Any]
    texts: Sequence[str] = ()
    scope: str | None = None
    statement: str = ""
    role: str = "assistant"
    lifetime: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Found:
    namespace: Namespace
    key: str
    value: dict[str, Any]
    created_at: datetime
    updated_at: datetime
    score: float | None = None


class Items:
    """Labels must not hold NUL. Call `sweep` before reading, or expired items are read too."""

    def __init__(self, memory: "Memory") -> None:
        self._parts = parts = memory._parts
        self._ledger, self._embedder, self._now = parts.ledger, parts.embedder, parts.now
        self._withdraw = partial(item_mirror.withdraw, parts.transactions)
        self._reflect = partial(item_mirror.reflect, parts.ledger, parts.transactions, parts.writer)

    @property
    def closed(self) -> bool:
        return self._ledger.closed

    def write(self, changes: Mapping[tuple[Namespace, str], NewItem | None]) -> None:
        """Puts the items, and deletes where there is None, in one transaction."""
        now = self._now()
        new = [_stored(*place, item, now) for place, item in changes.items() if item]
        puts = {
            (item.namespace, item.key): item
            for item in item_search.embedded(self._ledger, self._embedder, new)
        }
        with self._ledger.read() as connection:
            old = {place: item for place in changes if (item := items.get(connection, *place))}
        leaving = [
            item
            for place, item in old.items()
            if place not in puts or puts[place].scope != item.scope
        ]
        # Withdrawn first: after a crash, a repeated call can still tell whose they were.
        for item in leaving:
            self._withdraw(item)
        with self._ledger.write() as connection:
            for place in sorted(changes):
                if place in puts:
                    items.put(connection, puts[place])
                else:
                    items.delete(connection, *place)
        for item in (*leaving, *puts.values()):
            self._reflect(item)

    def get(self, namespace: Namespace, key: str, *, renew: bool) -> Found | None:
        with self._ledger.read() as connection:
            item = items.get(connection, namespace, key)
        return None if item is None else self._found([(item, None)], renew)[0]

    def search(
        self,
        prefix: Namespace,
        query: str | None,
        accept: Callable[[dict[str, Any]], bool],
        *,
        limit: int,
        offset: int,
        renew: bool,
    ) -> list[Found]:
        """The accepted items under the prefix: the best matches, then those with no score."""
        end = checked_count(offset, "`offset`") + checked_count(limit, "`limit`")
        text = storable(checked_text(query or "", "The query")).strip()
        accepted = (
            hit for hit in self._candidates(prefix, text) if accept(json.loads(hit[0].value))
        )
        return self._found(list(islice(accepted, offset, end)), renew)

    def namespaces(self, prefix: Namespace = ()) -> list[Namespace]:
        """Those that hold an item, sorted."""
        with self._ledger.read() as connection:
            return items.namespaces(connection, prefix)

    def sweep(self) -> int:
        """Deletes the expired items and what they told their scopes, and returns how many."""
        now, deleted = self._now(), 0
        while True:
            with self._ledger.read() as connection:
                due = items.expired(connection, now)
            if not due:
                return deleted
            for item in due:
                self._withdraw(item)
            with self._ledger.write() as connection:
                deleted += items.delete_expired(connection, due, now)
            for item in due:
                self._reflect(item)

    def _candidates(
        self, prefix: Namespace, query: str
    ) -> Iterator[tuple[StoredItem, float | None]]:
        scored: dict[int, float] = {}
        index = item_index(self._ledger, self._parts.folder, self._parts.lifetime)
        ranked = (
            item_search.ranked(self._ledger, self._embedder, index, prefix, query)
            if query
            else iter(())
        )
        for step in in_chunks(ranked, _CANDIDATES_PER_READ):
            scored.update(step)
            with self._ledger.read() as connection:
                page = list(items.load(connection, dict(step)))
            yield from ((item, scored[item.serial]) for item in page)
        page = []
        while True:
            with self._ledger.read() as connection:
                page = items.under(connection, prefix, after=page[-1] if page else None)
            if not page:
                return
            yield from ((item, None) for item in page if item.serial not in scored)

    def _found(self, hits: list[tuple[StoredItem, float | None]], renew: bool) -> list[Found]:
        if renew and (mortal := [item for item, _ in hits if item.lifetime is not None]):
            now = self._now()
            with self._ledger.write() as connection:
                items.renew(connection, mortal, now)
        return [
            Found(
                namespace=item.namespace,
                key=item.key,
                value=json.loads(item.value),
                created_at=item.created_at,
                updated_at=item.updated_at,
                score=score,
            )
            for item, score in hits
        ]


def _stored(namespace: Namespace, key: str, item: NewItem, now: datetime) -> StoredItem:
    if item.lifetime is not None and not 0 <= item.lifetime <= _LONGEST_LIFETIME:
        raise InputError("An item's time to live must lie between 0 and 1,000 years, or be None.")
    texts = map(storable, dict.fromkeys(item.texts))
    passages = [text[a:b] for text in texts for a, b in passage_spans(text)]
    return StoredItem(
        namespace=namespace,
        key=key,
        value=json_text(dict(item.value), "An item's value"),
        texts=passages,
        scope=None if item.scope is None else checked_scope(item.scope),
        role=item.role,
        statement=storable(checked_text(item.statement, "The text of a user's item")),
        lifetime=item.lifetime,
        created_at=now,
        updated_at=now,
    )
