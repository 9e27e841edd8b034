"""Checks every record to be loaded, ours or mem0's, before anything is written."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from functools import partial
from itertools import islice
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictStr,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel

from stilltrue import _limits
from stilltrue._arguments import flat_metadata, optional_name, optional_time, storable
from stilltrue._beliefs.decay import USES_LIKE_A_MENTION
from stilltrue._messages import Message, checked_role
from stilltrue._storage.ledger.claims import claim_from_json
from stilltrue._storage.ledger.state import RECORD_TYPES
from stilltrue._storage.records import (
    Author,
    FullClaim,
    Modality,
    Origin,
    Ruling,
    Signal,
    StoredClaim,
    StoredEpisode,
)
from stilltrue._text.forgotten import KEY_BYTES, TOMBSTONE_BYTES
from stilltrue._text.grammar import About
from stilltrue._text.notes import in_own_voice
from stilltrue._upkeep.transfer import VERSION
from stilltrue._write.observe import new_episode
from stilltrue._write.transaction import ANALYSE
from stilltrue.errors import InputError
from stilltrue.records import Relation, Status

MOST_RECORDS = 1_000_000
_USERS_SHOWN = 20

_as_name = BeforeValidator(partial(optional_name, what="It"))
_as_time = BeforeValidator(lambda value: optional_time(value or None, "It"))
Text = Annotated[
    StrictStr,
    BeforeValidator(lambda text: storable(text) if isinstance(text, str) else text),
    Field(max_length=_limits.MESSAGE_CHARACTERS),
]
Id = Annotated[str, _as_name]
Name = Annotated[str | None, _as_name]
Time = Annotated[datetime, _as_time]
OptionalTime = Annotated[datetime | None, _as_time]
Role = Annotated[str, AfterValidator(partial(checked_role, what="It"))]
Flat = Annotated[dict[str, Any], BeforeValidator(flat_metadata)]
Count = Annotated[int, Field(strict=True, ge=0), AfterValidator(lambda count: min(count, 2**30))]
Share = Annotated[float, Field(strict=True, ge=0, le=1)]


class _Record(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_is_missing(cls, data: object) -> object:
        return (
            {k: v for k, v in data.items() if v is not None} if isinstance(data, Mapping) else data
        )


class _Features(_Record):
    about: About
    who: list[Text] = []
    plural: StrictBool = False
    terms: list[Text] = []
    attributes: dict[Text, Share]
    needs: dict[Text, Share]
    changes: Share
    hedged: StrictBool = False
    answers: StrictBool = False
    aliases: list[tuple[Text, Text]] = []
    nodes: list[Text] = []
    tags: list[Text] = []


class _Value(_Record):
    data: StrictStr = Field(alias="json")


class _Claim(_Record):
    start: Count
    end: Count
    text: Text
    subject: Text
    attribute: Text
    value: Text
    modality: Modality
    signal: Signal
    negated: StrictBool
    single: StrictBool
    confidence: Share
    salience: Share
    valid_from: OptionalTime = None
    expires_at: OptionalTime = None
    lapses: list[tuple[Text, Time]] = []
    note: Text | None = None
    label: Text | None = None
    author: Author
    reader: Name = None
    features: _Features | _Value

    def quoting(self, episode: StoredEpisode) -> FullClaim:
        if (
            not self.text
            or self.end - self.start != len(self.text)
            or self.text != episode.text[self.start : self.end]
        ):
            raise InputError(
                "A claim doesn't quote its message. To change a belief, use correct()."
            )
        claim = claim_from_json(
            self.model_dump(mode="json", exclude_none=True, by_alias=True), episode.id
        )
        try:
            if episode.origin is Origin.VALUE or claim.data is not None:
                json.loads(claim.data or "")
                return claim
        except (ValueError, RecursionError) as error:
            raise InputError("A value's `json` is damaged.") from error
        return replace(
            claim, reader=claim.reader or ("llm@0" if claim.author is Author.LLM else "local@0")
        )


class NamedLink(_Record):
    """Keys belong to one store, so an export links claims by id."""

    earlier: Id
    relation: Relation
    reason: Text
    author: Author
    words: tuple[Text, ...] = ()

    @model_validator(mode="after")
    def _tell_a_correction_from_a_reading(self) -> Self:
        if self.reason == "corrected by the assistant":  # the first exports put it down to an LLM
            self.author = Author.ASSISTANT
        return self


class _StoredClaim(_Record):
    id: Id
    belief: Name = None
    status: Status
    valid_to: OptionalTime = None
    retracted_at: OptionalTime = None
    closed_at: OptionalTime = None
    faded: StrictBool = False
    claim: _Claim
    overruled: _Claim | None = None
    struck: list[tuple[Text, Time]] = []
    links: list[NamedLink] = []


class Place(_Record):
    message: Id
    start: Count
    end: Count


class NamedDecision(_Record):
    words: Place
    ruling: Ruling
    at: Time
    earlier: Place | None = None
    relation: Relation | None = None
    reason: Text = ""
    author: Author = Author.USER
    struck: Text = ""


class _Episode(_Record):
    id: Id
    origin: Origin
    role: Role
    name: Name = None
    thread: Name = None
    at: Time
    learnt_at: OptionalTime = None
    text: Text
    metadata: Flat = {}
    expires: OptionalTime = None
    faded: StrictBool = False
    uses: Count = 0
    used_at: OptionalTime = None
    reader: Name = None
    llm_reader: Name = None
    rejected: tuple[tuple[Count, Count], ...] = ()
    decisions: list[NamedDecision] | None = None
    queued: list[StrictStr] = []
    claims: list[_StoredClaim] = []


class _Forgotten(_Record):
    hashes: list[
        Annotated[
            str,
            Field(pattern=f"^(?i:[0-9a-f]{{{2 * KEY_BYTES}}}|[0-9a-f]{{{2 * TOMBSTONE_BYTES}}})$"),
        ]
    ] = []


class _Mem0(_Record):
    """Its JavaScript client writes the names in camel case."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    id: Id
    memory: Text
    role: Role | None = None
    attributed_to: Any = None
    actor_id: Name = None
    agent_id: Any = None
    run_id: Any = None
    created_at: OptionalTime = None
    updated_at: OptionalTime = None
    expiration_date: OptionalTime = None
    metadata: Flat = {}

    def message(self) -> Message:
        role = self.role or ("assistant" if self.attributed_to == "assistant" else "user")
        expires = self.expiration_date
        if expires and expires.time() == time():
            expires += timedelta(days=1)  # mem0 keeps a memory through its last day
        return Message(
            role=role,
            text=in_own_voice(self.memory) if role == "user" else self.memory,
            name=self.actor_id,
            id=self.id,
            # mem0 rewrites a memory in place, so its words date from the last update.
            at=self.updated_at or self.created_at,
            metadata=flat_metadata(
                {"agent_id": self.agent_id, "run_id": self.run_id, **self.metadata}
            ),
            expires=expires,
        )


