"""A LangGraph store that keeps its items in the memory's ledger."""

import json
import logging
import threading
import time
import weakref
from asyncio import to_thread
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    validate_op_namespace,
)

from langchain_memory.store_parsing import (
    Template,
    UserNamespaces,
    escape,
    namespace_matches,
    texts_of,
    value_test,
)
from stilltrue import InputError, Memory, StilltrueError
from stilltrue._adapters.items import Items, NewItem
from stilltrue._adapters.state import json_text
from stilltrue._arguments import checked_count, checked_text
from stilltrue._messages import checked_role

logger = logging.getLogger(__name__)


class MemoryStore(BaseStore):
    """A store with hybrid search, filters and expiry, sync and async.

    An item under `user_namespace` belongs to that user's scope, which remembers its text as
    said by `role`. `fields` are the paths that are searched and remembered, by default all.
    """

    supports_ttl = True

    def __init__(
        self,
        memory: Memory,
        *,
        user_namespace: Template | Sequence[Template] | None = ("memories", "{user_id}"),
        role: str = "assistant",
        fields: Sequence[str] | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        if not isinstance(memory, Memory):
            raise InputError(f"MemoryStore takes a Memory, not {type(memory).__name__}.")
        if not isinstance(ttl, Mapping | None):
            raise InputError('`ttl` must be a dict, as in {"default_ttl": 60}, in minutes.')
        self.memory = memory
        self.ttl_config = ttl
        self._items = Items(memory)
        self._users = UserNamespaces(user_namespace)
        self._role = checked_role(role, "MemoryStore")
        self._fields = _paths(fields, "`fields`")
        if interval := _seconds((ttl or {}).get("sweep_interval_minutes")):
            arguments = (weakref.ref(self._items), interval)
            threading.Thread(target=_keep_sweeping, args=arguments, daemon=True).start()

    @staticmethod
    def label(name: str) -> str:
        """A scope's name, such as an email address, as a label for a namespace."""
        return escape(checked_text(name, "A scope's name"))

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, the reads come first, and the last put of a key wins."""
        batch = list(ops)
        for op in batch:
            validate_op_namespace(op)
        puts = [op for op in batch if isinstance(op, PutOp)]
        changes = {(tuple(op.namespace), str(op.key)): self._new_item(op) for op in puts}
        self._items.sweep()
        results = [None if isinstance(op, PutOp) else self._read(op) for op in batch]
        if changes:
            self._items.write(changes)
        return results

    def sweep_ttl(self) -> int:
        """Deletes the expired items, as every operation does first, and returns how many."""
        return self._items.sweep()

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await to_thread(self.batch, list(ops))

    async def asweep_ttl(self) -> int:
        return await to_thread(self.sweep_ttl)

    def _new_item(self, op: PutOp) -> NewItem | None:
        if op.value is None:
            return None
        if not isinstance(op.value, Mapping):
            raise InputError(f"An item's value must be a dict, not {type(op.value).__name__}.")
        fields = [] if op.index is False else _paths(op.index, "`index`")
        value = json.loads(json_text(dict(op.value), "An item's value"))  # as it will come back
        texts, statement = texts_of(value, self._fields if fields is None else fields)
        scope = self._users.owner(op.namespace)
        return NewItem(
            value=value,
            texts=texts,
            scope=scope,
            statement=statement if scope else "",
            role=self._role,
            lifetime=_seconds(op.ttl),
        )

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return self._get(op)
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        raise InputError(f"A store can't run a {type(op).__name__}.")

    def _get(self, op: GetOp) -> Item | None:
        found = self._items.get(tuple(op.namespace), str(op.key), renew=op.refresh_ttl)
        if found is None:
            return None
        return Item(
            namespace=found.namespace,
            key=found.key,
            value=json.loads(found.value),
            created_at=found.created_at,
            updated_at=found.updated_at,
        )

    def _search(self, op: SearchOp) -> list[SearchItem]:
        found = self._items.search(
            tuple(op.namespace_prefix),
            op.query,
            value_test(op.filter),
            limit=op.limit,
            offset=op.offset,
            renew=op.refresh_ttl,
        )
        return [
            SearchItem(
                it.namespace, it.key, json.loads(it.value), it.created_at, it.updated_at, score
            )
            for it, score in found
        ]

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        if any(each.match_type not in ("prefix", "suffix") for each in conditions):
            raise InputError('A condition\'s `match_type` must be "prefix" or "suffix".')
        prefix = next((each.path for each in conditions if each.match_type == "prefix"), ())
        known = self._items.namespaces(tuple(takewhile(lambda label: label != "*", prefix)))
        matching = (ns for ns in known if all(namespace_matches(each, ns) for each in conditions))
        end = checked_count(op.offset, "`offset`") + checked_count(op.limit, "`limit`")
        return sorted({namespace[: op.max_depth] for namespace in matching})[op.offset : end]


def _paths(paths: Sequence[str] | bool | None, what: str) -> Sequence[str] | None:
    if paths is None or (isinstance(paths, list | tuple) and all(type(p) is str for p in paths)):
        return paths
    raise InputError(f'{what} must be a list of paths, as in ["title", "notes[*].text"].')


def _seconds(minutes: float | None) -> float | None:
    if minutes is None:
        return None
    if not isinstance(minutes, int | float) or not minutes >= 0:
        raise InputError(f"A time to live or to sweep is a number of minutes, not {minutes!r}.")
    return minutes * 60.0


def _keep_sweeping(reference: "weakref.ref[Items]", interval: float) -> None:
    """Ends once the memory is closed or the store is dropped."""
    while True:
        time.sleep(interval)
        if (items := reference()) is None or items.closed:
            return
        try:
            items.sweep()
        except StilltrueError as error:
            level = logging.DEBUG if items.closed else logging.WARNING
            logger.log(level, "Expired store items stay until the next sweep: %s", error)
        del items
