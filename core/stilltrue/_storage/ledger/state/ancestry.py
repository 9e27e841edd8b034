"""Finds what rebuilds a channel that is kept as deltas, by walking up a checkpoint's parents."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from stilltrue._storage.ledger.state.checkpoints import WRITE_COLUMNS, values_at
from stilltrue._storage.ledger.state.graph import Graph
from stilltrue._storage.ledger.state.records import History, Value, Write
from stilltrue._storage.ledger.state.schema import checkpoint_legacies as legacies
from stilltrue._storage.ledger.state.schema import checkpoint_values as values
from stilltrue._storage.ledger.state.schema import checkpoint_writes as writes
from stilltrue._storage.ledger.state.schema import checkpoints
from stilltrue._storage.ledger.statements import in_chunks

_PAGE = 128


def histories(graph: Graph, id: str | None, channels: Collection[str]) -> dict[str, History]:
    """Each channel's history up to that checkpoint, or the latest, without its own writes."""
    valued = graph.select(values.c.channel, values.c.version)
    stored = set(map(tuple, graph.rows(valued, values.c.channel.in_(channels))))
    seeds: dict[str, str] = {}
    paths: dict[str, list[str]] = {channel: [] for channel in channels}
    oldest = None
    for row in _lineage(graph, id):
        if oldest is not None:
            versions = json.loads(row.versions)
            for channel in paths.keys() - seeds.keys():
                paths[channel].append(row.id)
                if (channel, versions.get(channel)) in stored:
                    seeds[channel] = versions[channel]
        oldest = row.id
        if len(seeds) == len(paths):
            break

    found = {channel: History(seed) for channel, seed in values_at(graph, seeds).items()}
    for channel, path in paths.items():
        if channel not in found:
            found[channel] = _legacy(graph, oldest, channel) if oldest else History()
        found[channel].writes += _writes_along(graph, path[::-1], channel)
    return found


def bequeath(graph: Graph, id: str, inherited: Mapping[str, History]) -> None:
    """Cuts the checkpoint from its parent, and keeps these histories in its place."""
    rows: list[dict[str, Any]] = []
    for channel, history in inherited.items():
        parts: list[tuple[str | None, Value]] = [(None, history.seed)] if history.seed else []
        parts += [(task_id, Value(payload)) for task_id, payload in history.writes]
        own = {"checkpoint_id": id, "channel": channel}
        rows += [
            {**own, "position": position, "task_id": task_id, **value._asdict()}
            for position, (task_id, value) in enumerate(parts)
        ]
    graph.delete(legacies, legacies.c.checkpoint_id == id)
    graph.put(legacies, rows, replace=False)
    graph.update(checkpoints, checkpoints.c.id == id, parent_id=None)


def _lineage(graph: Graph, id: str | None) -> Iterator[Any]:
    """The checkpoint and then its ancestors, which mostly come just before it in id order."""
    chosen = graph.select(checkpoints.c.id, checkpoints.c.parent_id, checkpoints.c.versions)
    newest_first = chosen.order_by(checkpoints.c.id.desc()).limit(_PAGE)
    page = {} if id else {row.id: row for row in graph.rows(newest_first)}
    id = id or next(iter(page), None)
    seen = set()
    while id is not None and id not in seen:
        seen.add(id)
        if id not in page:
            page = {row.id: row for row in graph.rows(newest_first, checkpoints.c.id <= id)}
        if id not in page:
            return
        yield page[id]
        id = page[id].parent_id


def _writes_along(graph: Graph, path: list[str], channel: str) -> list[tuple[str, bytes]]:
    chosen = graph.select(writes.c.checkpoint_id, *WRITE_COLUMNS).where(writes.c.channel == channel)
    found = defaultdict(list)
    for ids in in_chunks(path):
        for id, *write in graph.rows(chosen, writes.c.checkpoint_id.in_(ids)):
            found[id].append(Write(*write))
    return [(write.task_id, write.payload) for id in path for write in sorted(found[id])]


def _legacy(graph: Graph, id: str, channel: str) -> History:
    history = History()
    in_order = graph.select(*legacies.c).order_by(legacies.c.position)
    for row in graph.rows(in_order, legacies.c.checkpoint_id == id, legacies.c.channel == channel):
        if row.task_id is None:
            history.seed = Value(row.payload, row.log_id, row.head)
        else:
            history.writes.append((row.task_id, row.payload))
    return history
