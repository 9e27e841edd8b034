"""Append-only lists that checkpoints point into, so that each message is stored once."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from stilltrue._storage.ledger.state.graph import Graph
from stilltrue._storage.ledger.state.records import (
    Checkpoint,
    Entry,
    LogConflictError,
    LogWrite,
    Value,
)
from stilltrue._storage.ledger.state.schema import checkpoint_entries as entries
from stilltrue._storage.ledger.state.schema import checkpoint_legacies, checkpoint_values
from stilltrue._storage.ledger.state.schema import checkpoint_logs as logs
from stilltrue.errors import InputError


def write(graph: Graph, checkpoint: Checkpoint, new: Mapping[str, LogWrite]) -> None:
    """Applies a checkpoint's log writes, given by channel. Call it before saving that."""
    if len({each.log_id for each in new.values()}) < len(new):
        raise InputError("A checkpoint writes one transcript on two channels.")
    if (saved := graph.values_of(checkpoint.address.id, new)) is not None:
        for channel, each in new.items():
            _check_retry(graph, each, saved.get(channel))
        return
    inherited = graph.values_of(checkpoint.parent_id or "", new) or {}
    heads = {value.log_id: value.head for value in inherited.values()}
    for channel, each in new.items():
        if channel in checkpoint.values:
            _append(graph, each, heads)
        else:
            log = _find(graph, each.log_id)
            is_stored = log is not None and 0 <= each.head <= _end(graph, log)
            is_carried = is_stored and each.base == each.head and not each.entries
            _require(is_carried, each, "is on an unchanged channel, so must be stored already")


def read(graph: Graph, log_id: str, head: int) -> tuple[list[Entry], bool]:
    """The entries up to `head`, and whether the log has later ones of its own."""
    chosen = graph.select(entries.c.position, entries.c.id, entries.c.payload)
    found: list[Entry] = []
    log = first = _find(graph, log_id)
    until, seen = head, set()
    while log is not None and log.id not in seen:
        seen.add(log.id)
        rows = graph.rows(chosen, entries.c.log_id == log.id, entries.c.position <= until)
        found += [Entry(*row) for row in rows]
        until = min(until, log.fork_at)
        log = _find(graph, log.parent_id) if log.parent_id else None
    if len(found) != head:
        raise InputError(f"The transcript {log_id} has {len(found)} entries, not {head}.")
    return sorted(found), first is not None and _end(graph, first) > max(head, first.fork_at)


def trim(graph: Graph) -> None:
    """Deletes the entries that no checkpoint reaches."""
    parents = {row.id: row for row in graph.rows(graph.select(*logs.c))}
    needed: dict[str, int] = {}
    for table in (checkpoint_values, checkpoint_legacies):
        pointers = graph.select(table.c.log_id, table.c.head)
        for log_id, head in graph.rows(pointers, table.c.log_id.is_not(None)):
            while log_id in parents and needed.get(log_id, -1) < head:
                needed[log_id] = head
                log_id, head = parents[log_id].parent_id, min(head, parents[log_id].fork_at)
    for log_id in parents:
        unreached = entries.c.position > needed.get(log_id, 0)
        graph.delete(entries, entries.c.log_id == log_id, unreached)
        if log_id not in needed:
            graph.delete(logs, logs.c.id == log_id)


def _append(graph: Graph, new: LogWrite, heads: Mapping[str | None, int]) -> None:
    """`heads` says how far into each log the parent checkpoint points."""
    positions = [entry.position for entry in new.entries]
    is_gapless = new.base <= new.head and positions == list(range(new.base + 1, new.head + 1))
    _require(is_gapless, new, f"needs the entries {new.base + 1} to {new.head}, in order")
    _require(all(entry.id for entry in new.entries), new, "needs an id on every message")
    if (log := _find(graph, new.log_id)) is not None:
        _require(new.fork in (None, (log.parent_id, log.fork_at)), new, "forks elsewhere")
        _require(heads.get(new.log_id) == new.base, new, "must go on from the parent checkpoint")
        if new.entries and _end(graph, log) > new.base:
            raise LogConflictError(f"The transcript {new.log_id} goes on past {new.base} already.")
    else:
        parent_id, fork_at = new.fork or (None, 0)
        _require(new.base == fork_at, new, f"must start from {fork_at}")
        is_shared = new.fork is None or 0 <= fork_at <= heads.get(parent_id, -1)
        _require(is_shared, new, "forks from entries that the parent checkpoint doesn't hold")
        row = {"id": new.log_id, "parent_id": parent_id, "fork_at": fork_at}
        graph.put(logs, [row], replace=False)
    rows = [{"log_id": new.log_id, **entry._asdict()} for entry in new.entries]
    graph.put(entries, rows, replace=False)


def _check_retry(graph: Graph, new: LogWrite, saved: Value | None) -> None:
    is_same = saved is not None and (saved.log_id, saved.head) == (new.log_id, new.head)
    _require(is_same, new, "differs from what this checkpoint was first saved with")
    chosen = graph.select(entries.c.position, entries.c.id)
    rows = graph.rows(chosen, entries.c.log_id == new.log_id, entries.c.position > new.base)
    if {(entry.position, entry.id) for entry in new.entries} - set(map(tuple, rows)):
        raise LogConflictError(f"The transcript {new.log_id} holds other messages there.")


def _find(graph: Graph, log_id: str) -> Any:
    return graph.first(graph.select(*logs.c), logs.c.id == log_id)


def _end(graph: Graph, log: Any) -> int:
    last = graph.select(entries.c.position).with_only_columns(sa.func.max(entries.c.position))
    return int(graph.first(last, entries.c.log_id == log.id)[0] or log.fork_at)


def _require(condition: bool, new: LogWrite, problem: str) -> None:
    if not condition:
        raise InputError(f"The transcript {new.log_id} {problem}.")
