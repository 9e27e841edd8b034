"""Reads a model's reply. One that can't be read is an error, never "nothing to remember"."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeVar

from stilltrue._reader.llm.errors import LLMError
from stilltrue._storage.records import Modality

E = TypeVar("E", bound=StrEnum)

_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_REMEDY = "If it keeps happening, use a stronger model, or one that follows a JSON schema."


class Bearing(StrEnum):
    """A relation as the model proposes it."""

    COEXISTS = "coexists"
    REPLACES = "replaces"
    REPEATS = "repeats"
    CONFLICTS = "conflicts"


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposed:
    """A claim as the model gave it: well formed, but not yet checked against its message."""

    message: str
    quote: str
    subject: str
    attribute: str
    value: str
    modality: Modality
    relations: tuple[tuple[str, Bearing], ...]


def read_reply(reply: str, messages: Collection[str], beliefs: Collection[str]) -> list[Proposed]:
    """Takes the ids that the model was shown."""
    claims = [_proposed(each) for each in _list(_decoded(reply).get("claims"))]
    for claim in claims:
        known = (id in messages or id in beliefs for id, _ in claim.relations)
        if claim.message not in messages or not all(known):
            raise LLMError(f"The LLM's reply names an unknown id. {_REMEDY}")
    return claims


def _decoded(reply: str) -> dict[str, Any]:
    """The object in the reply, whatever fence or remark surrounds it."""
    text = _THINKING.sub("", reply)
    if not text.strip():
        raise LLMError(f"The LLM's reply is empty. {_REMEDY}")
    try:
        found, end = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
    except (ValueError, RecursionError):
        raise LLMError(f"The LLM's reply is broken or cut-off JSON. {_REMEDY}") from None
    if '"claims"' in text[end:]:  # taking the first of two answers could lose the real one
        raise _misshapen()
    return _object(found)


def _proposed(given: object) -> Proposed:
    claim = _object(given)
    relations = map(_object, _list(claim.get("relations") or []))
    return Proposed(
        message=_text(claim.get("message")),
        quote=_text(claim.get("quote")),
        subject=_text(claim.get("subject")),
        attribute=_text(claim.get("attribute")).casefold(),
        value=_text(claim.get("value")),
        modality=_member(Modality, claim.get("modality")),
        relations=tuple(
            (_text(each.get("id")), _member(Bearing, each.get("relation"))) for each in relations
        ),
    )


def _object(given: object) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise _misshapen()
    return given


def _list(given: object) -> list[object]:
    if not isinstance(given, list):
        raise _misshapen()
    return given


def _text(given: object) -> str:
    if not isinstance(given, str | int | float):
        raise _misshapen()
    return str(given).strip()


def _member(kind: type[E], given: object) -> E:
    try:
        return kind(_text(given).casefold())
    except ValueError:
        raise _misshapen() from None


def _misshapen() -> LLMError:
    return LLMError(f"The LLM's reply doesn't fit the schema. {_REMEDY}")
