"""Recall as a ranked list for retrievers, and with the beliefs' ids for tools."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from stilltrue._adapters.scopes import count_tokens
from stilltrue._arguments import checked_count, checked_text
from stilltrue._text.dates import spell_day
from stilltrue._text.words import fingerprint
from stilltrue.records import Belief, Context, ContextStatus, Item, Kind, Status
from stilltrue.scope import Scope

NOTHING = "Memory holds nothing that bears on this."
_NOTICES = {
    ContextStatus.DEGRADED: "Part of memory search is down, so something may be missing.",
    ContextStatus.UNAVAILABLE: "Memory can't be reached. Don't assume that nothing is known.",
}
_TOKENS_PER_HIT = 250
# A value is there because the query names it; a constant is there whatever the query.
_TIERS = {Kind.VALUE: 2, Kind.CONSTANT: 0}
_LIVE = (Status.CURRENT, Status.CONTESTED)


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """`text` carries the date and status, as prompts often show no metadata. `score` is 0 to 1."""

    id: str
    text: str
    score: float
    metadata: dict[str, Any]


def top_hits(scope: Scope, query: str, *, k: int, budget: int | None) -> list[Hit]:
    """The best `k`, best first, and then a notice if there is an outage."""
    room = 1000 + _TOKENS_PER_HIT * checked_count(k, "`k`") if budget is None else budget
    # A question that was asked before is its own best match. As a conversation, it is left out.
    is_question = checked_text(query, "The query").rstrip().endswith(("?", "？"))
    context = scope.recall([query] if is_question else query, budget=room)
    ranked = sorted(context.items, key=_rank, reverse=True)
    hits = [_hit(item) for item in ranked[:k]]
    if context.status in _NOTICES:
        hits.append(notice(_NOTICES[context.status], context.status))
    return hits


def notice(text: str, status: ContextStatus) -> Hit:
    metadata = {"kind": "notice", "status": status.value}
    return Hit(id=f"memory-{status.value}", text=text, score=0.0, metadata=metadata)


def recall_with_ids(scope: Scope, query: str, budget: int) -> str:
    return with_ids(scope, lambda room: scope.recall(query, budget=room), budget)


def with_ids(scope: Scope, context_of: Callable[[int], Context], budget: int) -> str:
    """For a model that may go on to correct or retract a belief. The ids count against the budget.

    A shared scope's beliefs get none: they are read-only.
    """
    beliefs = [belief for belief in scope.beliefs() if belief.status in _LIVE]
    room = budget
    while room > 0:
        text = _with_ids(context_of(room), scope.name, beliefs)
        if (excess := count_tokens(scope, text) - budget) <= 0:
            return text
        room -= excess
    return ""


def _dated(item: Item) -> str:
    when = None if item.kind is Kind.CONSTANT else item.at
    return f"({spell_day(when)}) {item.text}" if when else item.text


def _rank(item: Item) -> tuple[int, float, float]:
    # A later word on a matter may share the earlier one's score, and must not be cut first.
    return _TIERS.get(item.kind, 1), item.score, item.at.timestamp() if item.at else 0.0


def _hit(item: Item) -> Hit:
    # Fusion sets these scores beside cosines, so they are squashed into the same range.
    squashed = 0.5 + item.score / (2 * (4 + abs(item.score)))
    return Hit(
        id=item.id,
        text=_dated(item),
        score={Kind.VALUE: 1.0, Kind.CONSTANT: 0.0}.get(item.kind, squashed),
        metadata={
            "id": item.id,
            "kind": item.kind.value,
            "status": item.status.value,
            "date": item.at.isoformat() if item.at else None,
            "scope": item.scope,
            "role": item.role,
            "name": item.name,
            "sources": list(item.sources),
        },
    )


def _with_ids(context: Context, scope: str, beliefs: Sequence[Belief]) -> str:
    text, position = context.text, 0
    for item in context.items:
        line = f"\n- {item.text}"
        position = text.index(line, position) + len(line)
        stated = [belief for belief in beliefs if item.scope == scope and _states(item, belief)]
        ids = "".join(
            f" [id {belief.id}: {fingerprint(belief.value)[:40]}]"
            if len(stated) > 1
            else f" [id {belief.id}]"
            for belief in stated
        )
        text = text[:position] + ids + text[position:]
    return text


def _states(item: Item, belief: Belief) -> bool:
    if item.id == belief.id:
        return True
    if set(item.sources).isdisjoint(belief.sources):
        return False
    return any(fingerprint(quote) in fingerprint(item.text) for quote in belief.quotes)
