"""Tries a query, and shows what went into the context, what was left out and why."""

from dataclasses import replace
from typing import NamedTuple

from stilltrue import _arguments
from stilltrue._beliefs.status import belief_record
from stilltrue._messages import read_messages
from stilltrue._recall.recall import Request
from stilltrue.errors import InputError
from stilltrue.records import Kind, Omission
from stilltrue.ui.page_request import PageRequest

_DEFAULT_BUDGET = 1000
_CUT = "over the budget"


class LeftOut(NamedTuple):
    omission: Omission
    text: str  # a belief's has its strikes


def recall(request: PageRequest) -> dict[str, object]:
    budget = _arguments.checked_count(request.number("budget", _DEFAULT_BUDGET), "The budget")
    scope = request.memory.scope(request.scope, filter(None, request.parameters.getlist("shared")))
    shown: dict[str, object] = {"budget": budget, "shared": scope.shared, "context": None}
    if not (query := request.text("q").strip()):
        return shown
    if scope.shared and (missing := set(scope.shared) - set(request.memory.scopes())):
        return shown | {"error": InputError(f"There is no scope {min(missing)!r} to read.")}
    wanted = Request(
        scopes=(scope.name, *scope.shared),
        conversation=read_messages(query),
        is_conversation=False,
        budget=budget,
        as_of=_arguments.optional_time(request.text("as_of") or None, "The time"),
        speaker=_arguments.optional_name(request.text("speaker"), "The speaker"),
    )
    # Not `Scope.recall`, which would count as use and strengthen what it found.
    context = request.recaller.recall(wanted)
    left_out = list(context.omitted)
    if budget < _DEFAULT_BUDGET:  # a small budget also narrows what competes for it
        listed = {each.id for each in context.items} | {each.id for each in left_out}
        left_out += [
            Omission(id=item.id, kind=item.kind, scope=item.scope, score=item.score, reason=_CUT)
            for item in request.recaller.recall(replace(wanted, budget=_DEFAULT_BUDGET)).items
            if item.id not in listed and item.text not in context.text
        ]
    omitted = request.paged(sorted(left_out, key=lambda each: -each.score), by="omitted")
    return shown | {
        "context": context,
        "injected": request.paged(
            sorted(context.items, key=lambda item: (_ranked(item.kind), -item.score))
        ),
        "omitted": omitted.map(lambda each: LeftOut(each, _text_of(request, each))),
    }


def _ranked(kind: Kind) -> bool:
    """Constants and values go in first, without a score."""
    return kind in (Kind.BELIEF, Kind.EPISODE)


def _text_of(request: PageRequest, omission: Omission) -> str:
    with request.views.reading(omission.scope or request.scope) as view:
        if omission.kind in (Kind.BELIEF, Kind.VALUE) and (evidence := view.evidence(omission.id)):
            return belief_record(view, evidence, request.now).text
        episode = view.episode(omission.id)
        return episode.text if episode else "(no longer stored)"
