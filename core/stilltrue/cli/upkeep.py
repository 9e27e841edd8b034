"""Commands that look after a store."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Annotated

import typer

from stilltrue.cli import options, output, stores
from stilltrue.errors import ModelError
from stilltrue.records import Change

commands = typer.Typer()

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would happen.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="List each change.")]

_ACTIONS = ("reinforced", "promoted", "merged", "settled", "expired", "faded", "deleted")


@commands.command()
def consolidate(
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    dry_run: DryRun = False,
    retention_days: Annotated[
        int | None,
        typer.Option(min=1, max=365_000, metavar="N", help="Destroy messages older than this."),
    ] = None,
    verbose: Verbose = False,
    as_json: options.AsJson = False,
) -> None:
    """Run the nightly pass: merge, settle disputes, expire and fade."""
    from stilltrue import Policy

    policy = Policy(retention=timedelta(days=retention_days) if retention_days else None)
    with stores.open_memory(stores.locate(store, database_url, qdrant), policy=policy) as memory:
        report = memory.consolidate(dry_run=dry_run)
    if as_json:
        output.print_json(report)
        return
    if verbose:
        _print_changes(report.changes)
    counts = [f"{count:,} {name}" for name in _ACTIONS if (count := getattr(report, name))]
    scopes = _counted(report.scopes, "scope")
    opening = f"Dry run of {scopes}" if dry_run else f"Consolidated {scopes}"
    output.say(f"{opening}: {', '.join(counts) or 'nothing to do'}.")


@commands.command()
def reread(
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    scope: Annotated[str | None, typer.Option(metavar="NAME", help="Only this scope.")] = None,
    dry_run: DryRun = False,
    verbose: Verbose = False,
    switch: Annotated[
        bool, typer.Option("--switch", help="Replace another reader's claims.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Read old messages again with the present reader. Corrections and retractions stand."""
    from stilltrue._upkeep.health import foreign_reader

    place = stores.locate(store, database_url, qdrant)
    with stores.open_memory(place) as memory, output.progress() as report:
        if scope is not None:
            stores.require_scope(memory, place, scope)
        name = foreign_reader(memory._parts.ledger, memory._parts.interpreter.signature)
        if name and not (switch or dry_run):
            raise ModelError(
                f"the store uses the reader {name!r}. Call reread() in your application, "
                "or pass --switch to move to the default one."
            )
        found = memory.reread(scope, dry_run=dry_run, on_progress=report)
    if as_json:
        output.print_json(found)
    elif not found.messages:
        output.say("Nothing to do: the present reader has read every message.")
    else:
        if verbose or dry_run:
            _print_changes(found.changes)
        counts = Counter(each.action for changes in found.changes.values() for each in changes)
        outcome = ", ".join(f"{count:,} {action}" for action, count in counts.most_common())
        read = f"{_counted(found.messages, 'message')} in {_counted(found.scopes, 'scope')}"
        opening = "Dry run of" if dry_run else "Reread"
        output.say(f"{opening} {read}: {outcome or 'no belief changes'}.")


@commands.command()
def reindex(
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    switch: Annotated[
        bool, typer.Option("--switch", help="Replace another embedder's vectors.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Embed every message again with the default embedder."""
    from stilltrue._upkeep.health import foreign_embedder

    with stores.open_memory(stores.locate(store, database_url, qdrant)) as memory:
        if not switch and (name := foreign_embedder(memory._parts.ledger, memory._parts.embedder)):
            raise ModelError(
                f"the store uses the embedder {name!r}. Call reindex() in your application, "
                "or pass --switch to move to the default one."
            )
        count = memory.reindex()
        memory.flush()
    if as_json:
        output.print_json({"messages": count})
    else:
        output.say(f"Reindexed {_counted(count, 'message')}.")


@commands.command()
def stats(
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """Count what the store holds."""
    with stores.open_memory(stores.locate(store, database_url, qdrant)) as memory:
        found = memory.stats()
    if as_json:
        output.print_json(found)
    else:
        output.print_fields(found)


@commands.command()
def doctor(
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """Check the ledger, index, models, reader and queue. Exits with 1 if any is unwell."""
    from stilltrue._upkeep.health import examine

    with stores.open_memory(stores.locate(store, database_url, qdrant)) as memory:
        parts = memory._parts
        checks = examine(
            parts.ledger,
            parts.index,
            parts.embedder,
            parts.models,
            parts.count_tokens,
            parts.interpreter.signature,
        )
    is_well = all(check.ok for check in checks)
    if as_json:
        output.print_json({"ok": is_well, "checks": checks})
    for check in () if as_json else checks:
        output.say(f"{'ok' if check.ok else 'FAILED':<7}{check.name}: {check.detail}")
    if not is_well:
        raise typer.Exit(1)


def _print_changes(changes: Mapping[str, Sequence[Change]]) -> None:
    rows = [
        (scope, c.id, c.action, c.text, c.reason) for scope, own in changes.items() for c in own
    ]
    if rows:
        output.print_table(("scope", "id", "action", "text", "reason"), rows)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
