"""Keeps the views of the scopes in use, in step with the change log."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from stilltrue._storage.ledger import claims, scopes
from stilltrue._storage.ledger.database import Connection
from stilltrue._storage.records import StoredScope
from stilltrue._storage.view import View

_MOST_EPISODES = 250_000
_MOST_UNSEARCHED_SCOPES = 8  # an import passes through scopes that it never reads
_IDLE_SECONDS = 1_800
_SWEEP_SECONDS = 10


@dataclass
class Slot:
    """Hold `lock` for as long as the view is in use."""

    lock: threading.RLock = field(default_factory=threading.RLock)
    view: View | None = None
    searched: bool = False
    used: float = 0.0


class ViewCache:
    def __init__(self, on_unload: Callable[[int], None]) -> None:
        self._slots: OrderedDict[str, Slot] = OrderedDict()
        self._lock = threading.Lock()
        self._on_unload = on_unload
        self._swept = time.monotonic()

    def slot(self, name: str) -> Slot:
        now = time.monotonic()
        with self._lock:
            crowded = name not in self._slots or now - self._swept > _SWEEP_SECONDS
            slot = self._slots.setdefault(name, Slot())
            self._slots.move_to_end(name)
            slot.used = now
            surplus = self._take_surplus(now) if crowded else []
        for unloaded in surplus:
            if view := unloaded.view:
                self._on_unload(view.scope.key)
        return slot

    def caught_up(self, slot: Slot, connection: Connection, scope: StoredScope) -> View:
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
            deleted = set(changed)
            for bundle in claims.bundles(connection, changed):
                view.apply(bundle)
                deleted.discard(bundle.episode.key)
            for key in deleted:
                view.remove_episode(key)
            view.buried = scopes.buried(connection, scope)
            view.scope = scope
        slot.view = view
        return view

    def discard(self, slot: Slot) -> None:
        view, slot.view = slot.view, None
        if view is not None:
            self._on_unload(view.scope.key)

    def _take_surplus(self, now: float) -> list[Slot]:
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
