"""Chat history: one thread, written through to long-term memory and read back beside recall."""

import asyncio
import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from types import FrameType
from typing import Any
from uuid import uuid4

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
    get_buffer_string,
    message_to_dict,
    messages_from_dict,
)
from langchain_core.runnables import Runnable
from langchain_core.runnables.history import RunnableWithMessageHistory
from pydantic_core import to_jsonable_python

from langchain_memory.messages import spoken
from langchain_memory.models import read_with
from stilltrue import Scope
from stilltrue._adapters.scopes import count_tokens, required_scope
from stilltrue._adapters.state import Transcript
from stilltrue._adapters.turns import observe_new
from stilltrue._arguments import checked_count, optional_name

_RECENT_SHARE = 0.5


class MemoryChatHistory(BaseChatMessageHistory):
    """The thread's recent turns after a block of long-term recall, in `budget` tokens in all."""

    def __init__(
        self,
        scope: Scope,
        thread: str | None = None,
        *,
        budget: int = 2000,
        llm: Runnable[Any, Any] | None = None,
    ) -> None:
        self.scope = required_scope(scope)
        read_with(self.scope.memory, llm)
        self.thread = optional_name(thread, "`thread`") or uuid4().hex
        self.budget = checked_count(budget, "`budget`")
        self._transcript = ChatTranscript(self.scope, self.thread)
        self._shown: list[BaseMessage] = []

    @property
    def messages(self) -> list[BaseMessage]:  # type: ignore[override]
        return self._for(_pending_input(sys._getframe(1)))

    async def aget_messages(self) -> list[BaseMessage]:
        return await asyncio.to_thread(self._for, _pending_input(sys._getframe(1)))

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        self._transcript.append(convert_to_messages(messages))

    def clear(self) -> None:
        """Clears the thread. The scope's long-term memory stays."""
        self._transcript.clear()

    def _for(self, asked: Sequence[BaseMessage] | None) -> list[BaseMessage]:
        if asked is None:
            # The runnable cuts this many messages off the prompt to find the new ones.
            return list(self._shown)
        messages = self._transcript.recent_and_recalled(asked, self.budget, get_buffer_string)
        if asked:
            self._shown = messages
        return list(messages)


class ChatTranscript:
    """What `RunnableWithMessageHistory`'s history and the classic chains' memory share."""

    def __init__(self, scope: Scope, thread: str) -> None:
        # Another framework may use the same thread, with messages of another shape.
        self._transcript = Transcript(scope, f"langchain:{thread}")
        self._scope = scope
        self._thread = thread

    def recent_and_recalled(
        self,
        asked: Sequence[BaseMessage],
        budget: int,
        render: Callable[[Sequence[BaseMessage]], str],
    ) -> list[BaseMessage]:
        """The memory block, then whole turns. The budget holds for the text that `render` gives."""

        def cost(messages: Sequence[BaseMessage]) -> int:
            return count_tokens(self._scope, render(messages))

        # A message takes a token at least, so no more than this many can fit.
        turns = _turns(messages_from_dict(self._transcript.read(budget)))
        if turns and cost(turns[-1]) > budget:
            turns[-1] = _without_tool_calls(turns[-1])
        share = int(budget * _RECENT_SHARE)
        recent = _latest(turns, cost, share) or _latest(turns[-1:], cost, budget)
        conversation = spoken([*recent, *asked])
        room = budget - cost([SystemMessage(""), *recent])
        while room > 0 and (block := self._scope.recall(conversation, budget=room).text):
            messages = [SystemMessage(block), *recent]
            if (excess := cost(messages) - budget) <= 0:
                return messages
            room -= excess
        return _latest(turns, cost, budget)

    def append(self, messages: Sequence[BaseMessage]) -> None:
        # An artifact or a parsed reply may be any object.
        records = to_jsonable_python(
            [message_to_dict(message) for message in messages], bytes_mode="base64", fallback=repr
        )
        observe_new(self._scope, spoken(messages), self._thread)
        self._transcript.append(records)

    def clear(self) -> None:
        self._transcript.clear()


def _pending_input(caller: FrameType) -> list[BaseMessage] | None:
    """What the calling `RunnableWithMessageHistory` is about to answer, or None once it has.

    It hands a history no query, and a new thread has nothing else to recall by. Its frame is the
    only place where the question is. For any other caller, nothing is pending.
    """
    runnable = caller.f_locals.get("self")
    if not isinstance(runnable, RunnableWithMessageHistory):
        return []
    if caller.f_code.co_name.endswith("exit_history"):
        return None
    return convert_to_messages(runnable._get_input_messages(caller.f_locals.get("value", [])))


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
