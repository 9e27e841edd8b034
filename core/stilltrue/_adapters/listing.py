"""Recall with the beliefs' ids, for a model that may go on to correct or retract one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from stilltrue._adapters.scopes import count_tokens
from stilltrue._text.words import fingerprint
from stilltrue.records import Belief, Context, Item, Status

if TYPE_CHECKING:
    from stilltrue.scope import Scope

_LIVE = (Status.CURRENT, Status.CONTESTED)


def recall_with_ids(scope: "Scope", query: str, budget: int) -> str:
    """The ids count against the budget. A shared scope's beliefs get none: they are read-only."""
    beliefs = [belief for belief in scope.beliefs() if belief.status in _LIVE]
    room = budget
    while room > 0:
        text = _with_ids(scope.recall(query, budget=room), scope.name, beliefs)
        if (excess := count_tokens(scope, text) - budget) <= 0:
            return text
        room -= excess
    return ""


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
