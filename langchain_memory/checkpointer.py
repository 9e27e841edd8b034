"""A LangGraph checkpointer that keeps its threads in the memory's ledger."""

import secrets
from asyncio import to_thread
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    TranscriptConflictError,
    get_checkpoint_id,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.types import _Transcript, _TranscriptEntry, _TranscriptRef

from langchain_memory.checkpoint_codec import Codec, address_of, config_of
from langchain_memory.scoping import user_of
from stilltrue import InputError, Memory
from stilltrue._adapters.state import checkpoints_of, records, thread_name
from stilltrue._arguments import optional_name

# LangGraph's own channels for input and routing are often empty, and never replayed.
_ROUTING = ("__start__", "__pregel_", "branch:", "join:", "start:")


class MemoryCheckpointer(BaseCheckpointSaver[str]):
    """Saves a graph's state, sync and async.

    A run whose config or context has `user_key` links its thread to that scope, so that erasing
    the scope deletes the thread.
    """

    def __init__(
        self, memory: Memory, *, user_key: str = "user_id", serde: SerializerProtocol | None = None
    ) -> None:
        if not isinstance(memory, Memory):
            raise InputError(f"MemoryCheckpointer takes a Memory, not {type(memory).__name__}.")
        super().__init__(serde=serde)
        self.memory = memory
        self.user_key = user_key
        self._saved = checkpoints_of(memory, lambda channel: not channel.startswith(_ROUTING))

    @property
    def _codec(self) -> Codec:
        return Codec(self.serde)  # LangGraph swaps `serde` on its copies of a checkpointer

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        saved = self._saved.load(address_of(config))
        return None if saved is None else self._codec.load_checkpoint(saved)

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        given = (config or {}).get("configurable", {})
        address = address_of(config) if config else None
        limit = None if limit is None else max(limit, 0)
        addresses = self._saved.addresses(
            thread=address.thread if address else None,
            namespace=given.get("checkpoint_ns"),
            id=address.id if address and address.id else None,
            before=get_checkpoint_id(before) if before else None,
            limit=None if filter else limit,
        )
        loaded = (self._saved.load(each) for each in addresses)
        matching = (saved for saved in loaded if saved and self._matches(saved, filter or {}))
        yield from map(self._codec.load_checkpoint, islice(matching, limit))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        codec, metadata = self._codec, get_checkpoint_metadata(config, metadata)
        record = codec.dump_checkpoint(address_of(config), checkpoint, metadata, new_versions)
        try:
            transcripts = codec.dump_transcripts(checkpoint)
            self._saved.save(record, transcripts, self._scope(config), share=codec.repeats)
        except records.LogConflictError as error:
            raise TranscriptConflictError(str(error)) from error
        return config_of(record.address)

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        records = self._codec.dump_writes(writes, task_id, task_path)
        self._saved.save_writes(
            address_of(config), records, self._scope(config), share=self._codec.repeats
        )

    def delete_thread(self, thread_id: str) -> None:
        self._saved.delete_thread(thread_name(thread_id))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Deletes the runs' checkpoints. Later ones keep their whole state."""
        self._saved.delete_runs(map(str, _several(run_ids, "run_ids")))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """Copies a thread's history, and its links to scopes, to a thread that has none."""
        self._saved.copy_thread(*map(thread_name, (source_thread_id, target_thread_id)))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Keeps each graph's latest checkpoint with its whole state, or with "delete" nothing."""
        actions = {"keep_latest": self._saved.keep_latest, "delete": self._saved.delete_thread}
        if strategy not in actions:
            raise InputError(f'`strategy` must be "keep_latest" or "delete", not {strategy!r}.')
        for thread in _several(thread_ids, "thread_ids"):
            actions[strategy](thread_name(thread))

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        found = self._saved.histories(address_of(config), channels)
        return {name: self._codec.load_history(name, found[name]) for name in channels}

    def get_transcript(self, *, config: RunnableConfig, ref: _TranscriptRef) -> _Transcript:
        found, has_later = self._saved.log(address_of(config), ref.transcript_id, ref.head)
        entries = [_TranscriptEntry(e.position, e.id, self._codec.load(e.payload)) for e in found]
        return _Transcript(ref.transcript_id, entries, has_later)

    def get_next_version(self, current: str | int | float | None, channel: None) -> str:
        # The random part keeps two branches of one thread from sharing a version.
        count = int(str(current or 0).partition(".")[0])
        return f"{count + 1:032}.{secrets.token_hex(8)}"

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        found = self.list(config, filter=filter, before=before, limit=limit)
        while (each := await to_thread(next, found, None)) is not None:
            yield each

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await to_thread(self.get_tuple, config)

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await to_thread(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        await to_thread(self.put_writes, config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        await to_thread(self.delete_thread, thread_id)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await to_thread(self.delete_for_runs, run_ids)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await to_thread(self.copy_thread, source_thread_id, target_thread_id)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await to_thread(self.prune, thread_ids, strategy=strategy)

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return await to_thread(self.get_delta_channel_history, config=config, channels=channels)

    async def aget_transcript(self, *, config: RunnableConfig, ref: _TranscriptRef) -> _Transcript:
        return await to_thread(self.get_transcript, config=config, ref=ref)

    def _matches(self, saved: records.Checkpoint, filter: Mapping[str, Any]) -> bool:
        metadata = self._codec.load(saved.metadata) if filter else {}
        return all(metadata.get(name) == wanted for name, wanted in filter.items())

    def _scope(self, config: RunnableConfig) -> str | None:
        runtime = config.get("configurable", {}).get("__pregel_runtime")
        user = user_of(getattr(runtime, "context", None), config, self.user_key)
        return optional_name(user, f"`{self.user_key}`")


def _several(values: Sequence[str], name: str) -> Sequence[str]:
    if isinstance(values, str):
        raise InputError(f"`{name}` must be a list, not one string.")
    return values
