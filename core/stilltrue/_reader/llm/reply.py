"""Reads a model's reply. One that can't be read is an error, never "nothing to remember"."""

import json
import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ValidationError

from stilltrue._reader.llm.errors import LLMError
from stilltrue._reader.llm.request import Request
from stilltrue._storage.records import Modality

_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_REMEDY = "If it keeps happening, use a stronger model, or one that follows a JSON schema."
_MISSHAPEN = f"The LLM's reply doesn't fit the schema. {_REMEDY}"


class Bearing(StrEnum):
    """A relation as the model proposes it."""

    COEXISTS = "coexists"
    REPLACES = "replaces"
    STRIKES = "strikes"
    PRECEDES = "precedes"
    REPEATS = "repeats"
    CONFLICTS = "conflicts"


def _stripped(given: object) -> object:
    """Models give a value such as 42 or true without quotes."""
    return str(given).strip() if isinstance(given, str | int | float) else given


def _folded(given: object) -> object:
    text = _stripped(given)
    return text.casefold() if isinstance(text, str) else text


def _day(given: object) -> date | None:
    """The schema allows any text. A month means its last day, and "next spring" no day."""
    if not (found := re.match(r"\s*([1-9]\d{3})-(0[1-9]|1[0-2])(?:-([0-3]\d))?", str(given))):
        return None
    year, month = int(found[1]), int(found[2])
    last = monthrange(year, month)[1]
    return date(year, month, min(last, int(found[3] or 0) or last))


_Text = Annotated[str, BeforeValidator(_stripped)]
_FOLDED = BeforeValidator(_folded)
_OR_NONE = BeforeValidator(lambda given: given or ())


@dataclass(frozen=True, slots=True)
class Related:
    """`words` are the outdated ones, from the belief or message `id`."""

    id: _Text
    relation: Annotated[Bearing, _FOLDED]
    words: Annotated[_Text, BeforeValidator(lambda given: given or "")] = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposed:
    """A claim as the model gave it: well formed, but not yet checked against its message."""

    message: _Text
    quote: _Text
    subject: _Text
    attribute: Annotated[str, _FOLDED]
    value: _Text
    modality: Annotated[Modality, _FOLDED]
    until: Annotated[date | None, BeforeValidator(_day)] = None
    relations: Annotated[tuple[Related, ...], _OR_NONE] = ()


class Reply(BaseModel):
    claims: list[Proposed]
    rejected: Annotated[tuple[_Text, ...], _OR_NONE] = ()


def read_reply(text: str, request: Request) -> Reply:
    try:
        reply = Reply.model_validate(_decoded(text))
    except ValidationError:
        raise LLMError(_MISSHAPEN) from None  # pydantic's message quotes the reply
    related = {each.id for claim in reply.claims for each in claim.relations}
    if not (
        {claim.message for claim in reply.claims} <= request.turns.keys()
        and related <= {*request.turns, *request.beliefs, *request.noted}
        and set(reply.rejected) <= request.noted.keys()
    ):
        raise LLMError(f"The LLM's reply names an unknown id. {_REMEDY}")
    return reply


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
