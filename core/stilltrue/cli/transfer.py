"""Commands that move messages into a store."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any

import typer

from stilltrue.cli import options, output, stores

commands = typer.Typer()

_BATCH_MESSAGES = 256
_BATCH_CHARS = 1_000_000
_OUTCOMES = ("kept", "edited", "unchanged", "skipped")


@commands.command("import")
def import_file(
    file: Annotated[
        Path, typer.Argument(help="JSON, JSON Lines, CSV, or a ChatGPT or Claude export.")
    ],
    scope: options.ScopeName,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    date_order: Annotated[
        str | None,
        typer.Option(metavar="ORDER", help="How to read 01/02/2025: dmy, mdy or ymd."),
    ] = None,
    timezone: Annotated[
        str,
        typer.Option(metavar="ZONE", help="For times that name no zone: Europe/Vienna or +01:00."),
    ] = "UTC",
    as_json: options.AsJson = False,
) -> None:
    """Import a chat history. Running it again adds only what is new."""
    from stilltrue.importers import read_messages

    place = stores.locate(store, database_url, qdrant)
    outcomes: Counter[str] = Counter()
    skipped: Counter[str] = Counter()
    with output.progress() as report:
        messages = read_messages(file, date_order=date_order, timezone=timezone, on_progress=report)
        with closing(messages):
            # The first message comes once the file has passed, so a bad file creates no store.
            opening = list(islice(messages, 1))
            with stores.writable_scope(place, scope) as target:
                for batch in _batches(chain(opening, messages)):
                    for decision in target.observe(batch).decisions:
                        outcomes[decision.outcome] += 1
                        if decision.outcome == "skipped":
                            skipped[decision.reason] += 1
    summarise(scope, outcomes, skipped, as_json=as_json)


def _batches(messages: Iterator[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    batch, size = [], 0
    for message in messages:
        batch.append(message)
        size += len(message["content"])
        if len(batch) == _BATCH_MESSAGES or size >= _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def summarise(scope: str, outcomes: Counter[str], skipped: Counter[str], *, as_json: bool) -> None:
    counts = dict.fromkeys(_OUTCOMES, 0) | outcomes
    total = outcomes.total()
    if as_json:
        output.print_json({"scope": scope, "messages": total, **counts, "skipped_because": skipped})
        return
    parts = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items() if count)
    output.say(f"Read {total:,} message{'' if total == 1 else 's'} into {scope!r}: {parts}.")
    for reason, count in skipped.most_common():
        output.say(f"  {count:,} skipped: {reason}")
