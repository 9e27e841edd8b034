"""Checkpoints of a graph's state, by thread."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from stilltrue._arguments import checked_scope
from stilltrue._storage.ledger.database import Connection
from stilltrue._storage.ledger.state import ancestry, checkpoints, logs, pruning, threads
from stilltrue._storage.ledger.state.graph import Graph
from stilltrue._storage.ledger.state.pruning import IsReplayed
from stilltrue._storage.ledger.state.records import (
    Address,
    Checkpoint,
    Entry,
    History,
    LogWrite,
    Write,
)
from stilltrue.errors import InputError

if TYPE_CHECKING:
    from stilltrue.memory import Memory

_NO_THREAD = 0  # keys start at 1


class Checkpoints:
    """Every write holds its thread's lock, and links the thread to `scope` if one is given."""

    def __init__(self, memory: "Memory", is_replayed: IsReplayed) -> None:
        self._ledger = memory._parts.ledger
        self._is_replayed = is_replayed

    def save(
        self, checkpoint: Checkpoint, log_writes: Mapping[str, LogWrite], scope: str | None
    ) -> None:
        with self._writing(checkpoint.address, scope) as graph:
            if log_writes:
                logs.write(graph, checkpoint, log_writes)
            checkpoints.save(graph, checkpoint)

    def save_writes(self, address: Address, writes: Sequence[Write], scope: str | None) -> None:
        with self._writing(address, scope) as graph:
            checkpoints.save_writes(graph, address.id, writes)

    def load(self, address: Address) -> Checkpoint | None:
        """An empty id means the latest."""
        with self._reading(address) as graph:
            return checkpoints.load(graph, address.thread, address.id)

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
        thread: str | None = None,
        namespace: str | None = None,
        id: str | None = None,
        before: str | None = None,
        limit: int | None = None,
    ) -> list[Address]:
        """The checkpoints that meet every condition given, newest first."""
        with self._ledger.read() as connection:
            return checkpoints.addresses(
                connection, thread=thread, namespace=namespace, id=id, before=before, limit=limit
            )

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
        with self._ledger.write() as connection:
            threads.delete(connection, thread)

    def delete_runs(self, run_ids: Iterable[str]) -> None:
        with self._ledger.write() as connection:
            found = [checkpoints.addresses(connection, run_id=run_id) for run_id in run_ids]
            doomed = _by_graph(address for each in found for address in each)
            for (thread, namespace), ids in sorted(doomed.items()):
                self._delete(connection, thread, namespace, ids)

    def keep_latest(self, thread: str) -> None:
        """Deletes all but the latest checkpoint of each graph in the thread."""
        with self._ledger.write() as connection:
            found = _by_graph(checkpoints.addresses(connection, thread=thread))
            for (_, namespace), newest_first in found.items():
                self._delete(connection, thread, namespace, newest_first[1:])

    def _delete(self, connection: Connection, thread: str, namespace: str, ids: list[str]) -> None:
        if ids:
            graph = Graph(connection, threads.lock(connection, thread), namespace)
            pruning.delete(graph, ids, self._is_replayed)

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


def _by_graph(addresses: Iterable[Address]) -> dict[tuple[str, str], list[str]]:
    ids = defaultdict(list)
    for address in addresses:
        ids[address.thread, address.namespace].append(address.id)
    return ids
