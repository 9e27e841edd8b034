"""Commands that move a whole scope between stores."""

import json
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from stilltrue.cli import options, output, stores
from stilltrue.cli.transfer import summarise

commands = typer.Typer()


@commands.command()
def export(
    scope: options.ScopeName,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    file: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="In place of stdout.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One list, not JSON Lines.")] = False,
) -> None:
    """Write out a whole scope as JSON Lines."""
    place = stores.locate(store, database_url, qdrant)
    with stores.open_memory(place) as memory:
        if not (records := memory.scope(scope).export()):
            stores.require_scope(memory, place, scope)
    lines = (f"{json.dumps(each)}\n" for each in ([records] if as_json else records))
    if file is None:
        sys.stdout.writelines(lines)
    else:
        _write_whole(file.expanduser(), lines)
        output.complain("note", f"wrote {len(records):,} records to {file}.")


@commands.command()
def load(
    file: Annotated[Path, typer.Argument(help="An export, or mem0's records as JSON.")],
    scope: options.ScopeName,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """Load an export or mem0's records. Running it again adds only what is new."""
    from stilltrue._upkeep.transfer.parsing import read_batch
    from stilltrue.importers.exports import read_records

    place = stores.locate(store, database_url, qdrant)
    records = read_records(file)
    read_batch(records)  # so that a bad file creates no store
    with stores.writable_scope(place, scope) as target:
        decisions = target.load(records).decisions
    outcomes = Counter[str](each.outcome for each in decisions)
    skipped = Counter(each.reason for each in decisions if each.outcome == "skipped")
    summarise(scope, outcomes, skipped, as_json=as_json)


def _write_whole(path: Path, lines: Iterable[str]) -> None:
    """Only its owner may read the file, and a failure leaves an older one as it was."""
    if (path.exists() and not path.is_file()) or not path.parent.is_dir():
        raise typer.BadParameter("--output must be a file in a folder that exists")
    path = path.resolve()
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.writelines(lines)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
