"""Chat history for `RunnableWithMessageHistory`."""

import asyncio
import sys
from collections.abc import Sequence
from types import FrameType
from uuid import uuid4

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import BaseMessage, convert_to_messages, get_buffer_string
from langchain_core.runnables.history import RunnableWithMessageHistory

from langchain_memory.transcript import ChatTranscript
from langchain_memory.window import recent_and_recalled
from stilltrue import Scope
from stilltrue._adapters.scopes import required_scope
from stilltrue._arguments import checked_count, optional_name


class MemoryChatHistory(BaseChatMessageHistory):
    """The thread's recent turns after a block of long-term recall, in `budget` tokens in all."""

    def __init__(self, scope: Scope, thread: str | None = None, *, budget: int = 2000) -> None:
        self.scope = required_scope(scope)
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
        # A message takes a token at least, so no more than this many can fit.
        transcript = self._transcript.read(self.budget)
        messages = recent_and_recalled(
            self.scope, transcript, asked, budget=self.budget, render=get_buffer_string
        )
        if asked:
            self._shown = messages
        return list(messages)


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
