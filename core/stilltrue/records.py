"""The records that the public interface returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum


class Status(StrEnum):
    """How far a memory can be trusted, from best to worst."""

    CURRENT = "current"
    CONTESTED = "contested"
    EXPIRED = "expired"
    SUPERSEDED = "superseded"
    RETRACTED = "retracted"


class Kind(StrEnum):
    """What an item of a context is."""

    EPISODE = "episode"
    BELIEF = "belief"
    VALUE = "value"
    CONSTANT = "constant"
    DOCUMENT = "document"


class ContextStatus(StrEnum):
    """How a recall went. `degraded` means that part of search is down."""

    OK = "ok"
    EMPTY = "empty"
    DEGRADED = "degraded"
    UNAVAILABLE = "unavailable"


class Outcome(StrEnum):
    """What a write did with one message."""

    KEPT = "kept"
    EDITED = "edited"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"


class Relation(StrEnum):
    """How a later claim bears on an earlier one."""

    REPEATS = "repeats"
    SUPERSEDES = "supersedes"
    STRIKES = "strikes"  # it outdates some words of the earlier one, and the rest holds
    CONTESTS = "contests"  # they disagree, and either may be right
    DOUBTS = "doubts"  # it may outdate the earlier one, and holds in any case
    YIELDS = "yields"  # it tells of an older state, so the earlier one wins
    APART = "apart"  # both hold, and are best read together


@dataclass(frozen=True, slots=True, kw_only=True)
class Episode:
    """A message, verbatim but for redacted secrets."""

    id: str
    text: str
    role: str
    name: str | None
    thread: str | None
    at: datetime
    faded: bool = False
    status: Status = Status.CURRENT
    metadata: Mapping[str, str | int | float | bool] = field(default_factory=dict, hash=False)
    expires: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    """Words that are worth believing: the first `text` from `start` on, in the message of that id.

    A `subject`, `attribute` or `value` that is left empty is worked out from the words.
    """

    message: str
    text: str
    start: int = 0
    subject: str = ""
    attribute: str = ""
    value: str = ""
    confidence: float = 0.9
    valid_from: datetime | None = None
    expires_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Link:
    """How two claims bear on each other. Their messages' times decide which is the earlier.

    `words` are those of `earlier` that the later claim `STRIKES`.
    """

    earlier: Claim
    later: Claim
    relation: Relation
    reason: str = ""
    words: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Reading:
    """What a reader made of some messages."""

    claims: Sequence[Claim] = ()
    links: Sequence[Link] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Belief:
    """Something held to be true, with the words that it came from.

    In `text`, words between `~~` and `~~` are outdated. `quotes` are verbatim.
    """

    id: str
    text: str
    status: Status
    subject: str
    attribute: str
    value: str
    confidence: float
    strength: float
    valid_from: datetime
    valid_to: datetime | None
    learnt_at: datetime
    sources: tuple[str, ...]
    quotes: tuple[str, ...]
    role: str
    name: str | None
    faded: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Version:
    """A belief and why it has its status. `rival` is the one it displaced, lost to or disputes."""

    belief: Belief
    reason: str
    rival: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class History:
    """The versions of the belief `id`, oldest first. Iterating over it gives them."""

    id: str
    versions: tuple[Version, ...]

    def __iter__(self) -> Iterator[Version]:
        return iter(self.versions)

    def __len__(self) -> int:
        return len(self.versions)


@dataclass(frozen=True, slots=True, kw_only=True)
class Connection:
    """A path through the graph. Each belief leads from one entity to the next, if there is one.

    `outward` says of each step whether its belief speaks of the nearer entity, as "Marek reports
    to Dana" does on the way from Marek.
    """

    entities: tuple[str, ...]
    beliefs: tuple[Belief, ...]
    outward: tuple[bool, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    """One entry of a context. `parts` gives each signal's share of `score`."""

    id: str
    kind: Kind
    text: str
    status: Status = Status.CURRENT
    scope: str | None = None
    role: str | None = None
    name: str | None = None
    at: datetime | None = None
    sources: tuple[str, ...] = ()
    score: float = 0.0
    parts: Mapping[str, float] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Omission:
    """A memory that matched the query and was left out of the context."""

    id: str
    kind: Kind
    scope: str | None
    score: float
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    """The text to give the model, and what went into it."""

    text: str
    tokens: int
    items: tuple[Item, ...]
    status: ContextStatus
    problems: tuple[str, ...] = ()
    omitted: tuple[Omission, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """What a write did to one belief: added, reinforced, struck, superseded or contested it."""

    id: str
    action: str
    text: str
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    """What a write did with one message, and why. `queued` means that work on it goes on."""

    id: str
    outcome: Outcome
    reason: str
    queued: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Receipt:
    """The result of a write: one decision a message, and the beliefs that changed."""

    decisions: tuple[Decision, ...]
    changes: tuple[Change, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Trace:
    """Words that `forget` takes from a memory, or a memory that it leaves."""

    id: str
    kind: Kind
    text: str
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Forgetting:
    """What `forget` did, or with `dry_run` would do.

    `remaining` still mention it, and can be forgotten in turn. `changes` are to other beliefs.
    """

    dry_run: bool
    removed: tuple[Trace, ...]
    remaining: tuple[Trace, ...]
    changes: tuple[Change, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """What a consolidation did, or with `dry_run` would do. `changes` has the details by scope."""

    dry_run: bool
    scopes: int
    reinforced: int = 0
    promoted: int = 0
    merged: int = 0
    settled: int = 0
    expired: int = 0
    faded: int = 0
    deleted: int = 0
    changes: Mapping[str, tuple[Change, ...]] = field(default_factory=dict, hash=False, repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Rereading:
    """What `reread` did, or with `dry_run` would do. `queued` messages are left to the LLM."""

    dry_run: bool
    scopes: int
    messages: int
    queued: int
    changes: Mapping[str, tuple[Change, ...]] = field(hash=False, repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Stats:
    """What a store holds. `counters` has the LLM's calls and tokens."""

    scopes: int
    episodes: int
    faded_episodes: int
    beliefs: Mapping[Status, int] = field(hash=False)
    faded_beliefs: int
    values: int
    constants: int
    queued_jobs: int
    failed_jobs: int
    embedder: str | None
    consolidated_at: datetime | None
    counters: Mapping[str, int] = field(hash=False)
