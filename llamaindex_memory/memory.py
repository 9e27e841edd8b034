"""A write-through `Memory` for agents and chat engines, and a block for one that you compose."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any, Self
from uuid import uuid4

from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.llms import LLM, ChatMessage, MessageRole, TextBlock
from llama_index.core.memory import BaseMemoryBlock, InsertMethod, Memory
from llama_index.core.memory.memory import DEFAULT_TOKEN_LIMIT
from pydantic import Field

from llamaindex_memory.chat_store import LedgerChatStore
from llamaindex_memory.models import read_with
from stilltrue import InputError, Scope
from stilltrue._adapters.scopes import count_tokens, required_scope
from stilltrue._adapters.turns import Said, catch_up, observe_new, said
from stilltrue._recall.render import CLOSING, OPENING


class LongTermMemory(Memory):
    """Stores every message as it comes, and adds up to `budget` tokens of recall to each read.

    Name the `session_id` to carry the recent turns over a restart. `Memory`'s other fields, such
    as `token_limit` and `memory_blocks`, work as they do there.
    """

    scope: Scope = Field(exclude=True)
    budget: int = Field(default=1000, ge=0)

    def __init__(
        self,
        scope: Scope,
        *,
        session_id: str | None = None,
        budget: int = 1000,
        llm: LLM | None = None,
        **fields: Any,
    ) -> None:
        if unknown := sorted(fields.keys() - (Memory.model_fields.keys() - {"sql_store"})):
            raise InputError(f"LongTermMemory takes no {', '.join(unknown)}.")
        session_id = session_id or uuid4().hex
        store = LedgerChatStore(scope=required_scope(scope), session_id=session_id)
        defaults = {"token_limit": DEFAULT_TOKEN_LIMIT, "insert_method": InsertMethod.USER}
        own = {"scope": scope, "sql_store": store, "session_id": session_id, "budget": budget}
        super().__init__(**{**defaults, **fields, **own})
        read_with(scope.memory, llm)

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
        await asyncio.to_thread(observe_new, self.scope, _spoken(messages), self.session_id)
        await super().aput_messages(messages)

    async def aset(self, messages: list[ChatMessage]) -> None:
        await asyncio.to_thread(
            catch_up, self.scope, _spoken(messages), self.session_id, live=False
        )
        await super().aset(messages)

    async def aget(
        self, input: str | ChatMessage | None = None, **block_kwargs: Any
    ) -> list[ChatMessage]:
        history = await self.sql_store.get_messages(self.session_id)
        messages = await super().aget(input, **block_kwargs)
        asked = ChatMessage(role="user", content=input) if isinstance(input, str) else input
        pending = [asked] if asked and _is_pending(history, asked) else []
        used = self._estimate_token_count(messages) + block_kwargs.get("initial_token_count", 0)
        room = max(0, min(self.budget, self.token_limit - used))
        context = await self.scope.arecall(_spoken([*history, *pending]), budget=room)
        if not context.text:
            return messages
        # A question that isn't among the messages yet has nothing for the block to ride with.
        with_user = self.insert_method is InsertMethod.USER and not pending
        return _injected(messages, context.text, with_user=with_user)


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

    def __init__(self, scope: Scope, *, llm: LLM | None = None, **fields: Any) -> None:
        super().__init__(**{**fields, "scope": required_scope(scope)})
        read_with(scope.memory, llm)

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        # Workflows copy their state. This is a handle on the store, so a copy is the same thing.
        return self

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        history = list(messages or [])
        if history and not _is_pending(history[:-1], history[-1]):
            history.pop()  # `Memory` appends its input even if that was already put
        conversation = _spoken(history)
        if self.accept_short_term_memory:
            thread = block_kwargs.get("session_id")
            await asyncio.to_thread(catch_up, self.scope, conversation, thread)
        return await self._recall(conversation, self.budget)

    async def _aput(self, messages: list[ChatMessage]) -> None:
        thread = messages[0].additional_kwargs.get("session_id") if messages else None
        await asyncio.to_thread(catch_up, self.scope, _spoken(messages), thread, live=False)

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


def _spoken(messages: Sequence[ChatMessage]) -> list[Said]:
    tools = {
        block.tool_call_id: block.tool_name
        for message in messages
        for block in message.blocks
        if isinstance(block, ToolCallBlock) and block.tool_call_id
    }
    conversation = []
    for message in messages:
        # An agent repeats a `return_direct` tool's result as its own words.
        call = message.additional_kwargs.get("tool_call_id")
        name = message.additional_kwargs.get("name") or tools.get(call or "")
        if not (call and message.role.value == "assistant"):
            conversation.append(said(message.role.value, message.content or "", name=name))
    return conversation


def _is_pending(history: Sequence[ChatMessage], asked: ChatMessage) -> bool:
    """Agents put the user's message before they read memory; most chat engines, after."""
    return not history or (history[-1].role, history[-1].content) != (asked.role, asked.content)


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
