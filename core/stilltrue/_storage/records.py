"""The records that the ledger holds, as the rest of the core sees them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from stilltrue._arguments import Metadata, Where
from stilltrue._models.vectors import Vectors
from stilltrue._text.grammar import About
from stilltrue._text.sentences import Span
from stilltrue.records import Claim, Episode, Relation, Status

# Passages and claims are numbered within their episode, so one integer names either.
_NUMBER_BITS = 20
_CLAIM_FLAG = 1 << (_NUMBER_BITS - 1)
_STATUS_ORDER = {status: rank for rank, status in enumerate(Status)}

Heading = tuple[str, str]  # what a claim is filed under: a kind and a name, such as a tag
Voice = tuple[str, str | None]  # a role and a name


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


class Author(StrEnum):
    """Who proposed a claim or a link, from the least to the most authoritative.

    `LOCAL` is the reader that runs as a message is written, which may be the application's own.
    """

    LOCAL = "local"
    LLM = "llm"
    ASSISTANT = "assistant"
    CONSOLIDATION = "consolidation"
    USER = "user"

    @property
    def authority(self) -> int:
        return _AUTHORITY[self]

    @property
    def decides(self) -> bool:
        """Whether its links are decisions, which no reader could find again."""
        return self in (Author.USER, Author.ASSISTANT)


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
    """`reader` and `llm_reader` are the "name@version" of those that have read it.

    `rejected` are the spans in which the LLM found that the first reader's claim was no fact.
    """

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
    reader: str | None = None
    llm_reader: str | None = None
    rejected: tuple[Span, ...] = ()
    metadata: Metadata = field(default_factory=dict, hash=False)
    expires: datetime | None = None

    @property
    def is_message(self) -> bool:
        """Values and constants are not: nothing reads them or searches for them."""
        return self.origin in (Origin.OBSERVED, Origin.STATED)

    def matches(self, where: Where) -> bool:
        """Whether its metadata has one of the values given for each key. True is not 1."""
        return all(
            any(own == each and isinstance(own, bool) == isinstance(each, bool) for each in values)
            for key, values in where.items()
            for own in [self.metadata.get(key)]
        )

    def public(self, status: Status = Status.CURRENT) -> Episode:
        return Episode(
            id=self.id,
            text=self.text,
            role=self.role,
            name=self.name,
            thread=self.thread,
            at=self.at,
            faded=self.faded,
            status=status,
            metadata=dict(self.metadata),
            expires=self.expires,
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Features:
    """What matching, ranking and the graph need to know of a claim's words.

    `who` has the subject's names and roles, `terms` the stems, and `nodes` the entities that it
    joins. `attributes`, `needs` and `changes` are the heads' probabilities. `tags` are what the
    view files it under. One that `answers` means little without the question before it.
    """

    about: About | None = None
    who: tuple[str, ...] = ()
    plural: bool = False
    terms: tuple[str, ...] = ()
    attributes: Mapping[str, float] = field(default_factory=dict)
    needs: Mapping[str, float] = field(default_factory=dict)
    changes: float = 0.0
    hedged: bool = False
    answers: bool = False
    aliases: tuple[tuple[str, str], ...] = ()
    nodes: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class FullClaim(Claim):
    """A claim that stands at `start` exactly, with all that the core works out about it.

    `subject` is normalised: "user" or the speaker's name, "oda", "user's sister", "launch".
    `lapses` has words of it that hold only until a time, while the rest goes on.
    `note` is shown beside the quote. `label` makes the claim a value that `get` finds, and `data`
    is the JSON of one that was `set`. `reader` is the "name@version" that found it.
    """

    modality: Modality = Modality.ASSERTED
    signal: Signal = Signal.NONE
    negated: bool = False
    single: bool = False
    salience: float = 0.5
    lapses: tuple[tuple[str, datetime], ...] = ()
    note: str | None = None
    label: str | None = None
    data: str | None = None
    author: Author = Author.LOCAL
    reader: str | None = None
    features: Features = field(default_factory=Features, hash=False)

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.text)


class Words(NamedTuple):
    """A stretch of an episode's text. Decisions point at these, and never at a claim."""

    episode_key: int
    start: int
    end: int

    @property
    def span(self) -> Span:
        return self.start, self.end


class Ruling(StrEnum):
    """What was decided about some words."""

    RETRACTED = "retracted"
    RESTORED = "restored"  # they hold, whatever was said or had lapsed by then
    ENDED = "ended"  # they stay superseded, even with their successor gone
    STRUCK = "struck"  # the `struck` among them stay outdated, likewise
    LINKED = "linked"  # they bear on `earlier` words: a correction, or a dispute that was settled


@dataclass(frozen=True, slots=True)
class UserDecision:
    """It outlasts the claims on its words, and is applied again to those that replace them."""

    words: Words
    ruling: Ruling
    at: datetime
    earlier: Words | None = None
    relation: Relation | None = None
    reason: str = ""
    author: Author = Author.USER
    struck: str = ""

    @property
    def subject(self) -> tuple[object, ...]:
        """A later decision on the same subject replaces it."""
        return self.words, self.ruling, self.earlier, self.author, self.struck


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredClaim:
    """A claim in the ledger. A belief is the claims that share a `belief_id`.

    `overruled` is the first reader's claim on the same words, where a stronger author has one.
    `retracted_at` and `closed_at` follow from the user's decisions, and `belief_id`, `status` and
    `valid_to` from those and the links. `at`, `role` and `name` are the episode's.
    """

    key: int
    id: str
    claim: FullClaim
    at: datetime
    role: str
    name: str | None
    belief_id: str
    status: Status = Status.CURRENT
    valid_to: datetime | None = None
    retracted_at: datetime | None = None
    closed_at: datetime | None = None
    faded: bool = False
    overruled: FullClaim | None = None

    @property
    def words(self) -> Words:
        return Words(self.episode_key, *self.claim.span)

    @property
    def episode_key(self) -> int:
        return self.key >> _NUMBER_BITS

    @property
    def headings(self) -> list[Heading]:
        features, label = self.claim.features, self.claim.label
        found = [("id", self.id), ("belief", self.belief_id)]
        if label is not None:
            found += [("label", label)] if self.valid_to else [("label", label), ("held", label)]
        found += [("tag", tag) for tag in features.tags]
        return found + [("term", term) for term in features.terms]

    @property
    def began(self) -> datetime:
        """Since when it has held: when it was said, or the earlier date that it gives."""
        return min(self.claim.valid_from or self.at, self.at)

    @property
    def order(self) -> tuple[datetime, int, int, int]:
        """Event time, with arrival and then the place in the message breaking ties."""
        return self.at, self.key >> _NUMBER_BITS, self.claim.start, self.key


@dataclass(frozen=True, slots=True)
class StoredLink:
    earlier: int
    later: int
    relation: Relation
    reason: str
    author: Author = Author.LOCAL
    words: tuple[str, ...] = ()  # those of the earlier claim that it strikes


@dataclass(frozen=True, slots=True)
class Bundle:
    """An episode with what hangs on it: the unit of the change log.

    `encodings` has one row a claim; `links` are those to and from these claims.
    """

    episode: StoredEpisode
    claims: tuple[StoredClaim, ...]
    encodings: tuple[Vectors, ...]
    links: tuple[StoredLink, ...]
    decisions: tuple[UserDecision, ...]
