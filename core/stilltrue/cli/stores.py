"""Open the store and scope that a command names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from stilltrue.errors import NotFoundError, StoreError

if TYPE_CHECKING:
    from stilltrue import Scope

_SCOPES_SHOWN = 20


@contextmanager
def writable_scope(store: Path, name: str) -> Iterator["Scope"]:
    """Open a scope, creating the store if need be."""
    from stilltrue import Memory

    with Memory(store.expanduser()) as memory:
        yield memory.scope(name)


@contextmanager
def existing_scope(store: Path, name: str) -> Iterator["Scope"]:
    """Open a scope that must exist, so that a slip in a name isn't taken for an empty memory."""
    if not (store.expanduser() / "ledger.db").is_file():
        raise StoreError(
            f"there is no store in {store}. Check --store, or create one with 'stilltrue import'."
        )
    from stilltrue import Memory

    with Memory(store.expanduser()) as memory:
        known = list(memory.scopes())
        if name not in known:
            raise NotFoundError(f"there is no scope {name!r} in {store}. {_describe(known)}")
        yield memory.scope(name)


def _describe(scopes: list[str]) -> str:
    if not scopes:
        return "The store is empty."
    names = ", ".join(map(repr, sorted(scopes)[:_SCOPES_SHOWN]))
    more = len(scopes) - _SCOPES_SHOWN
    return f"It has {names}" + (f" and {more:,} more." if more > 0 else ".")
