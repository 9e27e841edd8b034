"""Turns a provider's refusal into an error that says what to fix, and quotes no key or prompt."""

import json
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from stilltrue._reader.llm.errors import LLMError, UnavailableError
from stilltrue._write.secrets import redact

# How servers turn down a field that they don't know.
NOT_UNDERSTOOD = (400, 415, 422, 501)
_BUSY = (429, 503, 529)
_OVERLOADED = "It is overloaded, or still loading the model."
_REMEDIES = {
    401: "Check `api_key`.",
    403: "Check `api_key`, and that it may use this model.",
    404: "Check the model's name and `base_url`, which usually ends in /v1.",
    429: "Its rate limit or quota is reached.",
    503: _OVERLOADED,
    529: _OVERLOADED,
}
_LONGEST_WAIT = 86_400.0
_READ, _SHOWN = 2_000, 300  # characters of a server's message
_QUOTED_WORDS = 3
_WORD = re.compile(r"\w+")


def refusal(
    who: str, status: int, body: object, retry_after: str | None, *, prompt: str, key: str = ""
) -> LLMError:
    said = _unquoting(_message(body)[:_READ], prompt, key)
    remedy = _REMEDIES.get(status, "" if said else "See its log.")
    if 300 <= status < 400:
        remedy = "Set `base_url` to the address that it redirects to."
    parts = (f"{who} answered HTTP {status}.", remedy, said and f'It says: "{said}"')
    text = " ".join(filter(None, parts))
    if status not in _REMEDIES:
        return LLMError(text)
    return UnavailableError(text, _seconds(retry_after) if status in _BUSY else None)


def status_of(error: Exception) -> int | None:
    """Of an error from a provider's client."""
    status = getattr(error, "status_code", None)
    return status if isinstance(status, int) else None


def refusal_in(error: Exception, prompt: str) -> LLMError | None:
    """For an error from a provider's client, if the provider answered."""
    if (status := status_of(error)) is None:
        return None
    headers = getattr(getattr(error, "response", None), "headers", {})
    body = getattr(error, "body", None) or getattr(error, "error", None)
    return refusal("The LLM", status, body, headers.get("retry-after"), prompt=prompt)


def unbounded(schema: Any) -> Any:
    """Without `maxItems`, of which Gemini refuses large ones."""
    if isinstance(schema, dict):
        return {key: unbounded(value) for key, value in schema.items() if key != "maxItems"}
    return [unbounded(each) for each in schema] if isinstance(schema, list) else schema


def _message(body: object) -> str:
    if isinstance(body, bytes):
        text = body.decode(errors="replace")
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            return "" if text.lstrip().startswith("<") else text  # a proxy's page
    while isinstance(body, dict | list) and body:
        fields = ("error", "message", "detail", "msg")
        body = body[0] if isinstance(body, list) else next(filter(None, map(body.get, fields)), "")
    return body if isinstance(body, str) else ""


def _unquoting(said: str, prompt: str, key: str) -> str:
    """The error is logged and stored, where `forget` would not find the user's words."""
    said = redact(said.replace(key, "…") if key else said)
    said = re.sub(r"(?:\\u[0-9a-fA-F]{4})+", "…", said.replace("\\n", " "))
    asked, found = f" {' '.join(_WORD.findall(prompt))} ", list(_WORD.finditer(said))
    size = min(_QUOTED_WORDS, len(asked.split()))
    hidden = [each.span() for each in found if not each[0].isascii() and each[0] in prompt]
    for run in zip(*(found[n:] for n in range(size)), strict=False):
        if f" {' '.join(each[0] for each in run)} " in asked:
            hidden.append((run[0].start(), run[-1].end()))
    characters = [each if each.isprintable() else " " for each in said]
    for start, end in hidden:
        characters[start:end] = "…" * (end - start)
    return re.sub(r"…(?:\W*…)+", "…", " ".join("".join(characters).split()))[:_SHOWN]


def _seconds(retry_after: str | None) -> float | None:
    """The header gives seconds or a date."""
    if not retry_after:
        return None
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
        except (TypeError, ValueError):
            return None
    return min(max(0.0, seconds), _LONGEST_WAIT)
