"""A candidate for the context."""

from dataclasses import dataclass, field
from datetime import datetime

from stilltrue.records import Kind, Status


@dataclass(slots=True, kw_only=True, eq=False)
class Entry:
    """`text` is quoted from `start` in the episode `episode_key`, where there is one.

    `beliefs` are the ids of those that it states. `companions` are later entries without which
    it would mislead.
    """

    id: str
    kind: Kind
    text: str
    parts: dict[str, float] = field(default_factory=dict)
    status: Status = Status.CURRENT
    scope: str | None = None
    shared: bool = False
    role: str | None = None
    name: str | None = None
    at: datetime | None = None
    until: datetime | None = None
    note: str | None = None
    omit_because: str | None = None
    label: str | None = None
    sources: tuple[str, ...] = ()
    beliefs: tuple[str, ...] = ()
    episode_key: int = 0
    start: int = 0
    shown: str | None = None  # its line, once that has been made
    companions: tuple["Entry", ...] = ()

    @property
    def score(self) -> float:
        return sum(self.parts.values())

    def covers(self, other: "Entry") -> bool:
        return (
            0 != self.episode_key == other.episode_key
            and self.start <= other.start
            and other.start + len(other.text) <= self.start + len(self.text)
        )
