"""The records that the ledger holds, as the rest of the core sees them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from stilltrue._models.vectors import Vectors
from stilltrue._text.sentences import Span
from stilltrue.records import Status

# Passages and claims are numbered within their episode, so one integer names either.
_NUMBER_BITS = 20
_CLAIM_FLAG = 1 << (_NUMBER_BITS - 1)
_STATUS_ORDER = {status: rank for rank, status in enumerate(Status)}


def passage_key(episode_key: int, number: int) -> int:
    return episode_key << _NUMBER_BITS | number


def claim_key(episode_key: int, number: int) -> int:
    return episode_key << _NUMBER_BITS | _CLAIM_FLAG | number


def episode_key_of(key: int) -> int:
    return key >> _NUMBER_BITS


def is_claim(key: int) -> bool:
    return bool(key & _CLAIM_FLAG)


def number_of(key: int) -> int:
    return key & (_CLAIM_FLAG - 1)


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=_STATUS_ORDER.__getitem__, default=Status.CURRENT)


class Origin(StrEnum):
    """Which call wrote an episode."""

    OBSERVED = "observed"
    STATED = "stated"
    VALUE = "value"
    CONSTANT = "constant"


class Modality(StrEnum):
    """How a claim was put. Only the first three become beliefs."""

    ASSERTED = "asserted"
    PLANNED = "planned"
    PASSING = "passing"
    PAST = "past"
    HYPOTHETICAL = "hypothetical"
    QUOTED = "quoted"
    ASKED = "asked"


class Signal(StrEnum):
    """What a claim's wording says about earlier ones."""

    NONE = "none"
    CHANGE = "change"
    END = "end"
    ADD = "add"
    SAME = "same"


class Relation(StrEnum):
    """How a later claim bears on an earlier one."""

    REPEATS = "repeats"
    SUPERSEDES = "supersedes"
    CONTESTS = "contests"
    YIELDS = "yields"  # the earlier one wins
    APART = "apart"  # both hold, and are best read together


class Author(StrEnum):
    """Who proposed a claim or a link, from the least to the most authoritative."""

    LOCAL = "local"
    LLM = "llm"
    CONSOLIDATION = "consolidation"
    USER = "user"

    @property
    def authority(self) -> int:
        return _AUTHORITY[self]


_AUTHORITY = {author: rank for rank, author in enumerate(Author)}


@dataclass(frozen=True, slots=True)
class StoredScope:
    """`version` counts the scope's writes; `secret` keys its digests."""

    key: int
    name: str
    version: int
    secret: bytes = field(repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredEpisode:
    key: int
    id: str
    origin: Origin
    role: str
    name: str | None
    thread: str | None
    at: datetime
    learnt_at: datetime
    text: str
    digest: bytes
    passages: tuple[Span, ...]
    faded: bool = False
    uses: int = 0
    used_at: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    """What an extractor found in `episode.text[start:end]`.

    `subject` is normalised: "user" or the speaker's name, "oda", "user's sister", "launch".
    `note` is shown beside the quote. `label` makes the claim a value that `get` finds.
    `features` is JSON that the matcher and the world model read.
    """

    start: int
    end: int
    text: str
    subject: str
    attribute: str
    value: str
    modality: Modality = Modality.ASSERTED
    signal: Signal = Signal.NONE
    negated: bool = False
    single: bool = False
    confidence: float = 1.0
    salience: float = 0.5
    valid_from: datetime | None = None
    expires_at: datetime | None = None
    note: str | None = None
    label: str | None = None
    author: Author = Author.LOCAL
    features: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredClaim:
    """A claim in the ledger. A belief is the claims that share a `belief_id`.

    `belief_id`, `status` and `valid_to` are derived from the links, `retracted_at` and
    `closed_at`, which keeps a claim superseded once its successor has been destroyed.
    `at`, `role` and `name` are the episode's.
    """

    key: int
    id: str
    claim: Claim
    at: datetime
    role: str
    name: str | None
    belief_id: str
    status: Status = Status.CURRENT
    valid_to: datetime | None = None
    retracted_at: datetime | None = None
    closed_at: datetime | None = None
    faded: bool = False

    @property
    def episode_key(self) -> int:
        return self.key >> _NUMBER_BITS

    @property
    def began(self) -> datetime:
        """Since when it has held: when it was said, or the earlier date that it gives."""
        return min(self.claim.valid_from or self.at, self.at)

    @property
    def order(self) -> tuple[datetime, int]:
        """Event time, with arrival breaking ties."""
        return self.at, self.key


@dataclass(frozen=True, slots=True)
class Link:
    earlier: int
    later: int
    relation: Relation
    reason: str
    author: Author = Author.LOCAL


@dataclass(frozen=True, slots=True)
class Bundle:
    """An episode with what hangs on it: the unit of the change log.

    `encodings` has one row a claim; `links` are those whose later claim is one of these.
    """

    episode: StoredEpisode
    claims: tuple[StoredClaim, ...]
    encodings: tuple[Vectors, ...]
    links: tuple[Link, ...]
