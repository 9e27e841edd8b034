"""Saves, loads, lists and deletes the checkpoints of a graph's state, by thread."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from stilltrue._arguments import checked_scope
from stilltrue._storage.ledger.database import Connection, Ledger
from stilltrue._storage.ledger.state import ancestry, logs, pieces, schema, threads
from stilltrue._storage.ledger.state.graph import WRITE_COLUMNS, Condition, Graph
from stilltrue._storage.ledger.state.records import (
    Address,
    Checkpoint,
    Entry,
    History,
    LogWrite,
    Write,
)
from stilltrue._storage.ledger.state.schema import checkpoint_values, checkpoint_writes, checkpoints
from stilltrue.errors import InputError

_NO_THREAD = 0  # keys start at 1


class Checkpoints:
    """Every write holds its thread's lock, and links the thread to `scope` if one is given.

    `is_replayed` tells whether a channel with no value may have to be rebuilt from its history.
    Pass `share=False` for payloads that never have bytes in common, such as encrypted ones.
    """

    def __init__(self, ledger: Ledger, is_replayed: Callable[[str], bool]) -> None:
        self._ledger = ledger
        self._is_replayed = is_replayed

    def save(
        self,
        checkpoint: Checkpoint,
        log_writes: Mapping[str, LogWrite],
        scope: str | None,
        *,
        share: bool = True,
    ) -> None:
        row = {
            "id": checkpoint.address.id,
            "parent_id": checkpoint.parent_id,
            "run_id": checkpoint.run_id,
            "versions": json.dumps(checkpoint.versions),
            "metadata": checkpoint.metadata,
            "body": checkpoint.body,
        }
        changed = [
            {"channel": channel, "version": checkpoint.versions[channel], **value._asdict()}
            for channel, value in checkpoint.values.items()
        ]
        with self._writing(checkpoint.address, scope) as graph:
            if log_writes:
                logs.write(graph, checkpoint, log_writes)
            graph.put(checkpoints, [row], replace=True)
            graph.put(
                checkpoint_values, _packed(graph, changed) if share else changed, replace=True
            )

    def save_writes(
        self, address: Address, writes: Sequence[Write], scope: str | None, *, share: bool = True
    ) -> None:
        with self._writing(address, scope) as graph:
            for replace in (False, True):
                chosen = [write for write in writes if (write.position < 0) is replace]
                rows = [{"checkpoint_id": address.id, **write._asdict()} for write in chosen]
                graph.put(
                    checkpoint_writes, _packed(graph, rows) if share else rows, replace=replace
                )

    def load(self, address: Address) -> Checkpoint | None:
        """An empty id means the latest."""
        named = [checkpoints.c.id == address.id] if address.id else []
        with self._reading(address) as graph:
            latest = graph.select(*checkpoints.c).order_by(checkpoints.c.id.desc()).limit(1)
            if (row := graph.first(latest, *named)) is None:
                return None
            versions = json.loads(row.versions)
            own = checkpoint_writes.c.checkpoint_id == row.id
            pending = sorted(Write(*each) for each in graph.rows(graph.select(*WRITE_COLUMNS), own))
            return Checkpoint(
                address=address._replace(id=row.id),
                parent_id=row.parent_id,
                run_id=row.run_id,
                versions=versions,
                metadata=row.metadata,
                body=row.body,
                values=ancestry.whole_values(graph, versions),
                writes=[w._replace(payload=pieces.unpack(graph, w.payload)) for w in pending],
            )

    def histories(self, address: Address, channels: Collection[str]) -> dict[str, History]:
        with self._reading(address) as graph:
            return ancestry.histories(graph, address.id, channels)

    def log(self, address: Address, log_id: str, head: int) -> tuple[list[Entry], bool]:
        """The entries up to `head`, and whether the log has later ones."""
        with self._reading(address) as graph:
            return logs.read(graph, log_id, head)

    def addresses(
        self,
        *,
        thread: str | None,
        namespace: str | None,
        id: str | None,
        before: str | None,
        limit: int | None,
    ) -> list[Address]:
        """The checkpoints that meet every condition given, newest first."""
        equal = [
            (schema.threads.c.name, thread),
            (checkpoints.c.namespace, namespace),
            (checkpoints.c.id, id),
        ]
        conditions = [column == wanted for column, wanted in equal if wanted is not None]
        conditions += [checkpoints.c.id < before] if before else []
        with self._ledger.read() as connection:
            return _addresses(connection, *conditions, limit=limit)

    def copy_thread(self, source: str, target: str) -> None:
        with self._ledger.write() as connection:
            if source == target or threads.find(connection, source) is None:
                return
            keys = {name: threads.lock(connection, name) for name in sorted((source, target))}
            if not threads.is_empty(connection, keys[target]):
                raise InputError(
                    f"The thread {target!r} has checkpoints. Delete it, or copy to a new one."
                )
            threads.copy(connection, keys[source], keys[target])

    def delete_thread(self, thread: str) -> None:
        with self._deleting() as connection:
            threads.delete(connection, thread)

    def delete_runs(self, run_ids: Iterable[str]) -> None:
        with self._deleting() as connection:
            found = [_addresses(connection, checkpoints.c.run_id == run_id) for run_id in run_ids]
            doomed = _by_graph(address for each in found for address in each)
            for (thread, namespace), ids in sorted(doomed.items()):
                self._delete(connection, thread, namespace, ids)

    def keep_latest(self, thread: str) -> None:
        """Deletes all but the latest checkpoint of each graph in the thread."""
        with self._deleting() as connection:
            found = _by_graph(_addresses(connection, schema.threads.c.name == thread))
            for (_, namespace), newest_first in found.items():
                self._delete(connection, thread, namespace, newest_first[1:])

    def _delete(self, connection: Connection, thread: str, namespace: str, ids: list[str]) -> None:
        if ids:
            graph = Graph(connection, threads.lock(connection, thread), namespace)
            ancestry.prune(graph, ids, self._is_replayed)

    @contextmanager
    def _deleting(self) -> Iterator[Connection]:
        with self._ledger.write() as connection:
            yield connection
        self._ledger.scrub()

    @contextmanager
    def _reading(self, address: Address) -> Iterator[Graph]:
        with self._ledger.read() as connection:
            key = threads.find(connection, address.thread) or _NO_THREAD
            yield Graph(connection, key, address.namespace)

    @contextmanager
    def _writing(self, address: Address, scope: str | None) -> Iterator[Graph]:
        with self._ledger.write() as connection:
            key = threads.lock(connection, address.thread)
            if scope is not None:
                threads.link(connection, key, checked_scope(scope))
            yield Graph(connection, key, address.namespace)


def _packed(graph: Graph, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{**row, "payload": pieces.pack(graph, row["payload"])} for row in rows]


def _addresses(
    connection: Connection, *conditions: Condition, limit: int | None = None
) -> list[Address]:
    statement = (
        sa.select(schema.threads.c.name, checkpoints.c.namespace, checkpoints.c.id)
        .join_from(schema.threads, checkpoints)
        .where(*conditions)
        .order_by(checkpoints.c.id.desc())
        .limit(limit)
    )
    return [Address(*row) for row in connection.execute(statement)]


def _by_graph(addresses: Iterable[Address]) -> dict[tuple[str, str], list[str]]:
    ids = defaultdict(list)
    for address in addresses:
        ids[address.thread, address.namespace].append(address.id)
    return ids
