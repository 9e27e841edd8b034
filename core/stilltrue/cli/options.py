"""The options that commands share, and the store that they name."""

import functools
import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stilltrue.errors import NotFoundError, StoreError

if TYPE_CHECKING:
    from stilltrue import Memory, Policy, Scope

_SCOPES_SHOWN = 20


def _check_scope(name: str) -> str:
    if not name:
        raise typer.BadParameter("give the name of a user, team or agent")
    return name


Folder = Annotated[Path | None, typer.Option("--store", metavar="DIR", help="The store's folder.")]
DatabaseUrl = Annotated[
    str | None,
    typer.Option(
        "--database-url",
        metavar="URL",
        help="A store in PostgreSQL, in place of --store. Default: $STILLTRUE_DATABASE_URL.",
    ),
]
QdrantUrl = Annotated[
    str | None,
    typer.Option(
        "--qdrant",
        metavar="URL",
        help="A Qdrant server for the index. Default: $STILLTRUE_QDRANT_URL.",
    ),
]
ScopeName = Annotated[
    str,
    typer.Option("--scope", metavar="NAME", callback=_check_scope, help="The user, team or agent."),
]
MemoryId = Annotated[str, typer.Argument(help="An id, as 'stilltrue list' shows it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


@dataclass(frozen=True, slots=True)
class Store:
    """Where a store is. `ledger` is a folder, or a database's URL, which may hold a password."""

    ledger: Path | str = field(repr=False)
    qdrant: str | None = None

    def __str__(self) -> str:
        return str(self.ledger) if isinstance(self.ledger, Path) else "the database"

    def open(self, *, create: bool = False, policy: "Policy | None" = None) -> "Memory":
        """Without `create` the store must exist, so that a slip in a name makes no empty one."""
        from stilltrue import Memory
        from stilltrue._storage.ledger.database import Ledger, NoStoreError

        folder, url = (self.ledger, None) if isinstance(self.ledger, Path) else (None, self.ledger)
        if not create:
            try:
                Ledger(self.ledger, create=False).close()
            except NoStoreError as error:
                raise StoreError(
                    f"there is no store in {error.location}. "
                    f"Check {'--store' if folder else '--database-url'}, "
                    "or create one with 'stilltrue import'."
                ) from error
        return Memory(folder, policy=policy, database_url=url, qdrant=self.qdrant)

    @contextmanager
    def writable_scope(self, name: str) -> Iterator["Scope"]:
        """Open a scope, creating the store if need be."""
        with self.open(create=True) as memory:
            yield memory.scope(name)

    @contextmanager
    def existing_scope(self, name: str) -> Iterator["Scope"]:
        """Open a scope that must exist, so that a slip in a name isn't taken for an empty one."""
        with self.open() as memory:
            self.require_scope(memory, name)
            yield memory.scope(name)
            memory._parts.uses.discard(name)  # looking at a memory doesn't strengthen it

    def require_scope(self, memory: "Memory", name: str) -> None:
        if name not in (known := memory.scopes()):
            raise NotFoundError(f"there is no scope {name!r} in {self}. {_describe(known)}")


def locate(
    store: Folder = None, database_url: DatabaseUrl = None, qdrant: QdrantUrl = None
) -> Store:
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
    return Store(ledger, qdrant or os.environ.get("STILLTRUE_QDRANT_URL") or None)


def with_store_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the options of `locate` in place of a command's `store: Store`, if it has one."""
    own, options = inspect.signature(command).parameters, inspect.signature(locate).parameters
    if "store" not in own or own["store"].annotation is not Store:
        return command

    @functools.wraps(command)
    def run(**given: Any) -> None:
        store = locate(**{name: given.pop(name) for name in options})
        command(store=store, **given)

    shown: list[inspect.Parameter] = []
    for name, parameter in own.items():
        shown += options.values() if name == "store" else [parameter]
    # Only keyword parameters may come in any order, with a default or without.
    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in shown])
    run.__signature__ = signature  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in shown}
    return run


def _describe(scopes: list[str]) -> str:
    if not scopes:
        return "The store is empty."
    names = ", ".join(map(repr, sorted(scopes)[:_SCOPES_SHOWN]))
    more = len(scopes) - _SCOPES_SHOWN
    return f"It has {names}" + (f" and {more:,} more." if more > 0 else ".")
