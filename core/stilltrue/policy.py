"""What an application can change about what is kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from stilltrue.errors import InputError
from stilltrue.records import Episode


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    """What is never stored, and for how long the rest is.

    never_store: topics, such as "health" or "salary". A sentence on one is withheld.
    veto: sees each message, with secrets redacted, and returns True or a reason to drop it.
    retention: consolidation destroys messages older than this, with what only they support.
    """

    never_store: Sequence[str] = ()
    veto: Callable[[Episode], bool | str | None] | None = None
    retention: timedelta | None = None

    def __post_init__(self) -> None:
        topics = (self.never_store,) if isinstance(self.never_store, str) else self.never_store
        object.__setattr__(self, "never_store", tuple(topics))
        if not all(isinstance(topic, str) and topic.strip() for topic in self.never_store):
            raise InputError("`never_store` must be a list of topics, each a non-empty string.")
        if self.veto is not None and not callable(self.veto):
            raise InputError("`veto` must be a function of a message.")
        if self.retention is not None and not (
            isinstance(self.retention, timedelta) and self.retention > timedelta()
        ):
            raise InputError("`retention` must be a positive timedelta.")
