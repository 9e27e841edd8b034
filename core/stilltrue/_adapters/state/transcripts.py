"""Chat transcripts."""

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from stilltrue._adapters.state.encoding import json_text, thread_name
from stilltrue._arguments import checked_count
from stilltrue._asynchronous import twin
from stilltrue._storage.ledger.state import transcripts
from stilltrue.errors import InputError

if TYPE_CHECKING:
    from stilltrue.scope import Scope


class Transcript:
    """One scope's messages in one thread: JSON objects of any shape, in order.

    It goes when the scope is erased, and needs no `link_thread` for that.
    """

    def __init__(self, scope: "Scope", thread: str) -> None:
        self._ledger = scope._parts.ledger
        self._scope = scope.name
        self._thread = thread_name(thread)

    def append(self, messages: Iterable[Mapping[str, Any]]) -> None:
        """Adds all of the messages, side by side, or none."""
        if encoded := _encoded(messages):
            with self._ledger.write() as connection:
                transcripts.append(connection, self._scope, self._thread, encoded)

    def read(self, last: int | None = None) -> list[dict[str, Any]]:
        """All the messages, or the `last` so many, oldest first."""
        count = None if last is None else checked_count(last, "`last`")
        with self._ledger.read() as connection:
            found = transcripts.read(connection, self._scope, self._thread, count)
        return [json.loads(message) for message in found]

    def replace(self, messages: Iterable[Mapping[str, Any]]) -> None:
        """Swaps the whole transcript in one step."""
        encoded = _encoded(messages)
        with self._ledger.write() as connection:
            transcripts.replace(connection, self._scope, self._thread, encoded)

    def clear(self) -> None:
        """Deletes the transcript. What the scope remembers of it stays."""
        self.replace(())

    aappend = twin(append)
    aread = twin(read)
    areplace = twin(replace)
    aclear = twin(clear)


def _encoded(messages: Iterable[Mapping[str, Any]]) -> list[str]:
    batch = list(messages)
    if not all(isinstance(message, Mapping) for message in batch):
        raise InputError("A transcript takes a list of dicts.")
    return [json_text(dict(message), "A transcript's message") for message in batch]
