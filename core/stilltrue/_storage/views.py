"""Keeps the views of the scopes in use, in step with the change log."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from stilltrue._storage.ledger import claims, scopes
from stilltrue._storage.ledger.database import Connection, Ledger
from stilltrue._storage.records import StoredScope
from stilltrue._storage.view import View
from stilltrue.errors import NotFoundError, StoreError

_MOST_EPISODES = 250_000
_MOST_UNSEARCHED_SCOPES = 8  # an import passes through scopes that it never reads
_IDLE_SECONDS = 1_800
_SWEEP_SECONDS = 10


@dataclass
class _Slot:
    """Hold `lock` for as long as the view is in use."""

    lock: threading.RLock = field(default_factory=threading.RLock)
    view: View | None = None
    searched: bool = False
    used: float = 0.0


class Views:
    """A search waits at most `patience` seconds for a view that another thread holds, or -1."""

    def __init__(self, ledger: Ledger, on_unload: Callable[[int], None], patience: float) -> None:
        self._ledger = ledger
        self._on_unload = on_unload
        self._patience = patience
        self.clear()

    def clear(self) -> None:
        self._slots: OrderedDict[str, _Slot] = OrderedDict()
        self._lock = threading.Lock()
        self._swept = time.monotonic()

    @contextmanager
    def reading(self, name: str, *, searching: bool = False, again: bool = False) -> Iterator[View]:
        """The scope as it stands, empty if nothing was ever written to it.

        A caller that has just read it may take it `again` without asking the ledger.
        """
        slot = self._slot(name)
        if not slot.lock.acquire(timeout=self._patience if searching else -1):
            raise StoreError(
                f"The store at {self._ledger.location} is not answering. Check its server."
            )
        try:
            slot.searched |= searching
            yield (again and slot.view) or self._current(slot, name)
        finally:
            slot.lock.release()

    @contextmanager
    def writing(self, name: str, *, create: bool) -> Iterator[tuple[Connection, View]]:
        """The locked scope. Its view changes before the commit, so it stays locked until after."""
        slot = self._slot(name)
        with ExitStack() as until_committed:
            with self._ledger.write() as connection:
                scope = scopes.lock(connection, name, create=create)
                if scope is None:
                    raise NotFoundError(f"Nothing is stored in the scope {name!r}.")
                until_committed.enter_context(slot.lock)
                view = self._caught_up(slot, connection, replace(scope, version=scope.version - 1))
                slot.view, view.scope = None, scope  # dropped unless the write succeeds
                yield connection, view
            slot.view = view

    def copy(self, name: str) -> View:
        """A view of the caller's own, which it may change."""
        return self._current(_Slot(), name)

    def _current(self, slot: _Slot, name: str) -> View:
        with self._ledger.read() as connection:
            if scope := scopes.find(connection, name):
                return self._caught_up(slot, connection, scope)
        view, slot.view = slot.view, None
        if view is not None:
            self._on_unload(view.scope.key)
        return View(StoredScope(0, name, 0, b""))

    def _slot(self, name: str) -> _Slot:
        now = time.monotonic()
        with self._lock:
            crowded = name not in self._slots or now - self._swept > _SWEEP_SECONDS
            slot = self._slots.setdefault(name, _Slot())
            self._slots.move_to_end(name)
            slot.used = now
            surplus = self._take_surplus(now) if crowded else []
        for unloaded in surplus:
            if view := unloaded.view:
                self._on_unload(view.scope.key)
        return slot

    def _caught_up(self, slot: _Slot, connection: Connection, scope: StoredScope) -> View:
        """The slot's view, brought up to `scope.version`."""
        view, slot.view = slot.view, None  # a failure half-way leaves no half-applied view
        # The scope was erased and made again, or the database has gone back to a backup.
        if view is not None and (
            view.scope.secret != scope.secret or view.scope.version > scope.version
        ):
            self._on_unload(view.scope.key)
            view = None
        if view is None:
            view = View(replace(scope, version=0))
        if view.scope.version < scope.version:
            changed = scopes.changed_since(connection, scope, view.scope.version)
            deleted, view.scope = set(changed), scope
            for bundle in claims.bundles(connection, changed):
                view.apply(bundle)
                deleted.discard(bundle.episode.key)
            for key in deleted:
                view.remove_episode(key)
            view.buried = scopes.buried(connection, scope)
        slot.view = view
        return view

    def _take_surplus(self, now: float) -> list[_Slot]:
        self._swept = now
        episodes = unsearched = 0
        surplus = []
        for name, slot in list(reversed(self._slots.items()))[1:]:
            view = slot.view
            episodes += len(view.episodes) if view else 0
            unsearched += not slot.searched
            if (
                episodes > _MOST_EPISODES
                or now - slot.used > _IDLE_SECONDS
                or (not slot.searched and unsearched >= _MOST_UNSEARCHED_SCOPES)
            ):
                surplus.append(self._slots.pop(name))
        return surplus
