"""The command that moves an embedded store to PostgreSQL."""

from pathlib import Path
from typing import Annotated

import typer

from stilltrue.cli import options, output, stores

commands = typer.Typer()


@commands.command()
def migrate(
    store: Annotated[Path, typer.Option("--store", metavar="DIR", help="The folder to copy.")],
    database_url: Annotated[
        str,
        typer.Option(metavar="URL", envvar="STILLTRUE_DATABASE_URL", help="An empty database."),
    ],
    qdrant: options.QdrantUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """Copy an embedded store to PostgreSQL. The folder is left as it is."""
    from stilltrue._storage.ledger.copying import copy_store

    target = stores.locate(None, database_url, qdrant)
    with output.progress() as report:
        rows = copy_store(store.expanduser(), database_url, report)
    if as_json:
        output.print_json({"rows": rows})
    else:
        output.say(f"Copied {sum(rows.values()):,} rows from {len(rows)} tables.")
    if target.qdrant:
        with stores.open_memory(target) as memory:
            memory.flush()
