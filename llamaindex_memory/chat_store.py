"""LlamaIndex's short-term queue, kept in the ledger so that it outlives the process."""

from collections.abc import Sequence
from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.storage.chat_store.base_db import AsyncDBChatStore, MessageStatus
from pydantic import ConfigDict, Field

from stilltrue import Scope
from stilltrue._adapters.state import Transcript

ACTIVE, ARCHIVED = MessageStatus.ACTIVE, MessageStatus.ARCHIVED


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
        for each in _statuses(None):
            await self._of(key, each).areplace(_records(messages if each is status else []))

    async def delete_message(self, key: str, idx: int) -> ChatMessage | None:
        messages = await self.get_messages(key)
        if not 0 <= idx < len(messages):
            return None
        deleted = messages.pop(idx)
        await self._of(key, ACTIVE).areplace(_records(messages))
        return deleted

    async def delete_messages(self, key: str, status: MessageStatus | None = None) -> None:
        for each in _statuses(status):
            await self._of(key, each).aclear()

    async def delete_oldest_messages(self, key: str, n: int) -> list[ChatMessage]:
        messages = await self.get_messages(key)
        await self._of(key, ACTIVE).areplace(_records(messages[n:]))
        return messages[:n]

    async def archive_oldest_messages(self, key: str, n: int) -> list[ChatMessage]:
        # Copied first, so that a crash in between loses nothing.
        await self.add_messages(key, await self.get_messages(key, limit=n), ARCHIVED)
        return await self.delete_oldest_messages(key, n)

    async def get_keys(self) -> list[str]:
        return [self.session_id] if await self.count_messages(self.session_id, None) else []

    def _of(self, key: str, status: MessageStatus) -> Transcript:
        return Transcript(self.scope, f"llamaindex:{status.value}:{key}")


def _statuses(status: MessageStatus | None) -> tuple[MessageStatus, ...]:
    return (status,) if status else (ARCHIVED, ACTIVE)


def _records(messages: Sequence[ChatMessage]) -> list[dict[str, Any]]:
    return [message.model_dump(mode="json") for message in messages]
