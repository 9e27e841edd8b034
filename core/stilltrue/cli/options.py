"""Options that several commands share."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer


def _parse_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError as error:
        raise typer.BadParameter("write it as 2025-03-31 or 2025-03-31T18:30+02:00") from error
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _check_scope(name: str) -> str:
    if not name:
        raise typer.BadParameter("give the name of a user, team or agent")
    return name


Store = Annotated[Path | None, typer.Option("--store", metavar="DIR", help="The store's folder.")]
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
AsOf = Annotated[
    datetime | None,
    typer.Option(
        "--as-of",
        metavar="TIME",
        parser=_parse_time,
        help="Answer as of this ISO 8601 time (UTC unless it has an offset).",
    ),
]
