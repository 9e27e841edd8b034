"""Shows all that forgetting would destroy, and what would still mention it, and asks first."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from stilltrue.errors import NotFoundError
from stilltrue.records import Change, Kind, Trace
from stilltrue.scope import Scope
from stilltrue.ui.addresses import scope_in
from stilltrue.ui.page_request import PageRequest
from stilltrue.ui.standing import digest

_MOST_OFFERED = 50


class Preview(NamedTuple):
    """`besides` is what the ticked memories take with them, beyond their own words."""

    removed: Sequence[Trace]
    remaining: Sequence[Trace]
    ticked: Sequence[Trace]
    besides: Sequence[Trace]
    changes: Sequence[Change]

    @property
    def seen(self) -> str:
        """It differs from a form's if something would go that the form didn't show."""
        return ".".join(digest(each.text for each in part) for part in (self.removed, self.besides))


def forget(request: PageRequest) -> dict[str, object]:
    id = request.text("id")
    with request.reading() as (view, _):
        kind = "belief" if view.evidence(id) else "message"
    found = preview(request.memory.scope(request.scope), id, request.parameters.getlist("also"))
    return {
        "kind": kind,
        "preview": found,
        "removed": request.paged(found.removed),
        "offered": found.remaining[:_MOST_OFFERED],
    }


def preview(scope: Scope, id: str, also: Iterable[str]) -> Preview:
    """`also` has ids as a form holds them, since a browser would change a line break in one."""
    first, wanted = scope.forget(id, dry_run=True), set(map(scope_in, also))
    ticked = [trace for trace in first.remaining[:_MOST_OFFERED] if trace.id in wanted]
    shown = [trace.text for trace in (*first.removed, *ticked)]
    besides = {
        (trace.id, trace.text): trace
        for each in ticked
        for trace in scope.forget(each.id, dry_run=True).removed
        if not any(trace.text in text for text in shown)
    }
    return Preview(first.removed, first.remaining, ticked, list(besides.values()), first.changes)


def carry_out(scope: Scope, id: str, ticked: Sequence[Trace]) -> str:
    """Returns what was done, in numbers: the words themselves must be kept nowhere."""
    removed: list[Trace] = []
    remaining: dict[str, Trace] = {}
    for each in (id, *(trace.id for trace in ticked)):
        try:
            result = scope.forget(each)
        except NotFoundError:
            if not removed:
                raise
            continue  # it went with an earlier one
        removed += result.removed
        gone = {each, *(trace.id for trace in result.removed)}
        remaining = {id: trace for id, trace in remaining.items() if id not in gone}
        remaining |= {trace.id: trace for trace in result.remaining}
    left = f"Still stored, and related to it: {_counted(remaining.values())}."
    return f"Forgotten: {_counted(removed, 'words from ')}. " + (
        left if remaining else "Nothing else in this scope was found to mention it."
    )


def _counted(traces: Iterable[Trace], of_messages: str = "") -> str:
    distinct = {(trace.kind, trace.id) for trace in traces}
    counts = {kind: sum(each is kind for each, _ in distinct) for kind in Kind}
    forms = {kind: f"{{:,}} {kind}" for kind in (Kind.BELIEF, Kind.VALUE, Kind.CONSTANT)}
    forms[Kind.EPISODE] = f"{of_messages}{{:,}} message"
    return ", ".join(
        form.format(counts[kind]) + "s" * (counts[kind] > 1)
        for kind, form in forms.items()
        if counts[kind]
    )
