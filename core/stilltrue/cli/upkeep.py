"""Commands that look after a store."""

from datetime import timedelta
from typing import Annotated

import typer

from stilltrue.cli import options, output, stores
from stilltrue.errors import ModelError

commands = typer.Typer()

_ACTIONS = ("reinforced", "promoted", "merged", "settled", "expired", "faded", "deleted")


@commands.command()
def consolidate(
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would happen.")] = False,
    retention_days: Annotated[
        int | None,
        typer.Option(min=1, max=365_000, metavar="N", help="Destroy messages older than this."),
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="List each change.")] = False,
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
    if verbose and report.changes:
        rows = (
            (scope, each.id, each.action, each.text, each.reason)
            for scope, changes in report.changes.items()
            for each in changes
        )
        output.print_table(("scope", "id", "action", "text", "reason"), rows)
    counts = [f"{count:,} {name}" for name in _ACTIONS if (count := getattr(report, name))]
    scopes = f"{report.scopes:,} scope{'' if report.scopes == 1 else 's'}"
    opening = f"Dry run of {scopes}" if dry_run else f"Consolidated {scopes}"
    output.say(f"{opening}: {', '.join(counts) or 'nothing to do'}.")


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
        if not switch and (name := foreign_embedder(memory._store)):
            raise ModelError(
                f"the store uses the embedder {name!r}. Call reindex() in your application, "
                "or pass --switch to move to the default one."
            )
        count = memory.reindex()
        memory.flush()
    if as_json:
        output.print_json({"messages": count})
    else:
        output.say(f"Reindexed {count:,} message{'' if count == 1 else 's'}.")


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
    """Check the ledger, the index, the models and the queue. Exits with 1 if any is unwell."""
    from stilltrue._upkeep.health import examine

    with stores.open_memory(stores.locate(store, database_url, qdrant)) as memory:
        checks = examine(memory._store)
    is_well = all(check.ok for check in checks)
    if as_json:
        output.print_json({"ok": is_well, "checks": checks})
    for check in () if as_json else checks:
        output.say(f"{'ok' if check.ok else 'FAILED':<7}{check.name}: {check.detail}")
    if not is_well:
        raise typer.Exit(1)
