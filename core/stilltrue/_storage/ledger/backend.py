"""What differs between the databases that can hold a ledger."""

from contextlib import AbstractContextManager
from typing import Protocol

import sqlalchemy as sa

# How long anything that a reply is waiting for may take.
READ_SECONDS = 10
WRITE_SECONDS = 60


class Backend(Protocol):
    engine: sa.Engine
    location: str  # safe to show

    def begin_read(self, connection: sa.Connection) -> None: ...

    def begin_write(self, connection: sa.Connection) -> None: ...

    def begin_exclusive(self, connection: sa.Connection) -> None:
        """Begins a write that may take long, once all others have ended, and keeps them out."""

    def make_room(self, connection: sa.Connection) -> None:
        """Makes whatever has to exist before the tables do."""

    def opening(self) -> AbstractContextManager[object]:
        """Held while the format is checked and brought up to date."""

    def queue(self) -> AbstractContextManager[object]:
        """Held by this process's writers."""

    def mutex(
        self, number: int, outer: sa.Connection | None
    ) -> AbstractContextManager[sa.Connection | None]:
        """A lock among all who use the store, which blocks no transaction.

        If it takes up a connection, it gives that. `outer` is the one that another lock took.
        """

    def scrub(self) -> None: ...

    def explain(self, error: BaseException) -> str:
        """The cause and the remedy, with no password and no stored text."""

    def after_fork(self) -> None: ...
