"""Commands that work on a whole store: its upkeep, its health and the inspector."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta
from importlib.util import find_spec
from typing import Annotated

import typer

from stilltrue.cli import output
from stilltrue.cli.options import AsJson, Store
from stilltrue.cli.output import counted
from stilltrue.errors import ModelError, StilltrueError
from stilltrue.records import Change

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would happen.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="List each change.")]

_ACTIONS = ("reinforced", "promoted", "merged", "settled", "expired", "faded", "deleted")
_UI_EXTRA = ("jinja2", "python_multipart", "starlette", "uvicorn")


def consolidate(
    store: Store,
    dry_run: DryRun = False,
    retention_days: Annotated[
        int | None,
        typer.Option(min=1, max=365_000, metavar="N", help="Destroy messages older than this."),
    ] = None,
    verbose: Verbose = False,
    as_json: AsJson = False,
) -> None:
    """Run the nightly pass: merge, settle disputes, expire and fade."""
    from stilltrue import Policy

    policy = Policy(retention=timedelta(days=retention_days) if retention_days else None)
    with store.open(policy=policy) as memory:
        report = memory.consolidate(dry_run=dry_run)
    if as_json:
        output.print_json(report)
        return
    if verbose:
        _print_changes(report.changes)
    counts = [f"{count:,} {name}" for name in _ACTIONS if (count := getattr(report, name))]
    scopes = counted(report.scopes, "scope")
    opening = f"Dry run of {scopes}" if dry_run else f"Consolidated {scopes}"
    output.say(f"{opening}: {', '.join(counts) or 'nothing to do'}.")


def reread(
    store: Store,
    scope: Annotated[str | None, typer.Option(metavar="NAME", help="Only this scope.")] = None,
    dry_run: DryRun = False,
    verbose: Verbose = False,
    switch: Annotated[
        bool, typer.Option("--switch", help="Replace another reader's claims.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Read old messages again with the present reader. Corrections and retractions stand."""
    from stilltrue._upkeep.health import foreign_reader

    with store.open() as memory, output.progress() as report:
        if scope is not None:
            store.require_scope(memory, scope)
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
        read = f"{counted(found.messages, 'message')} in {counted(found.scopes, 'scope')}"
        opening = "Dry run of" if dry_run else "Reread"
        output.say(f"{opening} {read}: {outcome or 'no belief changes'}.")
        if name and not switch:
            output.say(f"That is what --switch would do: the store uses the reader {name!r}.")


def reindex(
    store: Store,
    switch: Annotated[
        bool, typer.Option("--switch", help="Replace another embedder's vectors.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Embed every message again with the default embedder."""
    from stilltrue._upkeep.health import foreign_embedder

    with store.open() as memory:
        if not switch and (name := foreign_embedder(memory._parts.ledger, memory._parts.embedder)):
            raise ModelError(
                f"the store uses the embedder {name!r}. Call reindex() in your application, "
                "or pass --switch to move to the default one."
            )
        count = memory.reindex()
        memory.flush()
    reindexed = f"Reindexed {counted(count, 'message')}."
    output.print_result({"messages": count}, reindexed, as_json=as_json)


def stats(store: Store, as_json: AsJson = False) -> None:
    """Count what the store holds."""
    with store.open() as memory:
        output.print_record(memory.stats(), as_json=as_json)


def doctor(store: Store, as_json: AsJson = False) -> None:
    """Check the ledger, index, models, reader and queue. Exits with 1 if any is unwell."""
    from stilltrue._upkeep.health import examine

    with store.open() as memory:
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
    lines = (f"{'ok' if each.ok else 'FAILED':<7}{each.name}: {each.detail}" for each in checks)
    output.print_result({"ok": is_well, "checks": checks}, *lines, as_json=as_json)
    if not is_well:
        raise typer.Exit(1)


def fetch() -> None:
    """Download the models and the tokenizer's vocabulary ahead, for an image or an offline host."""
    from stilltrue._models import deberta, minilm
    from stilltrue._models.hub import cache_folder
    from stilltrue._models.tokenizer import has_vocabulary

    for model in (minilm.MODEL, deberta.MODEL):
        model.fetched(patient=True)
    output.say(f"The models are in {cache_folder()}.")
    if not has_vocabulary():
        raise ModelError("the tokenizer's vocabulary can't be downloaded.")
    folder = os.environ.get("TIKTOKEN_CACHE_DIR")
    where = folder or "tiktoken's temporary cache. Set TIKTOKEN_CACHE_DIR to keep it elsewhere"
    output.say(f"The tokenizer's vocabulary is in {where}.")


def ui(
    store: Store,
    port: Annotated[
        int,
        typer.Option(min=0, max=65535, show_default=False, help="Default: any free port."),
    ] = 0,
) -> None:
    """Inspect and edit a store in the browser, on this machine only."""
    if missing := [name for name in _UI_EXTRA if find_spec(name) is None]:
        raise StilltrueError(
            f"the inspector needs the 'ui' extra ({', '.join(missing)} not found). "
            "In the checkout, run: pip install '.[ui]'"
        )
    from stilltrue.ui.server import Inspector

    with store.open() as memory:
        inspector = Inspector(memory, port=port)
        output.say(inspector.url)
        output.complain("note", f"whoever has this link can read and edit {store}. Ctrl+C stops.")
        try:
            inspector.run()
        except KeyboardInterrupt:
            output.complain("note", "the inspector has stopped.")


def _print_changes(changes: Mapping[str, Sequence[Change]]) -> None:
    rows = [
        (scope, c.id, c.action, c.text, c.reason) for scope, own in changes.items() for c in own
    ]
    if rows:
        output.print_table(("scope", "id", "action", "text", "reason"), rows)
