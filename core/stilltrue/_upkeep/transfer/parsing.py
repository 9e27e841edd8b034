"""Turns exported episodes back into records, checking all that recall will rely on."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from itertools import islice
from typing import Any, TypeVar

from stilltrue import _arguments, _limits
from stilltrue._messages import Message, checked_role
from stilltrue._storage.ledger.state import RECORD_TYPES
from stilltrue._storage.records import (
    Author,
    Claim,
    Modality,
    Origin,
    Relation,
    Signal,
    StoredClaim,
    StoredEpisode,
)
from stilltrue._upkeep.transfer import VERSION
from stilltrue._write.forgotten_words import KEY_BYTES, TOMBSTONE_BYTES
from stilltrue._write.observe import ANALYSE, REFINE, new_episode
from stilltrue.errors import InputError
from stilltrue.records import Status

E = TypeVar("E", bound=StrEnum)
T = TypeVar("T")

_LARGEST_COUNT = 2**30


class Fields:
    """A field that is missing or null takes its default, and is an error if it has none."""

    def __init__(self, data: object) -> None:
        if not isinstance(data, Mapping):
            raise InputError(f"An object was expected, not {type(data).__name__}.")
        self._data = data

    def __contains__(self, name: str) -> bool:
        return self._data.get(name) is not None

    def get(self, name: str, kind: type[T], default: T | None = None) -> T:
        value = self._data[name] if name in self else default
        if value is None:
            raise InputError(f"`{name}` is missing.")
        if not isinstance(value, kind):
            raise InputError(f"`{name}` must be {kind.__name__}, not {type(value).__name__}.")
        return value

    def text(self, name: str, limit: int = _limits.MESSAGE_CHARACTERS) -> str:
        return _arguments.storable(_arguments.checked_text(self.get(name, str), f"`{name}`", limit))

    def name(self, name: str) -> str | None:
        return _arguments.optional_name(self._data.get(name), f"`{name}`")

    def id(self, name: str = "id") -> str:
        if (id := self.name(name)) is None:
            raise InputError(f"`{name}` is missing.")
        return id

    def time(self, name: str) -> datetime | None:
        return _arguments.optional_time(self._data.get(name) or None, f"`{name}`")

    def count(self, name: str) -> int:
        count = _arguments.checked_count(self.get(name, int, 0), f"`{name}`")
        return min(count, _LARGEST_COUNT)

    def share(self, name: str) -> float:
        value = self._data.get(name)
        if not isinstance(value, int | float) or math.isnan(value) or not 0 <= value <= 1:
            raise InputError(f"`{name}` must be a number from 0 to 1.")
        return value

    def choice(self, name: str, kind: type[E]) -> E:
        if (value := self.get(name, str)) not in tuple(kind):
            raise InputError(f"`{name}` must be one of {', '.join(kind)}.")
        return kind(value)

    def each(self, name: str, kind: type[T]) -> list[T]:
        values: list[Any] = self.get(name, list, [])
        if not all(isinstance(value, kind) for value in values):
            raise InputError(f"`{name}` must be a list of {kind.__name__}.")
        return values


@dataclass(frozen=True, slots=True)
class NamedLink:
    """Keys belong to one store, so an export links claims by id."""

    earlier: str
    later: str
    relation: Relation
    reason: str
    author: Author


@dataclass(frozen=True, slots=True)
class Incoming:
    episode: StoredEpisode
    claims: tuple[StoredClaim, ...]
    links: tuple[NamedLink, ...]
    queued: frozenset[str]


def read_episode(record: Fields) -> Incoming:
    origin, text = record.choice("origin", Origin), record.text("text")
    if (at := record.time("at")) is None or not text.strip():
        raise InputError("`at` and `text` can't be empty.")
    if (role := checked_role(record.get("role", str), "It")) == "system":
        raise InputError("System prompts are not memories.")
    message = Message(
        role=role, text=text, name=record.name("name"), at=at, thread=record.name("thread")
    )
    episode = replace(
        new_episode(message, record.id(), text, origin, record.time("learnt_at") or at),
        faded=record.get("faded", bool, False),
        uses=record.count("uses"),
        used_at=record.time("used_at"),
    )
    claims = [Fields(each) for each in record.each("claims", dict)]
    if origin is Origin.CONSTANT and (claims or len(text) > _limits.CONSTANT_CHARACTERS):
        raise InputError(
            f"A constant has no claims, and at most {_limits.CONSTANT_CHARACTERS} characters."
        )
    if origin is Origin.VALUE and len(claims) != 1:
        raise InputError("A value has exactly one claim.")
    return Incoming(
        episode,
        tuple(_stored_claim(each, episode) for each in claims),
        tuple(_link(Fields(link), each) for each in claims for link in each.each("links", dict)),
        frozenset(record.each("queued", str)) & {ANALYSE, REFINE},
    )


def _link(link: Fields, claim: Fields) -> NamedLink:
    return NamedLink(
        link.id("earlier"),
        claim.id(),
        link.choice("relation", Relation),
        link.text("reason"),
        link.choice("author", Author),
    )


def _stored_claim(record: Fields, episode: StoredEpisode) -> StoredClaim:
    return StoredClaim(
        key=0,
        id=record.id(),
        claim=_claim(Fields(record.get("claim", dict)), episode),
        at=episode.at,
        role=episode.role,
        name=episode.name,
        belief_id=record.id(),
        status=record.choice("status", Status),
        valid_to=record.time("valid_to"),
        retracted_at=record.time("retracted_at"),
        closed_at=record.time("closed_at"),
        faded=record.get("faded", bool, False),
    )


def _claim(record: Fields, episode: StoredEpisode) -> Claim:
    start, end = record.count("start"), record.count("end")
    if not start < end <= len(episode.text) or record.text("text") != episode.text[start:end]:
        raise InputError("A claim doesn't quote its message. To change a belief, use correct().")
    return Claim(
        start=start,
        end=end,
        text=record.text("text"),
        subject=record.text("subject"),
        attribute=record.text("attribute"),
        value=record.text("value"),
        modality=record.choice("modality", Modality),
        signal=record.choice("signal", Signal),
        negated=record.get("negated", bool),
        single=record.get("single", bool),
        confidence=record.share("confidence"),
        salience=record.share("salience"),
        valid_from=record.time("valid_from"),
        expires_at=record.time("expires_at"),
        note=record.text("note") if "note" in record else None,
        label=record.text("label") if "label" in record else None,
        author=record.choice("author", Author),
        features=_features(record.get("features", dict), episode.origin),
    )


def _features(given: dict[str, Any], origin: Origin) -> dict[str, Any]:
    try:
        features: dict[str, Any] = json.loads(json.dumps(given, allow_nan=False))
        record = Fields(features)
        if origin is Origin.VALUE or "json" in features:
            json.loads(record.get("json", str))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError("A claim's `features` are damaged.") from error
    if origin is Origin.VALUE:
        return {"json": features["json"]}
    record.get("about", str)
    for name in ("who", "terms", "tags", "nodes"):
        features[name] = record.each(name, str)
    for name in ("attributes", "needs"):
        for key in record.get(name, dict):
            Fields(features[name]).share(key)
    record.share("changes")
    features["aliases"] = record.each("aliases", list)
    if any([type(name) for name in pair] != [str, str] for pair in features["aliases"]):
        raise InputError("A claim's `aliases` must be pairs of names.")
    for ending in map(Fields, record.each("ends", dict)):
        ending.each("terms", str)
        ending.get("taste", bool)
        ending.get("liked", bool)
    return features


def read_memory(record: Fields) -> Message:
    """`user_id` and `metadata` are ignored: the caller's scope is the owner."""
    created_at, updated_at = record.time("created_at"), record.time("updated_at")
    return Message(
        role=checked_role(record.get("role", str, "user"), "It"),
        text=record.text("memory"),
        name=record.name("actor_id"),
        id=record.id(),
        # mem0 rewrites a memory in place, so its words date from the last update.
        at=updated_at or created_at,
    )


