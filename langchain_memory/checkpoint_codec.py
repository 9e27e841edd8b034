"""Translates LangGraph's checkpoints to the core's records, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.types import _TranscriptRef, _TranscriptWrite

from stilltrue import InputError
from stilltrue._adapters.state import records, thread_name

_POINTERS = (_TranscriptRef, _TranscriptWrite)


def address_of(config: RunnableConfig) -> records.Address:
    given = config.get("configurable", {})
    if given.get("thread_id") is None:
        raise InputError('Name the thread, as in config={"configurable": {"thread_id": "1"}}.')
    return records.Address(
        thread_name(given["thread_id"]),
        given.get("checkpoint_ns") or "",
        str(given.get("checkpoint_id") or ""),
    )


def config_of(address: records.Address) -> RunnableConfig:
    thread, namespace, id = address
    return {"configurable": {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": id}}


@dataclass(frozen=True, slots=True)
class Codec:
    serde: SerializerProtocol

    @property
    def repeats(self) -> bool:
        """Whether a value that comes again gives the same bytes."""
        return not isinstance(self.serde, EncryptedSerializer)

    def dump(self, value: object) -> bytes:
        kind, data = self.serde.dumps_typed(value)
        return kind.encode() + b"\0" + data

    def load(self, payload: bytes) -> Any:
        kind, _, data = payload.partition(b"\0")
        return self.serde.loads_typed((kind.decode(), data))

    def dump_checkpoint(
        self,
        parent: records.Address,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> records.Checkpoint:
        values = checkpoint["channel_values"]
        versions = {**new_versions, **checkpoint["channel_versions"]}
        run_id = metadata.get("run_id")
        return records.Checkpoint(
            address=parent._replace(id=checkpoint["id"]),
            parent_id=parent.id or None,
            run_id=None if run_id is None else str(run_id),
            versions={channel: str(version) for channel, version in versions.items()},
            metadata=self.dump(metadata),
            body=self.dump({**checkpoint, "channel_values": {}}),
            values={name: self._value(values[name]) for name in new_versions if name in values},
        )

    def load_checkpoint(self, saved: records.Checkpoint) -> CheckpointTuple:
        checkpoint = self.load(saved.body)
        checkpoint["channel_values"] = {
            channel: self.load(value.payload) for channel, value in saved.values.items()
        }
        parent = saved.address._replace(id=saved.parent_id) if saved.parent_id else None
        return CheckpointTuple(
            config=config_of(saved.address),
            checkpoint=checkpoint,
            metadata=self.load(saved.metadata),
            parent_config=config_of(parent) if parent else None,
            pending_writes=[(w.task_id, w.channel, self.load(w.payload)) for w in saved.writes],
        )

    def dump_writes(
        self, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str
    ) -> list[records.Write]:
        # Of two errors or interrupts from one task, the later stands.
        placed = {WRITES_IDX_MAP.get(write[0], n): write for n, write in enumerate(writes)}
        return [
            records.Write(task_path, task_id, position, channel, self.dump(value))
            for position, (channel, value) in placed.items()
        ]

    def dump_transcripts(self, checkpoint: Checkpoint) -> dict[str, records.LogWrite]:
        return {
            channel: self._log_write(value)
            for channel, value in checkpoint["channel_values"].items()
            if isinstance(value, _POINTERS)
        }

    def load_history(self, channel: str, history: records.History) -> DeltaChannelHistory:
        writes = [(task_id, channel, self.load(payload)) for task_id, payload in history.writes]
        if history.seed is None:
            return {"writes": writes}
        return {"writes": writes, "seed": self.load(history.seed.payload)}

    def _value(self, value: object) -> records.Value:
        if isinstance(value, _POINTERS):
            pointer = _TranscriptRef(value.transcript_id, value.head)
            return records.Value(self.dump(pointer), *pointer)
        return records.Value(self.dump(value))

    def _log_write(self, write: _TranscriptRef | _TranscriptWrite) -> records.LogWrite:
        if isinstance(write, _TranscriptRef):
            return records.LogWrite(log_id=write.transcript_id, base=write.head, head=write.head)
        parent, fork_at = write.parent_transcript_id, write.fork_seq
        if (parent is None) != (fork_at is None):
            raise InputError("A transcript's fork needs both its parent and its place.")
        return records.LogWrite(
            log_id=write.transcript_id,
            base=write.base,
            head=write.head,
            entries=[records.Entry(e.seq, e.message_id, self.dump(e.value)) for e in write.entries],
            fork=None if parent is None or fork_at is None else (parent, fork_at),
        )
