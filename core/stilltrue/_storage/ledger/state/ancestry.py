"""Rebuilds a channel that is kept as deltas from a checkpoint's ancestors, and prunes those."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from stilltrue._storage.ledger.state import logs, pieces
from stilltrue._storage.ledger.state.graph import WRITE_COLUMNS, Graph
from stilltrue._storage.ledger.state.records import History, Value, Write
from stilltrue._storage.ledger.state.schema import PIECES, checkpoints
from stilltrue._storage.ledger.state.schema import checkpoint_legacies as legacies
from stilltrue._storage.ledger.state.schema import checkpoint_values as values
from stilltrue._storage.ledger.state.schema import checkpoint_writes as writes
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

    found = {channel: History(seed) for channel, seed in whole_values(graph, seeds).items()}
    for channel, path in paths.items():
        if channel not in found:
            found[channel] = _legacy(graph, oldest, channel) if oldest else History()
        found[channel].writes += _writes_along(graph, path[::-1], channel)
    return found


def whole_values(graph: Graph, versions: Mapping[str, str]) -> dict[str, Value]:
    return {
        channel: value._replace(payload=pieces.unpack(graph, value.payload))
        for channel, value in graph.values_at(versions).items()
    }


def prune(graph: Graph, ids: Collection[str], is_replayed: Callable[[str], bool]) -> None:
    """Deletes the checkpoints, and leaves the state of the others whole."""
    chosen = graph.select(checkpoints.c.id, checkpoints.c.parent_id, checkpoints.c.versions)
    doomed = set(ids)
    in_use: set[tuple[str, str]] = set()
    # Cutting one survivor loose keeps its history the same, so their order doesn't matter.
    for row in graph.rows(chosen):
        if row.id in doomed:
            continue
        versions = json.loads(row.versions)
        in_use.update(versions.items())
        if row.parent_id in doomed:
            empty = versions.keys() - graph.values_at(versions).keys()
            inherited = histories(graph, row.id, list(filter(is_replayed, empty)))
            _detach(graph, row.id, inherited)
    for chunk in in_chunks(doomed):
        graph.delete(checkpoints, checkpoints.c.id.in_(chunk))
        for table in (writes, legacies):
            graph.delete(table, table.c.checkpoint_id.in_(chunk))
    _delete_values(graph, in_use)
    logs.trim(graph)
    pieces.sweep(graph)


def _detach(graph: Graph, id: str, inherited: Mapping[str, History]) -> None:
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
    in_order = (write for id in path for write in sorted(found[id]))
    return [(write.task_id, pieces.unpack(graph, write.payload)) for write in in_order]


def _legacy(graph: Graph, id: str, channel: str) -> History:
    history = History()
    in_order = graph.select(*legacies.c).order_by(legacies.c.position)
    for row in graph.rows(in_order, legacies.c.checkpoint_id == id, legacies.c.channel == channel):
        if row.task_id is None:
            history.seed = Value(row.payload, row.log_id, row.head)
        else:
            history.writes.append((row.task_id, row.payload))
    return history


def _delete_values(graph: Graph, in_use: Collection[tuple[str, str]]) -> None:
    unused = defaultdict(list)
    for channel, version in graph.rows(graph.select(values.c.channel, values.c.version)):
        if channel != PIECES and (channel, version) not in in_use:
            unused[channel].append(version)
    for channel, versions in unused.items():
        for chunk in in_chunks(versions):
            graph.delete(values, values.c.channel == channel, values.c.version.in_(chunk))
