"""Store items: JSON values under a namespace and a key."""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from stilltrue._models.vectors import Vectors
from stilltrue._storage.ledger.columns import pack, unpack
from stilltrue._storage.ledger.state.schema import store_items as items
from stilltrue._storage.ledger.statements import dialect_insert, in_chunks

Namespace = tuple[str, ...]

_PAGE = 128
_AT = (items.c.namespace == sa.bindparam("labels")) & (items.c.key == sa.bindparam("name"))
_GET = sa.select(items).where(_AT)
_DUE = items.c.expires_at <= sa.bindparam("now")
_EXPIRED = sa.select(items).where(_DUE).limit(_PAGE)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class StoredItem:
    """A store item. `value` is JSON text, and `texts` are the passages that search matches."""

    namespace: Namespace
    key: str
    value: str
    texts: Sequence[str]
    scope: str | None
    role: str
    statement: str
    lifetime: float | None
    created_at: datetime
    updated_at: datetime
    embedder: str | None = None
    vectors: Vectors | None = None
    serial: int = 0
    revision: int = 0

    @property
    def embedding(self) -> tuple[str | None, int] | None:
        """The embedder and the size of the vectors, which say what they can be compared with."""
        return None if self.vectors is None else (self.embedder, self.vectors.shape[1])


def joined(namespace: Iterable[str]) -> str:
    """With NUL after each label, text order is tuple order and a prefix is a range."""
    return "".join(f"{label}\0" for label in namespace)


def labels(text: str) -> Namespace:
    return tuple(text.split("\0")[:-1])


def put(connection: sa.Connection, item: StoredItem) -> None:
    """An item that is replaced keeps its place in order and its time of creation."""
    changing = {
        "revision": _new_revision(),
        "scope": item.scope,
        "updated_at": item.updated_at,
        "lifetime": item.lifetime,
        "expires_at": _expiry(item, item.updated_at),
        "embedder": item.embedder,
        "value": item.value,
        "texts": json.dumps(item.texts, ensure_ascii=False),
        "role": item.role,
        "statement": item.statement,
        "vectors": pack(item.vectors),
    }
    fixed = {"namespace": joined(item.namespace), "key": item.key, "created_at": item.created_at}
    insert = dialect_insert(connection.dialect.name, items)
    updated = {name: insert.excluded[name] for name in changing}
    statement = insert.on_conflict_do_update(index_elements=["namespace", "key"], set_=updated)
    connection.execute(statement, {**fixed, **changing})


def delete(connection: sa.Connection, namespace: Namespace, key: str) -> None:
    connection.execute(sa.delete(items).where(_AT), {"labels": joined(namespace), "name": key})


def get(connection: sa.Connection, namespace: Namespace, key: str) -> StoredItem | None:
    row = connection.execute(_GET, {"labels": joined(namespace), "name": key}).first()
    return None if row is None else _item(row)


def load(connection: sa.Connection, serials: Iterable[int]) -> Iterator[StoredItem]:
    """Those that still exist, in the order given."""
    for chunk in in_chunks(serials, _PAGE):
        rows = connection.execute(sa.select(items).where(items.c.serial.in_(chunk)))
        found = {row.serial: row for row in rows}
        yield from (_item(found[serial]) for serial in chunk if serial in found)


def under(
    connection: sa.Connection, prefix: Namespace, *, after: StoredItem | None
) -> list[StoredItem]:
    """The next page, by namespace and within one oldest first."""
    page = sa.select(items).order_by(items.c.namespace, items.c.serial).limit(_PAGE)
    last = None if after is None else joined(after.namespace)
    # Two queries, because SQLite doesn't seek on a comparison of pairs beside a range.
    if after is not None:
        rest = page.where(items.c.namespace == last, items.c.serial > after.serial)
        if rows := connection.execute(rest).all():
            return [_item(row) for row in rows]
    return [_item(row) for row in connection.execute(page.where(_within(prefix, beyond=last)))]


def namespaces(connection: sa.Connection, prefix: Namespace) -> list[Namespace]:
    names = sa.select(items.c.namespace).where(_within(prefix)).distinct()
    return sorted(map(labels, connection.scalars(names)))


def revisions(connection: sa.Connection, prefix: Namespace) -> dict[int, int]:
    """Each item's revision, by its serial."""
    chosen = sa.select(items.c.serial, items.c.revision).where(_within(prefix))
    return {row.serial: row.revision for row in connection.execute(chosen)}


def fingerprint(connection: sa.Connection, prefix: Namespace) -> tuple[int, ...]:
    """Differs after any change under the prefix, and is far cheaper than `revisions`."""
    totals = (sa.func.count(), sa.func.max(items.c.serial), sa.func.sum(items.c.revision))
    row = connection.execute(sa.select(*totals).where(_within(prefix))).one()
    return tuple(int(total or 0) for total in row)


def set_vectors(
    connection: sa.Connection, item: StoredItem, embedder: str, vectors: Vectors
) -> None:
    """Does nothing if the item has changed since it was read."""
    same = (items.c.serial == item.serial) & (items.c.revision == item.revision)
    changed = {"embedder": embedder, "vectors": pack(vectors), "revision": _new_revision()}
    connection.execute(sa.update(items).where(same).values(changed))


def renew(connection: sa.Connection, used: Sequence[StoredItem], now: datetime) -> None:
    for item in sorted(used, key=lock_order):
        same = (items.c.serial == item.serial) & (items.c.lifetime == item.lifetime)
        connection.execute(sa.update(items).where(same).values(expires_at=_expiry(item, now)))


def expired(connection: sa.Connection, now: datetime) -> list[StoredItem]:
    """One page of the items whose time is up."""
    return [_item(row) for row in connection.execute(_EXPIRED, {"now": now})]


def delete_expired(connection: sa.Connection, due: Sequence[StoredItem], now: datetime) -> int:
    """Spares those that were renewed meanwhile."""
    statement = sa.delete(items).where(_DUE, items.c.serial == sa.bindparam("number"))
    return sum(
        connection.execute(statement, {"now": now, "number": item.serial}).rowcount
        for item in sorted(due, key=lock_order)
    )


def lock_order(item: StoredItem) -> tuple[Namespace, str]:
    """Writers that take rows in one order can't deadlock."""
    return item.namespace, item.key


def _within(prefix: Namespace, *, beyond: str | None = None) -> sa.ColumnElement[bool]:
    start = joined(prefix)
    lower = items.c.namespace >= start if beyond is None else items.c.namespace > beyond
    return lower & (items.c.namespace < f"{start[:-1]}\1") if prefix else lower


def _expiry(item: StoredItem, now: datetime) -> datetime | None:
    return None if item.lifetime is None else now + timedelta(seconds=item.lifetime)


def _new_revision() -> int:
    return secrets.randbits(31)


def _item(row: sa.Row[Any]) -> StoredItem:
    texts = json.loads(row.texts)
    vectors = None if row.vectors is None else unpack(row.vectors).reshape(len(texts), -1)
    decoded = {"namespace": labels(row.namespace), "texts": texts, "vectors": vectors}
    fields = row._asdict() | decoded
    del fields["expires_at"]
    return StoredItem(**fields)
