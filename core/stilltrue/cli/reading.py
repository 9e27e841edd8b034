"""Commands that read a store."""

from typing import TYPE_CHECKING, Annotated

import typer

from stilltrue.cli import options, output, stores

if TYPE_CHECKING:
    from stilltrue.records import Context, Item

commands = typer.Typer()


@commands.command()
def recall(
    query: Annotated[str, typer.Argument(help="A question, or the words to look for.")],
    scope: options.ScopeName,
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    budget: Annotated[int, typer.Option(min=0, metavar="N", help="The most tokens to use.")] = 1000,
    as_of: options.AsOf = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show how each item scored.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Print what a model would be given for a query."""
    with stores.existing_scope(stores.locate(store, database_url, qdrant), scope) as source:
        context = source.recall(query, budget=budget, as_of=as_of)
    if as_json:
        output.print_json(context)
    else:
        _show(context, budget, explain=explain)
    if context.status == "unavailable":
        output.complain("error", f"memory is unavailable: {'; '.join(context.problems)}")
        raise typer.Exit(1)
    for problem in context.problems:
        output.complain("warning", problem)


def _show(context: "Context", budget: int, *, explain: bool) -> None:
    if context.text:
        output.say(context.text)
    if context.status == "empty":
        output.complain("note", f"nothing relevant was found that fits in {budget:,} tokens.")
    if explain:
        if context.items:
            ranked = sorted(context.items, key=lambda item: -item.score)
            output.print_table(("score", "signals", "item"), map(_explanation, ranked))
        output.say(f"{context.tokens:,} of {budget:,} tokens; status {context.status}")


def _explanation(item: "Item") -> tuple[str, str, str]:
    shares = sorted(item.parts.items(), key=lambda part: -abs(part[1]))
    signals = "\n".join(f"{share:+.2f} {name}" for name, share in shares if round(share, 2))
    return f"{item.score:.2f}", signals, item.text
