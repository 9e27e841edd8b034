"""Reads a model's reply. One that can't be read is an error, never "nothing to remember"."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ValidationError

from stilltrue._reader.llm.errors import LLMError
from stilltrue._storage.records import Modality

_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_REMEDY = "If it keeps happening, use a stronger model, or one that follows a JSON schema."
_MISSHAPEN = f"The LLM's reply doesn't fit the schema. {_REMEDY}"


class Bearing(StrEnum):
    """A relation as the model proposes it."""

    COEXISTS = "coexists"
    REPLACES = "replaces"
    REPEATS = "repeats"
    CONFLICTS = "conflicts"


def _stripped(given: object) -> object:
    """Models give a value such as 42 or true without quotes."""
    return str(given).strip() if isinstance(given, str | int | float) else given


def _folded(given: object) -> object:
    text = _stripped(given)
    return text.casefold() if isinstance(text, str) else text


def _pair(given: object) -> object:
    return (given.get("id"), given.get("relation")) if isinstance(given, dict) else None


_Text = Annotated[str, BeforeValidator(_stripped)]
_FOLDED = BeforeValidator(_folded)
_Relation = Annotated[tuple[_Text, Annotated[Bearing, _FOLDED]], BeforeValidator(_pair)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposed:
    """A claim as the model gave it: well formed, but not yet checked against its message."""

    message: _Text
    quote: _Text
    subject: _Text
    attribute: Annotated[str, _FOLDED]
    value: _Text
    modality: Annotated[Modality, _FOLDED]
    relations: Annotated[tuple[_Relation, ...], BeforeValidator(lambda given: given or ())] = ()


class _Reply(BaseModel):
    claims: list[Proposed]


def read_reply(reply: str, messages: Collection[str], beliefs: Collection[str]) -> list[Proposed]:
    """Takes the ids that the model was shown."""
    try:
        claims = _Reply.model_validate(_decoded(reply)).claims
    except ValidationError:
        raise LLMError(_MISSHAPEN) from None  # pydantic's message quotes the reply
    for claim in claims:
        known = (id in messages or id in beliefs for id, _ in claim.relations)
        if claim.message not in messages or not all(known):
            raise LLMError(f"The LLM's reply names an unknown id. {_REMEDY}")
    return claims


def _decoded(reply: str) -> object:
    """The object in the reply, whatever fence or remark surrounds it."""
    text = _THINKING.sub("", reply)
    if not text.strip():
        raise LLMError(f"The LLM's reply is empty. {_REMEDY}")
    try:
        found, end = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
    except (ValueError, RecursionError):
        raise LLMError(f"The LLM's reply is broken or cut-off JSON. {_REMEDY}") from None
    if '"claims"' in text[end:]:  # taking the first of two answers could lose the real one
        raise LLMError(_MISSHAPEN)
    return found
