"""Turns exported episodes back into records, checking all that recall will rely on."""

import json
from dataclasses import dataclass, replace
from typing import Any

from stilltrue import limits
from stilltrue.errors import InputError
from stilltrue.messages import Message, checked_role
from stilltrue.portability.fields import Fields
from stilltrue.records import Status
from stilltrue.stored import (
    Author,
    Claim,
    Modality,
    Origin,
    Relation,
    Signal,
    StoredClaim,
    StoredEpisode,
)
from stilltrue.writing.writer import ANALYSE, REFINE, new_episode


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
    if origin is Origin.CONSTANT and (claims or len(text) > limits.CONSTANT_CHARACTERS):
        raise InputError(
            f"A constant has no claims, and at most {limits.CONSTANT_CHARACTERS} characters."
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
