"""Deletes checkpoints, and leaves the state of the others whole."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection

from stilltrue._storage.ledger.state import ancestry, logs
from stilltrue._storage.ledger.state.checkpoints import values_at
from stilltrue._storage.ledger.state.graph import Graph
from stilltrue._storage.ledger.state.schema import (
    checkpoint_legacies,
    checkpoint_writes,
    checkpoints,
)
from stilltrue._storage.ledger.state.schema import checkpoint_values as values
from stilltrue._storage.ledger.statements import in_chunks

# Whether a channel that has no value may have to be rebuilt from its history.
IsReplayed = Callable[[str], bool]


def delete(graph: Graph, ids: Collection[str], is_replayed: IsReplayed) -> None:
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
            empty = versions.keys() - values_at(graph, versions).keys()
            inherited = ancestry.histories(graph, row.id, list(filter(is_replayed, empty)))
            ancestry.bequeath(graph, row.id, inherited)
    for chunk in in_chunks(doomed):
        graph.delete(checkpoints, checkpoints.c.id.in_(chunk))
        for table in (checkpoint_writes, checkpoint_legacies):
            graph.delete(table, table.c.checkpoint_id.in_(chunk))
    _delete_values(graph, in_use)
    logs.trim(graph)


def _delete_values(graph: Graph, in_use: Collection[tuple[str, str]]) -> None:
    unused = defaultdict(list)
    for channel, version in graph.rows(graph.select(values.c.channel, values.c.version)):
        if (channel, version) not in in_use:
            unused[channel].append(version)
    for channel, versions in unused.items():
        for chunk in in_chunks(versions):
            graph.delete(values, values.c.channel == channel, values.c.version.in_(chunk))
