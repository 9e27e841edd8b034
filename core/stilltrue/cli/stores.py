"""Open the store and scope that a command names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from stilltrue.errors import NotFoundError, StoreError

if TYPE_CHECKING:
    from stilltrue import Memory, Policy, Scope

_SCOPES_SHOWN = 20


@dataclass(frozen=True, slots=True)
class Place:
    """`ledger` is a folder, or a database's URL, which may hold a password."""

    ledger: Path | str = field(repr=False)
    qdrant: str | None = None

    def __str__(self) -> str:
        return str(self.ledger) if isinstance(self.ledger, Path) else "the database"


def locate(store: Path | None, database_url: str | None, qdrant: str | None) -> Place:
    """Read the three options that say where a store is. An option beats the environment."""
    if store is not None and database_url is not None:
        raise typer.BadParameter("give --store or --database-url, not both")
    if store is not None and str(store).startswith(("postgres:", "postgresql:")):
        raise typer.BadParameter("--store is a folder; give a URL as --database-url")
    ledger = store.expanduser() if store else database_url
    if ledger is None:
        ledger = os.environ.get("STILLTRUE_DATABASE_URL")
    if not ledger:
        raise typer.BadParameter("say where the store is, with --store or --database-url")
    return Place(ledger, qdrant or os.environ.get("STILLTRUE_QDRANT_URL") or None)


def open_memory(place: Place, *, create: bool = False, policy: "Policy | None" = None) -> "Memory":
    """Without `create` the store must exist, so that a slip in a name makes no empty one."""
    from stilltrue import Memory
    from stilltrue._storage.ledger.database import Ledger, NoStoreError

    if not create:
        try:
            Ledger(place.ledger, create=False).close()
        except NoStoreError as error:
            option = "--store" if isinstance(place.ledger, Path) else "--database-url"
            raise StoreError(
                f"there is no store in {error.location}. "
                f"Check {option}, or create one with 'stilltrue import'."
            ) from error
    folder, url = (place.ledger, None) if isinstance(place.ledger, Path) else (None, place.ledger)
    return Memory(folder, policy=policy, database_url=url, qdrant=place.qdrant)


@contextmanager
def writable_scope(place: Place, name: str) -> Iterator["Scope"]:
    """Open a scope, creating the store if need be."""
    with open_memory(place, create=True) as memory:
        yield memory.scope(name)


@contextmanager
def existing_scope(place: Place, name: str) -> Iterator["Scope"]:
    """Open a scope that must exist, so that a slip in a name isn't taken for an empty memory."""
    with open_memory(place) as memory:
        require_scope(memory, place, name)
        yield memory.scope(name)
        memory._parts.uses.discard(name)  # looking at a memory doesn't strengthen it


def require_scope(memory: "Memory", place: Place, name: str) -> None:
    if name not in (known := memory.scopes()):
        raise NotFoundError(f"there is no scope {name!r} in {place}. {_describe(known)}")


def _describe(scopes: list[str]) -> str:
    if not scopes:
        return "The store is empty."
    names = ", ".join(map(repr, sorted(scopes)[:_SCOPES_SHOWN]))
    more = len(scopes) - _SCOPES_SHOWN
    return f"It has {names}" + (f" and {more:,} more." if more > 0 else ".")
