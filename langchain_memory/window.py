"""Fits a thread's recent turns and long-term recall into one budget."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from langchain_memory.messages import spoken
from stilltrue import Scope
from stilltrue._adapters.scopes import count_tokens

_RECENT_SHARE = 0.5


def recent_and_recalled(
    scope: Scope,
    transcript: Sequence[BaseMessage],
    asked: Sequence[BaseMessage],
    *,
    budget: int,
    render: Callable[[Sequence[BaseMessage]], str],
) -> list[BaseMessage]:
    """The memory block, then whole turns. `render` gives the text that the budget holds for."""

    def cost(messages: Sequence[BaseMessage]) -> int:
        return count_tokens(scope, render(messages))

    turns = _turns(transcript)
    if turns and cost(turns[-1]) > budget:
        turns[-1] = _without_tool_calls(turns[-1])
    recent = _latest(turns, cost, int(budget * _RECENT_SHARE)) or _latest(turns[-1:], cost, budget)
    room = budget - cost([SystemMessage(""), *recent])
    while room > 0 and (block := scope.recall(spoken([*recent, *asked]), budget=room).text):
        messages = [SystemMessage(block), *recent]
        if (excess := cost(messages) - budget) <= 0:
            return messages
        room -= excess
    return _latest(turns, cost, budget)


def _turns(messages: Sequence[BaseMessage]) -> list[list[BaseMessage]]:
    """Cuts only where the user speaks and no tool call awaits its result."""
    starts: list[int] = []
    called_at: dict[str | None, int] = {}
    for position, message in enumerate(messages):
        if not starts or isinstance(message, HumanMessage):
            starts.append(position)
        if isinstance(message, AIMessage):
            called_at.update((call["id"], position) for call in message.tool_calls)
        elif isinstance(message, ToolMessage):
            while starts[-1] > called_at.get(message.tool_call_id, position):
                starts.pop()
    return [list(messages[start:end]) for start, end in pairwise([*starts, len(messages)])]


def _without_tool_calls(turn: Sequence[BaseMessage]) -> list[BaseMessage]:
    return [
        message
        for message in turn
        if isinstance(message, HumanMessage)
        or (isinstance(message, AIMessage) and not message.tool_calls)
    ]


def _latest(
    turns: Sequence[list[BaseMessage]], cost: Callable[[Sequence[BaseMessage]], int], budget: int
) -> list[BaseMessage]:
    kept: list[BaseMessage] = []
    for turn in reversed(turns):
        if cost([*turn, *kept]) > budget:
            break
        kept = [*turn, *kept]
    return kept
