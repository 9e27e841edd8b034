"""LlamaIndex's short-term queue, kept in the ledger so that it outlives the process."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from llama_index.core.llms import ChatMessage, MessageRole
from llama_index.core.storage.chat_store.base_db import AsyncDBChatStore, MessageStatus
from pydantic import ConfigDict, Field

from stilltrue import Scope
from stilltrue._adapters.state import Transcript

ACTIVE, ARCHIVED = MessageStatus.ACTIVE, MessageStatus.ARCHIVED
_ID = "stilltrue_id"


class LedgerChatStore(AsyncDBChatStore):
    """One scope's sessions. Each status has its own transcript, so a turn reads only the queue."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    scope: Scope = Field(exclude=True)
    session_id: str

    async def get_messages(
        self,
        key: str,
        status: MessageStatus | None = ACTIVE,
        limit: int | None = None,
        offset: int | None = None,
    ) -> list[ChatMessage]:
        records = [r for each in _statuses(status) for r in await self._of(key, each).aread()]
        return [ChatMessage.model_validate(record) for record in records[offset:][:limit]]

    async def queue(self, key: str) -> list[tuple[str | None, ChatMessage]]:
        """The active messages, each with an id that lasts while it is among them."""
        records = await self._of(key, ACTIVE).aread()
        return [(record.get(_ID), ChatMessage.model_validate(record)) for record in records]

    async def instructions(self, key: str) -> list[ChatMessage]:
        """The system messages that have overflowed."""
        return [ChatMessage.model_validate(each) for each in await self._system(key).aread()]

    async def count_messages(self, key: str, status: MessageStatus | None = ACTIVE) -> int:
        return len(await self.get_messages(key, status))

    async def add_message(
        self, key: str, message: ChatMessage, status: MessageStatus = ACTIVE
    ) -> None:
        await self.add_messages(key, [message], status)

    async def add_messages(
        self, key: str, messages: list[ChatMessage], status: MessageStatus = ACTIVE
    ) -> None:
        await self._of(key, status).aappend(_records(messages))

    async def set_messages(
        self, key: str, messages: list[ChatMessage], status: MessageStatus = ACTIVE
    ) -> None:
        await self._system(key).aclear()
        for each in _statuses(None):
            await self._of(key, each).areplace(_records(messages if each is status else []))

    async def delete_message(self, key: str, idx: int) -> ChatMessage | None:
        records = await self._of(key, ACTIVE).aread()
        if not 0 <= idx < len(records):
            return None
        deleted = records.pop(idx)
        await self._of(key, ACTIVE).areplace(records)
        return ChatMessage.model_validate(deleted)

    async def delete_messages(self, key: str, status: MessageStatus | None = None) -> None:
        await self._system(key).aclear()
        for each in _statuses(status):
            await self._of(key, each).aclear()

    async def delete_oldest_messages(self, key: str, n: int) -> list[ChatMessage]:
        records = await self._of(key, ACTIVE).aread()
        await self._of(key, ACTIVE).areplace(records[n:])
        return [ChatMessage.model_validate(record) for record in records[:n]]

    async def archive_oldest_messages(self, key: str, n: int) -> list[ChatMessage]:
        # Copied first, so that a crash in between loses nothing.
        oldest = await self.get_messages(key, limit=n)
        await self.add_messages(key, oldest, ARCHIVED)
        await self._system(key).aappend(
            _records([m for m in oldest if m.role is MessageRole.SYSTEM])
        )
        return await self.delete_oldest_messages(key, n)

    async def get_keys(self) -> list[str]:
        return [self.session_id] if await self.count_messages(self.session_id, None) else []

    def _of(self, key: str, status: MessageStatus) -> Transcript:
        return Transcript(self.scope, f"llamaindex:{status.value}:{key}")

    def _system(self, key: str) -> Transcript:
        return Transcript(self.scope, f"llamaindex:system:{key}")


def _statuses(status: MessageStatus | None) -> tuple[MessageStatus, ...]:
    return (status,) if status else (ARCHIVED, ACTIVE)


def _records(messages: Sequence[ChatMessage]) -> list[dict[str, Any]]:
    return [{**message.model_dump(mode="json"), _ID: uuid4().hex} for message in messages]
