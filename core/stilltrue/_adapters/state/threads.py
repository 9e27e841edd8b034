"""Links from a thread to its scopes, by which erasure finds the thread's checkpoints."""

from typing import TYPE_CHECKING

from stilltrue._adapters.state.encoding import thread_name
from stilltrue._storage.ledger.state import threads

if TYPE_CHECKING:
    from stilltrue.memory import Memory
    from stilltrue.scope import Scope


def link_thread(scope: "Scope", thread: str) -> None:
    """Makes erasing the scope delete the thread's checkpoints. Repeating it costs one read."""
    if scope.name not in thread_scopes(scope.memory, thread):
        with scope._parts.ledger.write() as connection:
            threads.link(connection, threads.lock(connection, thread_name(thread)), scope.name)


def thread_scopes(memory: "Memory", thread: str) -> list[str]:
    """The names of the scopes that the thread is linked to, sorted."""
    with memory._parts.ledger.read() as connection:
        return threads.scopes_of(connection, thread_name(thread))
