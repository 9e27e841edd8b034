"""Commands that change or destroy memories."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from stilltrue.cli import output
from stilltrue.cli.options import AsJson, MemoryId, ScopeName, Store
from stilltrue.records import Receipt, Trace

Text = Annotated[str, typer.Argument(help="The statement, as the user would put it.")]


def remember(text: Text, scope: ScopeName, store: Store, as_json: AsJson = False) -> None:
    """State something outright."""
    with store.writable_scope(scope) as target:
        _print_receipt(target.remember(text), as_json=as_json)


def correct(
    id: MemoryId, text: Text, scope: ScopeName, store: Store, as_json: AsJson = False
) -> None:
    """Replace a belief. The old one stays in its history."""
    with store.existing_scope(scope) as target:
        _print_receipt(target.correct(id, text), as_json=as_json)


def retract(id: MemoryId, scope: ScopeName, store: Store, as_json: AsJson = False) -> None:
    """Withdraw a belief from recall. 'restore' undoes it."""
    with store.existing_scope(scope) as target:
        _print_receipt(target.retract(id), as_json=as_json)


def restore(
    id: MemoryId,
    scope: ScopeName,
    store: Store,
    alongside: Annotated[
        bool, typer.Option("--alongside", help="Keep what replaced or disputes it: both hold.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Bring back a belief or a faded message, or settle a dispute in a belief's favour."""
    with store.existing_scope(scope) as target:
        _print_receipt(target.restore(id, alongside=alongside), as_json=as_json)


def forget(
    id: MemoryId,
    scope: ScopeName,
    store: Store,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would go, and destroy nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Destroy one memory and the echoes of it. This can't be undone."""
    with store.existing_scope(scope) as target:
        result = target.forget(id, dry_run=dry_run)
    lines = [f"Forgetting {id} would destroy:" if dry_run else f"Forgot {id}."]
    lines += map(_trace_line, result.removed)
    lines += ["These stay, and can be forgotten by their ids:"] if result.remaining else []
    lines += map(_trace_line, result.remaining)
    lines += [f"{change.action} {change.id}: {change.text}" for change in result.changes]
    data = {"forgotten": None if dry_run else id, **asdict(result)}
    output.print_result(data, *lines, as_json=as_json)


def _trace_line(trace: Trace) -> str:
    return f"  {trace.kind} {trace.id} ({trace.reason}): {' '.join(trace.text.split())}"


def erase(
    scope: ScopeName,
    store: Store,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Destroy a scope, with its checkpoints and chat histories. This can't be undone."""
    if not yes and not sys.stdin.isatty():
        raise typer.BadParameter("erasing can't be undone; confirm it with --yes")
    # A scope may have framework state and no memories, so it needn't be listed.
    with store.open() as memory:
        had_memories = scope in memory.scopes()
        if not yes:
            typer.confirm(f"Erase {scope!r} from {store} for good?", abort=True, err=True)
        memory.scope(scope).erase()
    if not had_memories:
        output.complain("warning", f"{scope!r} had no memories. Check the name.")
    result = {"erased": scope, "had_memories": had_memories}
    output.print_result(result, f"Nothing of {scope!r} is left.", as_json=as_json)


def _print_receipt(receipt: Receipt, *, as_json: bool) -> None:
    if as_json:
        output.print_json(receipt)
        return
    for change in receipt.changes:
        output.say(f"{change.action} {change.id}: {change.text}")
    if not receipt.changes:
        reasons = "; ".join(decision.reason for decision in receipt.decisions)
        output.say(f"No belief changed{f' ({reasons})' if reasons else ''}.")
