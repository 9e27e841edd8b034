"""Commands that show what a scope recalls and believes, and why."""

import json
import re
from collections.abc import Iterable
from datetime import datetime
from itertools import islice, repeat
from typing import Annotated

import typer

from stilltrue.cli import output
from stilltrue.cli.options import AsJson, MemoryId, ScopeName, Store
from stilltrue.records import Belief, Connection, Context, Episode, Item, Status


def _parse_time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError as error:
        raise typer.BadParameter("write it as 2025-03-31 or 2025-03-31T18:30+02:00") from error


AsOf = Annotated[
    datetime | None,
    typer.Option(
        "--as-of",
        metavar="TIME",
        parser=_parse_time,
        help="Answer as of this ISO 8601 time (UTC unless it has an offset).",
    ),
]


Budget = Annotated[int, typer.Option(min=0, metavar="N", help="The most tokens to use.")]
Filters = Annotated[
    list[str] | None,
    typer.Option("--where", metavar="KEY=VALUE", help="Keep to this metadata. May be repeated."),
]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Only what was said from then on.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Only what was said up to then.")]


def _where(filters: list[str] | None) -> dict[str, list[object]]:
    """`7` and `true` match the text as well as the number or the truth value."""
    where: dict[str, list[object]] = {}
    for key, sign, value in (each.partition("=") for each in filters or ()):
        if not (key and sign):
            raise typer.BadParameter("write it as KEY=VALUE", param_hint="--where")
        where.setdefault(key, []).append(value)
        if re.fullmatch(r"true|false|-?(?:0|[1-9]\d{0,17})(?:\.\d+)?", value):
            where[key].append(json.loads(value))
    return where


def recall(
    query: Annotated[str, typer.Argument(help="A question, or the words to look for.")],
    scope: ScopeName,
    store: Store,
    budget: Budget = 1000,
    as_of: AsOf = None,
    since: Since = None,
    until: Until = None,
    where: Filters = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show how each item scored.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print what a model would be given for a query."""
    with store.existing_scope(scope) as source:
        context = source.recall(
            query, budget=budget, as_of=as_of, since=since, until=until, where=_where(where)
        )
    _report(context, budget, explain=explain, as_json=as_json)


def brief(scope: ScopeName, store: Store, budget: Budget = 500, as_json: AsJson = False) -> None:
    """Print who this is, what always applies, what is open, and where things were left."""
    with store.existing_scope(scope) as source:
        context = source.brief(budget=budget)
    _report(context, budget, explain=False, as_json=as_json)


def _report(context: Context, budget: int, *, explain: bool, as_json: bool) -> None:
    if as_json:
        output.print_json(context)
    else:
        _print_context(context, budget, explain=explain)
    if context.status == "unavailable":
        output.complain("error", f"memory is unavailable: {'; '.join(context.problems)}")
        raise typer.Exit(1)
    for problem in context.problems:
        output.complain("warning", problem)


def _print_context(context: Context, budget: int, *, explain: bool) -> None:
    if context.text:
        output.say(context.text)
    if context.status == "empty":
        output.complain("note", f"nothing relevant was found that fits in {budget:,} tokens.")
    if explain:
        if context.items:
            ranked = sorted(context.items, key=lambda item: -item.score)
            output.print_table(("score", "signals", "item"), map(_explanation, ranked))
        output.say(f"{context.tokens:,} of {budget:,} tokens; status {context.status}")


def _explanation(item: Item) -> tuple[str, str, str]:
    shares = sorted(item.parts.items(), key=lambda part: -abs(part[1]))
    signals = "\n".join(f"{share:+.2f} {name}" for name, share in shares if round(share, 2))
    return f"{item.score:.2f}", signals, item.text


def list_memories(
    *,
    scope: Annotated[
        str | None, typer.Option(metavar="NAME", help="Without it, the scopes are listed.")
    ] = None,
    store: Store,
    status: Annotated[Status | None, typer.Option(help="Only those with this status.")] = None,
    episodes: Annotated[bool, typer.Option("--episodes", help="Messages, not beliefs.")] = False,
    limit: Annotated[int | None, typer.Option(min=0, metavar="N", help="At most N.")] = None,
    where: Filters = None,
    as_json: AsJson = False,
) -> None:
    """List a scope's beliefs or messages, oldest first."""
    if scope is None:
        if status or episodes or where:
            raise typer.BadParameter("say whose memories to list, with --scope")
        with store.open() as memory:
            names = memory.scopes()[:limit]
        output.print_rows(names, ("scope",), lambda name: (name,), as_json=as_json)
        return
    with store.existing_scope(scope) as source:
        listed = source.episodes if episodes else source.beliefs
        every: Iterable[Belief | Episode] = listed(where=_where(where))
        found = list(islice((each for each in every if status in (None, each.status)), limit))
    output.print_rows(found, ("id", "date", "status", "text"), _row, as_json=as_json)


def show(id: MemoryId, scope: ScopeName, store: Store, as_json: AsJson = False) -> None:
    """Show a belief with the words that it came from, or a message."""
    with store.existing_scope(scope) as source:
        history = source.history(id)
        found: Belief | Episode | None = next(
            (each.belief for each in history if each.belief.id == history.id), None
        ) or next((each for each in source.episodes() if each.id == id), None)
    if found is None:
        raise typer.BadParameter(f"{id!r} is a constant; 'stilltrue recall' shows those")
    output.print_record(found, as_json=as_json)


def history(id: MemoryId, scope: ScopeName, store: Store, as_json: AsJson = False) -> None:
    """Show a belief's versions, and why each has its status."""
    with store.existing_scope(scope) as source:
        found = source.history(id)
    if as_json:
        output.print_json(found)
    else:
        rows = ((*_row(each.belief), each.reason) for each in found)
        output.print_table(("id", "date", "status", "text", "reason"), rows)


def timeline(
    query: Annotated[str, typer.Argument(help='A matter, such as "the billing complaint".')],
    scope: ScopeName,
    store: Store,
    as_json: AsJson = False,
) -> None:
    """Show a matter's events in order."""
    with store.existing_scope(scope) as source:
        items = source.timeline(query)
    output.print_rows(
        items, ("id", "date", "event"), lambda it: (it.id, _day(it.at), it.text), as_json=as_json
    )


def related(
    entity: Annotated[str, typer.Argument(help="A person, project or organisation.")],
    scope: ScopeName,
    store: Store,
    hops: Annotated[int, typer.Option(min=1, metavar="N", help="The longest path.")] = 2,
    as_json: AsJson = False,
) -> None:
    """Show the paths of current beliefs that lead from an entity."""
    with store.existing_scope(scope) as source:
        paths = source.related(entity, hops=hops)
    output.print_rows(
        paths,
        ("path", "beliefs"),
        lambda path: (_steps(path), "\n".join(each.text for each in path.beliefs)),
        as_json=as_json,
    )


def _steps(path: Connection) -> str:
    steps = zip(path.entities[1:], path.outward or repeat(True), strict=False)
    return path.entities[0] + "".join(f" {'>' if out else '<'} {name}" for name, out in steps)


def _row(memory: Belief | Episode) -> tuple[str, ...]:
    status = f"{memory.status}, faded" if memory.faded else memory.status
    if isinstance(memory, Belief):
        return memory.id, _day(memory.valid_from), status, memory.text
    return memory.id, _day(memory.at), status, f"{memory.name or memory.role}: {memory.text}"


def _day(moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else ""
