"""A write-through `Memory` for agents and chat engines."""

import asyncio
from typing import Any, Self
from uuid import uuid4

from llama_index.core.llms import ChatMessage, MessageRole, TextBlock
from llama_index.core.memory import InsertMethod, Memory
from llama_index.core.memory.memory import DEFAULT_TOKEN_LIMIT
from pydantic import Field

from llamaindex_memory.chat_store import LedgerChatStore
from llamaindex_memory.messages import is_pending, spoken
from stilltrue import InputError, Scope
from stilltrue._adapters.scopes import required_scope
from stilltrue._adapters.turns import catch_up, observe_new


class LongTermMemory(Memory):
    """Stores every message as it comes, and adds up to `budget` tokens of recall to each read.

    Name the `session_id` to carry the recent turns over a restart. `Memory`'s other fields, such
    as `token_limit` and `memory_blocks`, work as they do there.
    """

    scope: Scope = Field(exclude=True)
    budget: int = Field(default=1000, ge=0)

    def __init__(
        self, scope: Scope, *, session_id: str | None = None, budget: int = 1000, **fields: Any
    ) -> None:
        if unknown := sorted(fields.keys() - (Memory.model_fields.keys() - {"sql_store"})):
            raise InputError(f"LongTermMemory takes no {', '.join(unknown)}.")
        session_id = session_id or uuid4().hex
        store = LedgerChatStore(scope=required_scope(scope), session_id=session_id)
        defaults = {"token_limit": DEFAULT_TOKEN_LIMIT, "insert_method": InsertMethod.USER}
        own = {"scope": scope, "sql_store": store, "session_id": session_id, "budget": budget}
        super().__init__(**{**defaults, **fields, **own})

    @classmethod
    def class_name(cls) -> str:
        return "LongTermMemory"

    @classmethod
    def from_defaults(  # type: ignore[override]
        cls, scope: Scope, *, chat_history: list[ChatMessage] | None = None, **fields: Any
    ) -> Self:
        memory = cls(scope, **fields)
        if chat_history:
            memory.set(chat_history)
        return memory

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        # Workflows copy their state. This is a handle on the store, so a copy is the same thing.
        return self

    async def aput(self, message: ChatMessage) -> None:
        await self.aput_messages([message])

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        await asyncio.to_thread(observe_new, self.scope, spoken(messages), self.session_id)
        await super().aput_messages(messages)

    async def aset(self, messages: list[ChatMessage]) -> None:
        await asyncio.to_thread(catch_up, self.scope, spoken(messages), self.session_id, live=False)
        await super().aset(messages)

    async def aget(
        self, input: str | ChatMessage | None = None, **block_kwargs: Any
    ) -> list[ChatMessage]:
        history = await self.sql_store.get_messages(self.session_id)
        messages = await super().aget(input, **block_kwargs)
        asked = ChatMessage(role="user", content=input) if isinstance(input, str) else input
        pending = [asked] if asked and is_pending(history, asked) else []
        used = self._estimate_token_count(messages) + block_kwargs.get("initial_token_count", 0)
        room = max(0, min(self.budget, self.token_limit - used))
        context = await self.scope.arecall(spoken([*history, *pending]), budget=room)
        if not context.text:
            return messages
        # A question that isn't among the messages yet has nothing for the block to ride with.
        with_user = self.insert_method is InsertMethod.USER and not pending
        return _injected(messages, context.text, with_user=with_user)


def _injected(messages: list[ChatMessage], block: str, *, with_user: bool) -> list[ChatMessage]:
    """Changes `messages`, which are this read's own copies."""
    # Some providers join a message's blocks with nothing between them.
    asked = [message for message in messages if message.role is MessageRole.USER]
    if with_user and asked:
        asked[-1].blocks = [TextBlock(text=f"{block}\n\n"), *asked[-1].blocks]
    elif messages and messages[0].role is MessageRole.SYSTEM:
        messages[0].blocks = [*messages[0].blocks, TextBlock(text=f"\n\n{block}")]
    else:
        messages.insert(0, ChatMessage(role="system", content=block))
    return messages
