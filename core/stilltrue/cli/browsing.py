"""Commands that show what a scope believes, and why."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from typing import Annotated

import typer

from stilltrue.cli import options, output, stores
from stilltrue.records import Belief, Episode, Status

commands = typer.Typer()


@commands.command("list")
def list_memories(
    scope: Annotated[
        str | None, typer.Option(metavar="NAME", help="Without it, the scopes are listed.")
    ] = None,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    status: Annotated[Status | None, typer.Option(help="Only those with this status.")] = None,
    episodes: Annotated[bool, typer.Option("--episodes", help="Messages, not beliefs.")] = False,
    limit: Annotated[int | None, typer.Option(min=0, metavar="N", help="At most N.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """List a scope's beliefs or messages, oldest first."""
    place = stores.locate(store, database_url, qdrant)
    if scope is None:
        if status or episodes:
            raise typer.BadParameter("say whose memories to list, with --scope")
        with stores.open_memory(place) as memory:
            names = memory.scopes()[:limit]
        output.print_rows(names, ("scope",), lambda name: (name,), as_json=as_json)
        return
    with stores.existing_scope(place, scope) as source:
        every: Iterable[Belief | Episode] = source.episodes() if episodes else source.beliefs()
        found = list(islice((each for each in every if status in (None, each.status)), limit))
    output.print_rows(found, ("id", "date", "status", "text"), _row, as_json=as_json)


@commands.command()
def show(
    id: options.MemoryId,
    scope: options.ScopeName,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """Show a belief with the words that it came from, or a message."""
    with stores.existing_scope(stores.locate(store, database_url, qdrant), scope) as source:
        history = source.history(id)
        found: Belief | Episode | None = next(
            (each.belief for each in history if each.belief.id == history.id), None
        ) or next((each for each in source.episodes() if each.id == id), None)
    if found is None:
        raise typer.BadParameter(f"{id!r} is a constant; 'stilltrue recall' shows those")
    if as_json:
        output.print_json(found)
    else:
        output.print_fields(found)


@commands.command()
def history(
    id: options.MemoryId,
    scope: options.ScopeName,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """Show a belief's versions, and why each has its status."""
    with stores.existing_scope(stores.locate(store, database_url, qdrant), scope) as source:
        found = source.history(id)
    if as_json:
        output.print_json(found)
    else:
        rows = ((*_row(each.belief), each.reason) for each in found)
        output.print_table(("id", "date", "status", "text", "reason"), rows)


@commands.command()
def timeline(
    query: Annotated[str, typer.Argument(help='A matter, such as "the billing complaint".')],
    scope: options.ScopeName,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """Show a matter's events in order."""
    with stores.existing_scope(stores.locate(store, database_url, qdrant), scope) as source:
        items = source.timeline(query)
    output.print_rows(
        items, ("id", "date", "event"), lambda it: (it.id, _day(it.at), it.text), as_json=as_json
    )


@commands.command()
def related(
    entity: Annotated[str, typer.Argument(help="A person, project or organisation.")],
    scope: options.ScopeName,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    hops: Annotated[int, typer.Option(min=1, metavar="N", help="The longest path.")] = 2,
    as_json: options.AsJson = False,
) -> None:
    """Show the paths of current beliefs that lead from an entity."""
    with stores.existing_scope(stores.locate(store, database_url, qdrant), scope) as source:
        paths = source.related(entity, hops=hops)
    output.print_rows(
        paths,
        ("path", "beliefs"),
        lambda path: (" > ".join(path.entities), "\n".join(each.text for each in path.beliefs)),
        as_json=as_json,
    )


def _row(memory: Belief | Episode) -> tuple[str, ...]:
    status = f"{memory.status}, faded" if memory.faded else memory.status
    if isinstance(memory, Belief):
        return memory.id, _day(memory.valid_from), status, memory.text
    return memory.id, _day(memory.at), status, f"{memory.name or memory.role}: {memory.text}"


def _day(moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else ""
