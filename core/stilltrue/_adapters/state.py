"""Framework state, kept faithfully in the ledger: chat transcripts, threads and checkpoints.

No write policy or redaction applies, and `forget` doesn't rewrite it. `erase` deletes it.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from stilltrue._arguments import checked_count, optional_name
from stilltrue._asynchronous import twin
from stilltrue._storage.ledger.state import records as records  # for the checkpointer
from stilltrue._storage.ledger.state import threads
from stilltrue._storage.ledger.state.checkpoints import Checkpoints
from stilltrue.errors import InputError
from stilltrue.memory import Memory
from stilltrue.scope import Scope


class Transcript:
    """One scope's messages in one thread: JSON objects of any shape, in order.

    It goes when the scope is erased, and needs no `link_thread` for that.
    """

    def __init__(self, scope: Scope, thread: str) -> None:
        self._ledger = scope._parts.ledger
        self._scope = scope.name
        self._thread = thread_name(thread)

    def append(self, messages: Iterable[Mapping[str, Any]]) -> None:
        """Adds all of the messages, side by side, or none."""
        if encoded := _encoded(messages):
            with self._ledger.write() as connection:
                threads.append_messages(connection, self._scope, self._thread, encoded)

    def read(self, last: int | None = None) -> list[dict[str, Any]]:
        """All the messages, or the `last` so many, oldest first."""
        count = None if last is None else checked_count(last, "`last`")
        with self._ledger.read() as connection:
            found = threads.read_messages(connection, self._scope, self._thread, count)
        return [json.loads(message) for message in found]

    def replace(self, messages: Iterable[Mapping[str, Any]]) -> None:
        """Swaps the whole transcript in one step."""
        encoded = _encoded(messages)
        with self._ledger.write() as connection:
            threads.replace_messages(connection, self._scope, self._thread, encoded)

    def clear(self) -> None:
        """Deletes the transcript. What the scope remembers of it stays."""
        self.replace(())

    aappend = twin(append)
    aread = twin(read)
    areplace = twin(replace)
    aclear = twin(clear)


def checkpoints_of(memory: Memory, is_replayed: Callable[[str], bool]) -> Checkpoints:
    return Checkpoints(memory._parts.ledger, is_replayed)


def link_thread(scope: Scope, thread: str) -> None:
    """Makes erasing the scope delete the thread's checkpoints. Repeating it costs one read."""
    if scope.name not in thread_scopes(scope.memory, thread):
        with scope._parts.ledger.write() as connection:
            threads.link(connection, threads.lock(connection, thread_name(thread)), scope.name)


def thread_scopes(memory: Memory, thread: str) -> list[str]:
    """The names of the scopes that the thread is linked to, sorted."""
    with memory._parts.ledger.read() as connection:
        return threads.scopes_of(connection, thread_name(thread))


def thread_name(thread: object) -> str:
    """Numbers and UUIDs count as their text."""
    if (name := optional_name(thread, "A thread's id")) is None:
        raise InputError("A thread's id is empty.")
    return name


def json_text(value: object, what: str) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{what} must be JSON data: {error}.") from error


def _encoded(messages: Iterable[Mapping[str, Any]]) -> list[str]:
    batch = list(messages)
    if not all(isinstance(message, Mapping) for message in batch):
        raise InputError("A transcript takes a list of dicts.")
    return [json_text(dict(message), "A transcript's message") for message in batch]