@dataclass(frozen=True, slots=True)
class Incoming:
    """`links` are by their later claim's id, and `struck` by their earlier one's."""

    episode: StoredEpisode
    claims: list[StoredClaim]
    links: dict[str, list[NamedLink]]
    struck: dict[str, list[tuple[str, datetime]]]
    decisions: list[NamedDecision]
    queued: frozenset[str]


@dataclass(slots=True)
class Batch:
    episodes: dict[str, Incoming] = field(default_factory=dict)
    buried: set[bytes] = field(default_factory=set)
    state: list[Mapping[str, Any]] = field(default_factory=list)
    from_mem0: list[Message] = field(default_factory=list)


def read_batch(records: object) -> Batch:
    batch, found = Batch(), listed(records)
    if len(users := mem0_users(found)) > 1:
        raise InputError(
            f"These records are of {len(users):,} users: {named(users)}. Load each user's into "
            "a scope of their own: pass only that user's records, or give the command --user-id."
        )
    for number, record in enumerate(found, 1):
        try:
            _add(batch, record)
        except InputError as error:
            raise InputError(f"Record {number:,} can't be loaded. {error}") from error
        except ValidationError as error:
            first = error.errors()[0]  # its own message would quote stored text
            place = ".".join(
                str(part) for part in first["loc"] if not str(part).startswith("function-")
            )
            cause = first["msg"].removeprefix("Value error, ").rstrip(".")
            raise InputError(f"Record {number:,} can't be loaded. `{place}`: {cause}.") from None
    if batch.from_mem0 and (batch.episodes or batch.buried or batch.state):
        raise InputError("These records mix mem0's with stilltrue's. Load each kind on its own.")
    if len(batch.from_mem0) > _limits.BATCH_MESSAGES:
        raise InputError(f"Load at most {_limits.BATCH_MESSAGES:,} of mem0's records at a time.")
    ids = [stored.id for each in batch.episodes.values() for stored in each.claims]
    if len(set(ids)) < len(ids):
        raise InputError("Two claims have the same id. Load the records as export() gave them.")
    return batch


def listed(records: object) -> list[Any]:
    """Takes a list, one record, or what mem0's `get_all` returns."""
    if isinstance(records, Mapping):
        lists = (records.get(name) for name in ("results", "memories"))
        records = next((each for each in lists if isinstance(each, list)), [records])
    if isinstance(records, str | bytes) or not isinstance(records, Iterable):
        raise InputError(f"Pass a list of records, not {type(records).__name__}.")
    found = list(islice(records, MOST_RECORDS + 1))
    if len(found) > MOST_RECORDS:
        raise InputError(f"Load at most {MOST_RECORDS:,} records at a time.")
    return found


