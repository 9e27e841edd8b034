"""A key-value store with search and expiry. An item's scope is told of it, as one message."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from stilltrue._adapters import item_search
from stilltrue._adapters.state import json_text
from stilltrue._arguments import checked_count, checked_scope, checked_text, storable
from stilltrue._messages import Message
from stilltrue._storage.index.items import item_index
from stilltrue._storage.ledger.state import items
from stilltrue._storage.ledger.state.items import Namespace, StoredItem
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue._storage.records import Origin
from stilltrue._text.sentences import passage_spans
from stilltrue.errors import InputError, NotFoundError
from stilltrue.memory import Memory

Scored = tuple[StoredItem, float | None]

_LONGEST_LIFETIME = 1000 * 365 * 24 * 3600  # seconds; a datetime ends in the year 9999
_CANDIDATES_PER_READ = 32


@dataclass(frozen=True, slots=True, kw_only=True)
class NewItem:
    """Search matches `texts`. `scope` owns the item, and is told `statement` by `role`.

    It expires `lifetime` seconds after it is last written or renewed.
    """

    value: Mapping[str, Any]
    texts: Sequence[str]
    scope: str | None
    statement: str
    role: str
    lifetime: float | None


class Items:
    """Labels must not hold NUL. Call `sweep` before reading, or expired items are read too."""

    def __init__(self, memory: Memory) -> None:
        self._parts = parts = memory._parts
        self._ledger, self._embedder, self._now = parts.ledger, parts.embedder, parts.now
        self._transactions, self._writer = parts.transactions, parts.writer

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

    def get(self, namespace: Namespace, key: str, *, renew: bool) -> StoredItem | None:
        with self._ledger.read() as connection:
            item = items.get(connection, namespace, key)
        if item and renew:
            self._renew([item])
        return item

    def search(
        self,
        prefix: Namespace,
        query: str | None,
        accept: Callable[[dict[str, Any]], bool],
        *,
        limit: int,
        offset: int,
        renew: bool,
    ) -> list[Scored]:
        """The accepted items under the prefix: the best matches, then those with no score."""
        end = checked_count(offset, "`offset`") + checked_count(limit, "`limit`")
        text = storable(checked_text(query or "", "The query")).strip()
        accepted = (
            hit for hit in self._candidates(prefix, text) if accept(json.loads(hit[0].value))
        )
        found = list(islice(accepted, offset, end))
        if renew:
            self._renew([item for item, _ in found])
        return found

    def namespaces(self, prefix: Namespace) -> list[Namespace]:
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

    def _candidates(self, prefix: Namespace, query: str) -> Iterator[Scored]:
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

    def _renew(self, used: Sequence[StoredItem]) -> None:
        if mortal := [item for item in used if item.lifetime is not None]:
            now = self._now()
            with self._ledger.write() as connection:
                items.renew(connection, mortal, now)

    def _reflect(self, item: StoredItem) -> None:
        """Makes the item's scope agree with whatever now stands under its namespace and key.

        The item and the message are written apart. So this looks again after each write, and of
        several racing writers the last to finish leaves the two alike.
        """
        if item.scope is None:
            return
        told: list[Message | None] = []
        while [message := self._message(item)] != told:
            if message is None:
                self._withdraw(item)
            else:
                self._writer.write(item.scope, [message], Origin.STATED)
            told = [message]

    def _withdraw(self, item: StoredItem) -> None:
        """Removes the item's message, and the beliefs that rest on it, from its scope."""
        if (scope := item.scope) is None:
            return
        id = _message_id(item)
        with self._transactions.reading(scope) as view:
            if view.episode(id) is None:
                return
        # If the scope was erased meanwhile, the message went with it.
        with (
            suppress(NotFoundError),
            self._transactions.writing(scope, create=False) as transaction,
        ):
            if episode := transaction.view.episode(id):
                transaction.remove_episodes([episode.key])

    def _message(self, item: StoredItem) -> Message | None:
        with self._ledger.read() as connection:
            current = items.get(connection, item.namespace, item.key)
        if current is None or current.scope != item.scope or not current.statement:
            return None
        id = _message_id(item)
        return Message(role=current.role, text=current.statement, id=id, at=current.updated_at)


def _message_id(item: StoredItem) -> str:
    place = (items.joined(item.namespace) + item.key).encode("utf-8", "surrogatepass")
    return f"item-{hashlib.blake2b(place, digest_size=8).hexdigest()}"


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
