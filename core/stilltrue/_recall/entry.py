"""One line of a context, from memory or from the application's own retrieval results."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, TypeAlias

from stilltrue._arguments import storable
from stilltrue._text.sentences import Span
from stilltrue.errors import InputError
from stilltrue.records import Kind, Status

_SURELY_A_HAZARD = 5.5


class Section(StrEnum):
    """The headings of a context, in their order."""

    ALWAYS = "Always applies"
    VALUES = "Values"
    PROFILE = "Profile"
    OPEN = "Open"
    HISTORY = "History"
    LAST = "Last conversation"
    DOCUMENTS = "Documents"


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
    lasting: float = 0.0  # the chance that what it states will ever be needed
    guess: float | None = None  # its chance, where nothing is likely to answer the question
    omit_because: str | None = None
    label: str | None = None
    sources: tuple[str, ...] = ()
    beliefs: tuple[str, ...] = ()
    episode_key: int = 0
    start: int = 0
    section: Section | None = None  # where it isn't that of its kind
    struck: tuple[Span, ...] = ()  # in the episode's text
    shown: str | None = None  # its line, once that has been made
    companions: tuple["Entry", ...] = ()

    @property
    def score(self) -> float:
        return sum(self.parts.values())

    def covers(self, other: "Entry") -> bool:
        return (
            0 != self.episode_key == other.episode_key
            and (other.status is not Status.CURRENT or self.status is Status.CURRENT)
            and self.start <= other.start
            and other.start + len(other.text) <= self.start + len(self.text)
        )


def is_standing(parts: Mapping[str, float]) -> bool:
    """Whether it is an instruction that applies, or a hazard that surely does."""
    return "instruction" in parts or parts.get("safety", 0.0) >= _SURELY_A_HAZARD


Documents: TypeAlias = Iterable[str | Mapping[str, Any]]


def document_entries(documents: Documents) -> list[Entry]:
    """Each is a string, or a dict with `text` and optionally `id` and `source`, best first."""
    if isinstance(documents, str | Mapping):
        documents = [documents]
    if not isinstance(documents, Iterable):
        raise InputError(f"`documents` must be a list, not {type(documents).__name__}.")
    entries = []
    for rank, document in enumerate(documents, 1):
        fields = document if isinstance(document, Mapping) else {"text": document}
        text, source = fields.get("text", fields.get("content")), fields.get("source")
        if not isinstance(text, str):
            raise InputError(f"Document {rank} must be a string, or a dict with a `text` string.")
        if text.strip():
            entries.append(
                Entry(
                    id=str(fields.get("id") or f"document-{rank}"),
                    kind=Kind.DOCUMENT,
                    text=storable(text.strip()),
                    name=storable(str(source)) if source else None,
                    parts={"rank": 1 / rank},
                )
            )
    return entries