def mem0_user(record: object) -> str | None:
    if not isinstance(record, Mapping) or "memory" not in record:
        return None
    user = record.get("user_id", record.get("userId"))
    return None if user in (None, "") else str(user)


def mem0_users(records: Iterable[object]) -> list[str]:
    return sorted(set(filter(None, map(mem0_user, records))))


def named(users: list[str]) -> str:
    shown = ", ".join(repr(user[:60]) for user in users[:_USERS_SHOWN])
    return f"{shown}, ..." if len(users) > _USERS_SHOWN else shown or "none"


def _add(batch: Batch, raw: object) -> None:
    if not isinstance(raw, Mapping):
        raise InputError(f"An object was expected, not {type(raw).__name__}.")
    if "memory" in raw:
        batch.from_mem0.append(_Mem0.model_validate(raw).message())
    elif (version := raw.get("version")) is None:
        raise InputError(
            "It has neither an export's `version` nor mem0's `memory`. "
            "For a chat history, use observe() or 'stilltrue import'."
        )
    elif version != VERSION:
        raise InputError(f"It is in format {version!r}, not {VERSION}. Upgrade stilltrue.")
    elif (kind := raw.get("type")) == "episode":
        incoming = _incoming(_Episode.model_validate(raw))
        if batch.episodes.setdefault(incoming.episode.id, incoming) != incoming:
            raise InputError("An earlier record has the same id and other content.")
    elif kind == "forgotten":
        batch.buried.update(map(bytes.fromhex, _Forgotten.model_validate(raw).hashes))
    elif isinstance(kind, str) and kind in RECORD_TYPES:
        batch.state.append(raw)
    else:
        raise InputError(f"`type` must be episode, forgotten, {', '.join(RECORD_TYPES)}.")


def _incoming(record: _Episode) -> Incoming:
    if not record.text.strip():
        raise InputError("`text` can't be empty.")
    if record.role == "system":
        raise InputError("System prompts are not memories.")
    if record.origin is Origin.CONSTANT and (
        record.claims or len(record.text) > _limits.CONSTANT_CHARACTERS
    ):
        raise InputError(
            f"A constant has no claims, and at most {_limits.CONSTANT_CHARACTERS} characters."
        )
    if record.origin is Origin.VALUE and len(record.claims) != 1:
        raise InputError("A value has exactly one claim.")
    if record.decisions is None:
        _fill_in_first_export(record)
    message = Message(
        role=record.role, text=record.text, name=record.name, at=record.at, thread=record.thread
    )
    episode = replace(
        new_episode(message, record.id, record.text, record.origin, record.learnt_at or record.at),
        **record.model_dump(
            include={"faded", "uses", "used_at", "reader", "llm_reader", "rejected"}
        ),
        metadata=record.metadata,
        expires=record.expires,
    )
    claims = [
        StoredClaim(
            key=0,
            id=each.id,
            claim=each.claim.quoting(episode),
            at=episode.at,
            role=episode.role,
            name=episode.name,
            belief_id=each.belief or each.id,
            status=each.status,
            valid_to=each.valid_to,
            faded=each.faded,
            overruled=each.overruled.quoting(episode) if each.overruled else None,
        )
        for each in record.claims
    ]
    links = {each.id: each.links for each in record.claims}
    struck = {each.id: each.struck for each in record.claims}
    decisions = record.decisions or []
    return Incoming(episode, claims, links, struck, decisions, frozenset(record.queued))


def _fill_in_first_export(record: _Episode) -> None:
    """Those named no reader, and had decisions only as marks and links on their claims."""
    record.decisions = []
    if record.origin in (Origin.OBSERVED, Origin.STATED) and (
        record.claims or ANALYSE not in record.queued
    ):
        record.reader = "local@0"
    for each in record.claims:
        if any(link.author is Author.ASSISTANT for link in each.links):
            each.claim.author = Author.ASSISTANT
        if Author.LLM in (each.claim.author, *(link.author for link in each.links)):
            record.llm_reader = "llm@0"
        marks = {Ruling.RETRACTED: each.retracted_at, Ruling.ENDED: each.closed_at}
        if record.uses >= USES_LIKE_A_MENTION and not (each.valid_to or each.claim.expires_at):
            marks[Ruling.RESTORED] = record.used_at
        words = Place(message=record.id, start=each.claim.start, end=each.claim.end)
        record.decisions += [
            NamedDecision(words=words, ruling=r, at=at) for r, at in marks.items() if at
        ]
