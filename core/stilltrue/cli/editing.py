"""Commands that change or destroy memories."""

import sys
from typing import Annotated

import typer

from stilltrue.cli import options, output, stores
from stilltrue.records import Receipt

commands = typer.Typer()

Text = Annotated[str, typer.Argument(help="The statement, as the user would put it.")]


@commands.command()
def remember(
    text: Text,
    scope: options.ScopeName,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """State something outright."""
    with stores.writable_scope(stores.locate(store, database_url, qdrant), scope) as target:
        _show(target.remember(text), as_json=as_json)


@commands.command()
def correct(
    id: options.MemoryId,
    text: Text,
    scope: options.ScopeName,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """Replace a belief. The old one stays in its history."""
    with stores.existing_scope(stores.locate(store, database_url, qdrant), scope) as target:
        _show(target.correct(id, text), as_json=as_json)


@commands.command()
def retract(
    id: options.MemoryId,
    scope: options.ScopeName,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """Withdraw a belief from recall. 'restore' undoes it."""
    with stores.existing_scope(stores.locate(store, database_url, qdrant), scope) as target:
        _show(target.retract(id), as_json=as_json)


@commands.command()
def restore(
    id: options.MemoryId,
    scope: options.ScopeName,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    alongside: Annotated[
        bool, typer.Option("--alongside", help="Keep what replaced or disputes it: both hold.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Bring back a belief or a faded message, or settle a dispute in a belief's favour."""
    with stores.existing_scope(stores.locate(store, database_url, qdrant), scope) as target:
        _show(target.restore(id, alongside=alongside), as_json=as_json)


@commands.command()
def forget(
    id: options.MemoryId,
    scope: options.ScopeName,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """Destroy one memory and its words. This can't be undone."""
    with stores.existing_scope(stores.locate(store, database_url, qdrant), scope) as target:
        target.forget(id)
    if as_json:
        output.print_json({"forgotten": id})
    else:
        output.say(f"Forgot {id}.")


@commands.command()
def erase(
    scope: options.ScopeName,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Destroy a scope, with its checkpoints and chat histories. This can't be undone."""
    place = stores.locate(store, database_url, qdrant)
    if not yes and not sys.stdin.isatty():
        raise typer.BadParameter("erasing can't be undone; confirm it with --yes")
    # A scope may have framework state and no memories, so it needn't be listed.
    with stores.open_memory(place) as memory:
        had_memories = scope in memory.scopes()
        if not yes:
            typer.confirm(f"Erase {scope!r} from {place} for good?", abort=True, err=True)
        memory.scope(scope).erase()
    if not had_memories:
        output.complain("warning", f"{scope!r} had no memories. Check the name.")
    if as_json:
        output.print_json({"erased": scope, "had_memories": had_memories})
    else:
        output.say(f"Nothing of {scope!r} is left.")


def _show(receipt: Receipt, *, as_json: bool) -> None:
    if as_json:
        output.print_json(receipt)
        return
    for change in receipt.changes:
        output.say(f"{change.action} {change.id}: {change.text}")
    if not receipt.changes:
        reasons = "; ".join(decision.reason for decision in receipt.decisions)
        output.say(f"No belief changed{f' ({reasons})' if reasons else ''}.")
