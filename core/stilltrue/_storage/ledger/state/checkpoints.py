"""Saves, loads and lists checkpoints and their tasks' writes."""

import json
from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from stilltrue._storage.ledger.state.graph import Graph
from stilltrue._storage.ledger.state.records import Address, Checkpoint, Value, Write
from stilltrue._storage.ledger.state.schema import checkpoint_values as values
from stilltrue._storage.ledger.state.schema import checkpoint_writes as writes
from stilltrue._storage.ledger.state.schema import checkpoints, threads
from stilltrue._storage.ledger.statements import in_chunks

WRITE_COLUMNS = [writes.c[name] for name in Write._fields]


def save(graph: Graph, checkpoint: Checkpoint) -> None:
    row = {
        "id": checkpoint.address.id,
        "parent_id": checkpoint.parent_id,
        "run_id": checkpoint.run_id,
        "versions": json.dumps(checkpoint.versions),
        "metadata": checkpoint.metadata,
        "body": checkpoint.body,
    }
    graph.put(checkpoints, [row], replace=True)
    changed = [
        {"channel": channel, "version": checkpoint.versions[channel], **value._asdict()}
        for channel, value in checkpoint.values.items()
    ]
    graph.put(values, changed, replace=True)


def save_writes(graph: Graph, checkpoint_id: str, new: Sequence[Write]) -> None:
    for replace in (False, True):
        chosen = [write for write in new if (write.position < 0) is replace]
        rows = [{"checkpoint_id": checkpoint_id, **write._asdict()} for write in chosen]
        graph.put(writes, rows, replace=replace)


def load(graph: Graph, thread: str, id: str | None) -> Checkpoint | None:
    """That checkpoint, or with no id the latest."""
    latest = graph.select(*checkpoints.c).order_by(checkpoints.c.id.desc()).limit(1)
    if not (found := graph.rows(latest, *([checkpoints.c.id == id] if id else []))):
        return None
    row = found[0]
    versions = json.loads(row.versions)
    pending = graph.rows(graph.select(*WRITE_COLUMNS), writes.c.checkpoint_id == row.id)
    return Checkpoint(
        address=Address(thread, graph.namespace, row.id),
        parent_id=row.parent_id,
        run_id=row.run_id,
        versions=versions,
        metadata=row.metadata,
        body=row.body,
        values=values_at(graph, versions),
        writes=sorted(Write(*write) for write in pending),
    )


def values_at(graph: Graph, versions: Mapping[str, str]) -> dict[str, Value]:
    """The channels' values at these versions. An empty channel has none."""
    chosen = graph.select(
        values.c.channel, values.c.version, values.c.payload, values.c.log_id, values.c.head
    )
    found = {}
    # Two lists use the primary key on both databases, which a list of pairs doesn't.
    for channels in in_chunks(versions, 100):
        wanted = values.c.version.in_({versions[channel] for channel in channels})
        for channel, version, *value in graph.rows(chosen, values.c.channel.in_(channels), wanted):
            if versions[channel] == version:
                found[channel] = Value(*value)
    return found


def values_of(graph: Graph, id: str, channels: Collection[str]) -> dict[str, Value] | None:
    """The checkpoint's values for these channels, or None if there is no such checkpoint."""
    if not (found := graph.rows(graph.select(checkpoints.c.versions), checkpoints.c.id == id)):
        return None
    versions = json.loads(found[0].versions)
    return values_at(graph, {name: versions[name] for name in channels if name in versions})


def addresses(
    connection: sa.Connection,
    *,
    thread: str | None = None,
    namespace: str | None = None,
    id: str | None = None,
    run_id: str | None = None,
    before: str | None = None,
    limit: int | None = None,
) -> list[Address]:
    """The checkpoints that meet every condition given, newest first."""
    equal = [
        (threads.c.name, thread),
        (checkpoints.c.namespace, namespace),
        (checkpoints.c.id, id),
        (checkpoints.c.run_id, run_id),
    ]
    conditions = [column == wanted for column, wanted in equal if wanted is not None]
    conditions += [checkpoints.c.id < before] if before else []
    statement = (
        sa.select(threads.c.name, checkpoints.c.namespace, checkpoints.c.id)
        .join_from(threads, checkpoints)
        .where(*conditions)
        .order_by(checkpoints.c.id.desc())
        .limit(limit)
    )
    return [Address(*row) for row in connection.execute(statement)]
