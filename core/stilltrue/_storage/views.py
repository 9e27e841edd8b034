"""Keeps the views of the scopes in use, in step with the change log."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

from stilltrue._storage.ledger import scopes
from stilltrue._storage.ledger.database import Connection, Ledger
from stilltrue._storage.ledger.statements import ALL
from stilltrue._storage.partial_view import Connect, PartialView, ReadEncodings
from stilltrue._storage.records import StoredScope
from stilltrue._storage.view import View
from stilltrue.errors import NotFoundError, StoreError

_MOST_EPISODES = 250_000
_MOST_UNSEARCHED_SCOPES = 8  # an import passes through scopes that it never reads
_IDLE_SECONDS = 1_800
_SWEEP_SECONDS = 10
# A view that is further behind starts afresh, rather than fetch what may never be asked for.
_MOST_CHANGES = 2_000
# After so many uses, a view that has fetched a fifth of a modest scope fetches the rest.
_USES_BEFORE_WHOLE = 16
_MOST_FETCHED_UNASKED = 10_000
_WRITERS_WAIT_SECONDS = 0.1


@dataclass
class _Slot:
    """Hold `lock` for as long as the view is in use."""

    lock: threading.RLock = field(default_factory=threading.RLock)
    view: PartialView | None = None
    searched: bool = False
    used: float = 0.0
    uses: int = 0


class _InUseError(Exception):
    """A writer gave up waiting for the view."""


class Views:
    """A search waits at most `patience` seconds for a view that another thread holds, or -1."""

    def __init__(
        self,
        ledger: Ledger,
        encodings: ReadEncodings,
        on_unload: Callable[[int], None],
        patience: float,
    ) -> None:
        self._ledger = ledger
        self._encodings = encodings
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

        A caller that has just read it may take it `again`, which may spare asking the ledger.
        """
        slot = self._slot(name)
        if not slot.lock.acquire(timeout=self._patience if searching else -1):
            raise StoreError(
                f"The store at {self._ledger.location} is not answering. Check its server."
            )
        with ExitStack() as in_use:
            in_use.callback(slot.lock.release)
            slot.searched |= searching
            view: View | None = slot.view
            if not (again and slot.view and slot.view.is_whole):
                snapshot = in_use.enter_context(ExitStack())
                snapshot.enter_context(self._ledger.snapshot(partial(self._renew, slot, name)))
                view = self._current(slot, name)
                if slot.view is None or self._made_whole(slot, slot.view):
                    snapshot.close()
            yield view or View(StoredScope(0, name, 0, b""))

    @contextmanager
    def writing(self, name: str, *, create: bool) -> Iterator[tuple[Connection, View]]:
        """The locked scope. Its view changes before the commit, so it stays locked until after."""
        slot = self._slot(name)
        with ExitStack() as until_committed:
            try:
                transaction, connection, scope = self._locked(slot, name, create=create)
            except _InUseError:
                # The view's holder may be waiting for the very connection that this one had.
                with slot.lock:
                    transaction, connection, scope = self._locked(slot, name, create=create)
            until_committed.callback(slot.lock.release)
            with transaction:
                view = self._caught_up(slot, connection, replace(scope, version=scope.version - 1))
                view.connect = _through(connection)
                until_committed.callback(setattr, view, "connect", self._ledger.read)
                slot.view, view.scope = None, scope  # dropped unless the write succeeds
                yield connection, view
            slot.view = view

    def copy(self, name: str) -> View:
        """A whole view of the caller's own, which it may change."""
        with self._ledger.snapshot():
            if view := self._current(_Slot(), name):
                view.fetch_all()
        return view or View(StoredScope(0, name, 0, b""))

    def _locked(
        self, slot: _Slot, name: str, *, create: bool
    ) -> tuple[ExitStack, Connection, StoredScope]:
        """Takes the ledger's lock and then the view's, so that no reader waits for the former."""
        with ExitStack() as transaction:
            connection = transaction.enter_context(self._ledger.write())
            if (scope := scopes.lock(connection, name, create=create)) is None:
                raise NotFoundError(f"Nothing is stored in the scope {name!r}.")
            if not slot.lock.acquire(timeout=_WRITERS_WAIT_SECONDS):
                raise _InUseError
            return transaction.pop_all(), connection, scope

    def _current(self, slot: _Slot, name: str) -> PartialView | None:
        with self._ledger.read() as connection:
            if scope := scopes.find(connection, name):
                return self._caught_up(slot, connection, scope)
        view, slot.view = slot.view, None
        if view is not None:
            self._on_unload(view.scope.key)
        return None

    def _renew(self, slot: _Slot, name: str) -> None:
        """Brings a view that is in use up to a later snapshot."""
        with self._ledger.read() as connection:
            view, scope = slot.view, scopes.find(connection, name)
            if view and scope and view.scope.secret == scope.secret:
                self._caught_up(slot, connection, scope, in_use=True)

    def _made_whole(self, slot: _Slot, view: PartialView) -> bool:
        slot.uses += 1
        is_busy = slot.uses > _USES_BEFORE_WHOLE
        if view.absent <= (min(4 * view.loaded, _MOST_FETCHED_UNASKED) if is_busy else 0):
            view.fetch_all()
        return view.is_whole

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

    def _caught_up(
        self, slot: _Slot, connection: Connection, scope: StoredScope, *, in_use: bool = False
    ) -> PartialView:
        """The slot's view, brought up to `scope.version`."""
        view, slot.view = slot.view, None  # a failure half-way leaves no half-applied view
        if view and view.is_sound and view.scope == scope:
            slot.view = view
            return view
        # The scope was erased and made again, or the database has gone back to a backup.
        if view and (view.scope.secret != scope.secret or view.scope.version > scope.version):
            self._on_unload(view.scope.key)
            view = None
        if view and view.is_sound:
            most = ALL if in_use else _MOST_CHANGES
            changed = scopes.changed_since(connection, scope, view.scope.version, most + 1)
            if len(changed) <= most:
                view.connect = _through(connection)
                view.catch_up(connection, scope, changed)
        if view is None or view.scope != scope or not view.is_sound:
            view = PartialView(scope, _through(connection), self._encodings)
            if not view.absent:
                view.fetch_all()
        slot.view, view.connect = view, self._ledger.read
        return view

    def _take_surplus(self, now: float) -> list[_Slot]:
        self._swept = now
        episodes = unsearched = 0
        surplus = []
        for name, slot in list(reversed(self._slots.items()))[1:]:
            view = slot.view
            episodes += view.loaded if view else 0
            unsearched += not slot.searched
            if (
                episodes > _MOST_EPISODES
                or now - slot.used > _IDLE_SECONDS
                or (not slot.searched and unsearched >= _MOST_UNSEARCHED_SCOPES)
            ):
                surplus.append(self._slots.pop(name))
        return surplus


def _through(connection: Connection) -> Connect:
    return lambda: nullcontext(connection)
