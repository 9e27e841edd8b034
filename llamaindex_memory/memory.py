"""A write-through `Memory` for agents and chat engines, and a block for one that you compose."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any, Self
from uuid import uuid4

from llama_index.core.llms import LLM, ChatMessage, MessageRole
from llama_index.core.memory import BaseMemoryBlock, InsertMethod, Memory
from llama_index.core.memory.memory import DEFAULT_TOKEN_LIMIT
from pydantic import Field, PrivateAttr

from llamaindex_memory.chat_store import LedgerChatStore
from llamaindex_memory.messages import is_in_tool, spoken
from llamaindex_memory.models import read_with
from llamaindex_memory.requests import injected, replayed, step, with_instructions
from stilltrue import InputError, Scope
from stilltrue._adapters.blocks import Replay, Step
from stilltrue._adapters.scopes import count_tokens, required_scope
from stilltrue._adapters.turns import OWN_FIELDS, Said, catch_up, labelled, observe_new
from stilltrue._recall.render import CLOSING, OPENING


class LongTermMemory(Memory):
    """Stores every message as it comes, and adds up to `budget` tokens of recall to each read.

    Name the `session_id` to carry the recent turns over a restart. `Memory`'s other fields, such
    as `token_limit` and `memory_blocks`, work as they do there.

    keep_blocks: earlier turns' blocks are given again, so that a request's prefix stays the same.
        It needs the "user" `insert_method`.
    delegated: the user messages are another agent's tasks, and are stored as the assistant's.
        By default, whether this is made inside a tool's call.
    metadata: is stored with every message.
    """

    scope: Scope = Field(exclude=True)
    budget: int = Field(default=1000, ge=0)
    keep_blocks: bool = True
    delegated: bool = Field(default_factory=is_in_tool)
    metadata: dict[str, Any] | None = None
    sql_store: LedgerChatStore = Field(exclude=True)

    _thread: str | None = PrivateAttr(None)
    _answering: str | None = PrivateAttr(None)  # the id of the message that an agent is on

    def __init__(
        self,
        scope: Scope,
        *,
        session_id: str | None = None,
        budget: int = 1000,
        llm: LLM | None = None,
        **fields: Any,
    ) -> None:
        if unknown := sorted(fields.keys() - (type(self).model_fields.keys() - {"sql_store"})):
            raise InputError(f"LongTermMemory takes no {', '.join(unknown)}.")
        named, session_id = session_id or None, session_id or uuid4().hex
        store = LedgerChatStore(scope=required_scope(scope), session_id=session_id)
        defaults = {"token_limit": DEFAULT_TOKEN_LIMIT, "insert_method": InsertMethod.USER}
        own = {"scope": scope, "sql_store": store, "session_id": session_id, "budget": budget}
        super().__init__(**{**defaults, **fields, **own})
        # A client that passes `chat_history=` may bring it to a new, unnamed session each time.
        self._thread = named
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
        await asyncio.to_thread(observe_new, self.scope, _to_store(self, messages), self.session_id)
        await super().aput_messages(messages)

    async def aset(self, messages: list[ChatMessage]) -> None:
        await asyncio.to_thread(
            catch_up, self.scope, _to_store(self, messages), self.session_id, live=False
        )
        await super().aset(messages)

    async def aget(
        self, input: str | ChatMessage | None = None, **block_kwargs: Any
    ) -> list[ChatMessage]:
        queue = await self.sql_store.queue(self.session_id)
        history = [message for _, message in queue]
        asked = ChatMessage(role="user", content=input) if isinstance(input, str) else input
        pending = [asked] if asked and self._is_pending(queue, asked) else []
        if history and history[-1].role is MessageRole.USER:
            self._answering = queue[-1][0]
        # `Memory` hands its blocks the input only if that is a string.
        messages = await super().aget(asked.content if asked else None, **block_kwargs)
        for message in messages:
            for key in OWN_FIELDS:  # some clients would send them to the provider
                message.additional_kwargs.pop(key, None)
        messages = with_instructions(messages, await self.sql_store.instructions(self.session_id))
        used = self._estimate_token_count(messages) + block_kwargs.get("initial_token_count", 0)
        room = max(0, self.token_limit - used)
        conversation, budget = spoken([*history, *pending]), min(self.budget, room)
        with_user = self.insert_method is InsertMethod.USER
        carriers = (each.role is MessageRole.USER for each in (*history, *pending))
        if not (self.keep_blocks and with_user and any(carriers)):
            context = await self.scope.arecall(conversation, budget=budget)
            # A question that isn't among the messages yet has nothing for the block to ride with.
            return injected(messages, context.text, with_user=with_user and not pending)

        # What `Memory`'s own blocks add comes before the history.
        steps = [Step("other")] * (len(messages) - len(history))
        steps += [*(step(message, id) for id, message in queue), *map(step, pending)]
        replay = await asyncio.to_thread(
            Replay, self.scope, steps, self._thread, name=self.class_name(), afresh=False
        )
        if replay.is_due:
            await asyncio.to_thread(
                replay.add, conversation, budget=budget, room=room, apart=bool(pending)
            )
        return replayed(messages, replay)

    def _is_pending(
        self, queue: Sequence[tuple[str | None, ChatMessage]], asked: ChatMessage
    ) -> bool:
        """After a handoff, an agent reads again with the question that it has long since put."""
        latest = [(id, m.content) for id, m in queue if m.role is MessageRole.USER][-1:]
        is_answering = latest == [(self._answering, asked.content)]
        return not is_answering and _is_pending([message for _, message in queue], asked)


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
    delegated: bool = Field(default_factory=is_in_tool)
    metadata: dict[str, Any] | None = None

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
        if self.accept_short_term_memory:
            thread = block_kwargs.get("session_id")
            await asyncio.to_thread(catch_up, self.scope, _to_store(self, history), thread)
        return await self._recall(spoken(history), self.budget)

    async def _aput(self, messages: list[ChatMessage]) -> None:
        thread = messages[0].additional_kwargs.get("session_id") if messages else None
        await asyncio.to_thread(catch_up, self.scope, _to_store(self, messages), thread, live=False)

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


def _to_store(adapter: LongTermMemory | MemoryBlock, messages: Sequence[ChatMessage]) -> list[Said]:
    return labelled(spoken(messages, delegated=adapter.delegated), adapter.metadata)


def _is_pending(history: Sequence[ChatMessage], asked: ChatMessage) -> bool:
    """Agents put the user's message before they read memory; most chat engines, after."""
    return not history or (history[-1].role, history[-1].content) != (asked.role, asked.content)
