"""Long-term memory as one block of a `Memory` that you compose."""

import asyncio
import re
from typing import Any, Self

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemoryBlock
from pydantic import Field

from llamaindex_memory.messages import is_pending, spoken
from stilltrue import Scope
from stilltrue._adapters.scopes import count_tokens, required_scope
from stilltrue._adapters.turns import Said, catch_up
from stilltrue._recall.render import CLOSING, OPENING


class _Recalled(str):
    """Remembers its question, so that it can be packed again in less room."""

    conversation: list[Said]


class MemoryBlock(BaseMemoryBlock[str]):
    """Gives up to `budget` tokens of recall.

    A block is handed messages only on overflow, so this one also stores those that it is shown
    when it is read.
    """

    name: str = "long_term_memory"
    scope: Scope = Field(exclude=True)
    budget: int = Field(default=1000, ge=0)

    def __init__(self, scope: Scope, **fields: Any) -> None:
        super().__init__(**{**fields, "scope": required_scope(scope)})

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        # Workflows copy their state. This is a handle on the store, so a copy is the same thing.
        return self

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        history = list(messages or [])
        if history and not is_pending(history[:-1], history[-1]):
            history.pop()  # `Memory` appends its input even if that was already put
        conversation = spoken(history)
        if self.accept_short_term_memory:
            thread = block_kwargs.get("session_id")
            await asyncio.to_thread(catch_up, self.scope, conversation, thread)
        return await self._recall(conversation, self.budget)

    async def _aput(self, messages: list[ChatMessage]) -> None:
        thread = messages[0].additional_kwargs.get("session_id") if messages else None
        await asyncio.to_thread(catch_up, self.scope, spoken(messages), thread, live=False)

    async def atruncate(self, content: str, tokens_to_truncate: int) -> str | None:
        if not isinstance(content, _Recalled):
            return None
        budget = max(0, count_tokens(self.scope, content) - tokens_to_truncate)
        return await self._recall(content.conversation, budget) or None

    async def _recall(self, conversation: list[Said], budget: int) -> _Recalled:
        context = await self.scope.arecall(conversation, budget=budget)
        # `Memory` adds its own tags, unescaped, and stored text must not close them.
        text = context.text.removeprefix(OPENING).removesuffix(CLOSING).strip()
        recalled = _Recalled(re.sub(rf"<(?=\s*/?\s*{re.escape(self.name)})", "‹", text, flags=re.I))
        recalled.conversation = conversation
        return recalled