Records = Iterable[Mapping[str, Any]] | Mapping[str, Any]

MOST_RECORDS = 1_000_000


@dataclass(slots=True)
class Batch:
    episodes: dict[str, Incoming] = field(default_factory=dict)
    buried: set[bytes] = field(default_factory=set)
    state: list[Mapping[str, Any]] = field(default_factory=list)
    from_mem0: list[Message] = field(default_factory=list)


def read_batch(records: Records) -> Batch:
    batch = Batch()
    for number, record in enumerate(listed(records), 1):
        try:
            _add(batch, record)
        except InputError as error:
            raise InputError(f"Record {number:,} can't be loaded. {error}") from error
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


def _add(batch: Batch, raw: Mapping[str, Any]) -> None:
    record = Fields(raw)
    if "memory" in raw:
        batch.from_mem0.append(read_memory(record))
        return
    if "version" not in record:
        raise InputError(
            "It has neither an export's `version` nor mem0's `memory`. "
            "For a chat history, use observe() or 'stilltrue import'."
        )
    if (version := record.get("version", int)) != VERSION:
        raise InputError(f"It is in format {version}, not {VERSION}. Upgrade stilltrue.")
    if (kind := record.get("type", str)) == "episode":
        incoming = read_episode(record)
        if batch.episodes.setdefault(incoming.episode.id, incoming) != incoming:
            raise InputError("An earlier record has the same id and other content.")
    elif kind == "forgotten":
        batch.buried.update(map(_hash, record.each("hashes", str)))
    elif kind in RECORD_TYPES:
        batch.state.append(raw)
    else:
        raise InputError(f"`type` must be episode, forgotten, {', '.join(RECORD_TYPES)}.")


def _hash(written: str) -> bytes:
    try:
        found = bytes.fromhex(written)
    except ValueError as error:
        raise InputError("`hashes` must be hexadecimal.") from error
    if len(found) not in (KEY_BYTES, TOMBSTONE_BYTES):
        raise InputError("One of `hashes` has the wrong length.")
    return found
