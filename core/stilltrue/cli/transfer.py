"""Commands that move chat histories, scopes and whole stores in and out."""

import json
import os
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stilltrue.cli import output
from stilltrue.cli.options import AsJson, DatabaseUrl, Folder, QdrantUrl, ScopeName, Store, locate
from stilltrue.cli.output import counted
from stilltrue.errors import InputError
from stilltrue.records import Decision

if TYPE_CHECKING:
    from stilltrue import Scope

_BATCH_MESSAGES = 256
_BATCH_CHARS = 1_000_000
_OUTCOMES = ("kept", "edited", "unchanged", "skipped")


def import_file(
    file: Annotated[
        Path,
        typer.Argument(
            help="JSON, JSON Lines, CSV, a ChatGPT or Claude export, or Claude Code's transcripts."
        ),
    ],
    scope: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The user, team or agent. Without it, transcripts go to their projects, "
            "by default in the hook's store.",
        ),
    ] = None,
    folder: Folder = None,
    database_url: DatabaseUrl = None,
    qdrant: QdrantUrl = None,
    date_order: Annotated[
        str | None,
        typer.Option(metavar="ORDER", help="How to read 01/02/2025: dmy, mdy or ymd."),
    ] = None,
    timezone: Annotated[
        str,
        typer.Option(metavar="ZONE", help="For times that name no zone: Europe/Vienna or +01:00."),
    ] = "UTC",
    as_json: AsJson = False,
) -> None:
    """Import a chat history. Running it again adds only what is new."""
    from stilltrue.importers import read_messages

    file = file.expanduser()
    if scope is None:
        _import_projects(file, folder, database_url, qdrant, as_json=as_json)
        return
    if not scope:
        raise typer.BadParameter("give the name of a user, team or agent", param_hint="'--scope'")
    store = locate(folder, database_url, qdrant)
    with output.progress() as report:
        messages = read_messages(file, date_order=date_order, timezone=timezone, on_progress=report)
        with closing(messages):
            # The first message comes once the file has passed, so a bad file creates no store.
            opening = list(islice(messages, 1))
            with store.writable_scope(scope) as target:
                tally = _observe(target, chain(opening, messages))
    _summarise(scope, *tally, as_json=as_json)


def _import_projects(
    path: Path, folder: Path | None, database_url: str | None, qdrant: str | None, *, as_json: bool
) -> None:
    """Each of Claude Code's transcripts goes where the hook would have put it."""
    from stilltrue.hooks.project import own_store, project_scope
    from stilltrue.importers import transcripts

    projects = defaultdict(list)
    for transcript in transcripts.find(path):
        if transcript.folder:
            projects[project_scope(transcript.folder)].append(transcript)
        elif transcripts.read([transcript], lambda *_: None):
            raise InputError(f"{transcript.path} doesn't name its project's folder. Give --scope.")
    if not projects:
        raise typer.BadParameter(
            f"give --scope. Only Claude Code's transcripts need none, and {path} "
            + ("holds none." if path.exists() else "does not exist.")
        )
    is_named = folder or database_url or os.environ.get("STILLTRUE_DATABASE_URL")
    store = locate(folder if is_named else Path(own_store()), database_url, qdrant)
    tallies = {}
    with store.open(create=True) as memory:
        for scope, found in projects.items():
            with output.progress() as report:
                messages = transcripts.read(found, partial(report, "checking"))
                in_turn = transcripts.in_turn(messages, partial(report, "reading"))
                tallies[scope] = _observe(memory.scope(scope), in_turn)
            if not as_json:
                _summarise(scope, *tallies[scope], as_json=False)
    if as_json:
        output.print_json([_summary(scope, *tally) for scope, tally in tallies.items()])


def _observe(
    scope: "Scope", messages: Iterator[dict[str, Any]]
) -> tuple[Counter[str], Counter[str]]:
    return _tally(d for batch in _batches(messages) for d in scope.observe(batch).decisions)


def export(
    scope: ScopeName,
    store: Store,
    file: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="In place of stdout.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One list, not JSON Lines.")] = False,
) -> None:
    """Write out a whole scope as JSON Lines."""
    with store.open() as memory:
        if not (records := memory.scope(scope).export()):
            store.require_scope(memory, scope)
    lines = (f"{json.dumps(each)}\n" for each in ([records] if as_json else records))
    if file is None:
        sys.stdout.writelines(lines)
    else:
        _write_whole(file.expanduser(), lines)
        output.complain("note", f"wrote {len(records):,} records to {file}.")


def load(
    file: Annotated[Path, typer.Argument(help="An export, or mem0's records as JSON.")],
    scope: ScopeName,
    store: Store,
    user_id: Annotated[
        str | None, typer.Option(metavar="ID", help="Load only this user's records from mem0.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Load an export or mem0's records. Running it again adds only what is new."""
    from stilltrue._upkeep.transfer.parsing import mem0_user, mem0_users, named, read_batch
    from stilltrue.importers.exports import read_records

    records = read_records(file)
    if user_id is not None:
        if user_id not in (users := mem0_users(records)):
            raise InputError(f"{file} has no records of {user_id!r}. Its users: {named(users)}.")
        if nobodys := sum(mem0_user(record) is None for record in records):
            output.complain("note", f"left out {counted(nobodys, 'record')} with no user_id.")
        records = [record for record in records if mem0_user(record) == user_id]
    read_batch(records)  # so that a bad file creates no store
    with store.writable_scope(scope) as target:
        decisions = target.load(records).decisions
    _summarise(scope, *_tally(decisions), as_json=as_json)


def migrate(
    store: Annotated[Path, typer.Option("--store", metavar="DIR", help="The folder to copy.")],
    database_url: Annotated[
        str,
        typer.Option(metavar="URL", envvar="STILLTRUE_DATABASE_URL", help="An empty database."),
    ],
    qdrant: QdrantUrl = None,
    as_json: AsJson = False,
) -> None:
    """Copy an embedded store to PostgreSQL. The folder is left as it is."""
    from stilltrue._storage.ledger.copying import copy_store

    target = locate(None, database_url, qdrant)
    with output.progress() as report:
        rows = copy_store(store.expanduser(), database_url, report)
    copied = f"Copied {sum(rows.values()):,} rows from {len(rows)} tables."
    output.print_result({"rows": rows}, copied, as_json=as_json)
    if target.qdrant:
        with target.open() as memory:
            memory.flush()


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


def _tally(decisions: Iterable[Decision]) -> tuple[Counter[str], Counter[str]]:
    """How many messages had each outcome, and how many were skipped for each reason."""
    outcomes: Counter[str] = Counter()
    skipped: Counter[str] = Counter()
    for decision in decisions:
        outcomes[decision.outcome] += 1
        if decision.outcome == "skipped":
            skipped[decision.reason] += 1
    return outcomes, skipped


def _summary(scope: str, outcomes: Counter[str], skipped: Counter[str]) -> dict[str, object]:
    counts = dict.fromkeys(_OUTCOMES, 0) | outcomes
    return {"scope": scope, "messages": outcomes.total(), **counts, "skipped_because": skipped}


def _summarise(scope: str, outcomes: Counter[str], skipped: Counter[str], *, as_json: bool) -> None:
    if as_json:
        output.print_json(_summary(scope, outcomes, skipped))
        return
    parts = ", ".join(f"{outcomes[each]:,} {each}" for each in _OUTCOMES if outcomes[each])
    output.say(f"Read {counted(outcomes.total(), 'message')} into {scope!r}: {parts or 'none'}.")
    for reason, count in skipped.most_common():
        output.say(f"  {count:,} skipped: {reason}")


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
