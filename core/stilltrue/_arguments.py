"""Checks on the public interface's arguments."""

import re
from datetime import UTC, date, datetime

from stilltrue import _limits
from stilltrue.errors import InputError

When = datetime | date | str | int | float

# Databases refuse NUL, and a lone surrogate can't be encoded.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def checked_text(value: object, what: str, limit: int = _limits.MESSAGE_CHARACTERS) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be a string, not {type(value).__name__}.")
    if len(value) > limit:
        raise InputError(f"{what} has {len(value):,} characters; the limit is {limit:,}.")
    return value


def checked_words(value: object, what: str, limit: int = _limits.MESSAGE_CHARACTERS) -> str:
    text = checked_text(value, what, limit)
    if not text.strip():
        raise InputError(f"{what} is empty.")
    return storable(text)


def checked_scope(name: object) -> str:
    if not (text := checked_text(name, "A scope's name", _limits.NAME_CHARACTERS)):
        raise InputError("A scope's name is empty.")
    return text


def optional_name(value: object, what: str) -> str | None:
    """An id, thread or speaker. Numbers and UUIDs count as their text."""
    if value is None or value == "":
        return None
    if type(value) is int or type(value).__name__ == "UUID":
        value = str(value)
    text = checked_text(value, what, _limits.NAME_CHARACTERS)
    if _UNSTORABLE.search(text):
        raise InputError(f"{what} holds a NUL or a lone surrogate.")
    return text


def optional_time(value: object, what: str) -> datetime | None:
    """A datetime, a date, ISO 8601 text or Unix seconds. A naive time is UTC."""
    if value is None:
        return None
    try:
        if isinstance(value, str):
            value = datetime.fromisoformat(value.strip())
        elif isinstance(value, int | float) and not isinstance(value, bool):
            value = datetime.fromtimestamp(value, UTC)
    except (ValueError, OverflowError, OSError) as error:
        raise InputError(f"{what} is neither ISO 8601 nor Unix seconds: {error}.") from error
    if not isinstance(value, date):
        raise InputError(f"{what} must be a datetime, not {type(value).__name__}.")
    if not 1000 <= value.year <= 9000:
        raise InputError(f"{what} must lie between the years 1000 and 9000.")
    if not isinstance(value, datetime):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    return value if value.utcoffset() is not None else value.replace(tzinfo=UTC)


def checked_count(value: object, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise InputError(f"{what} must be a whole number, 0 or more, not {value!r}.")
    return value
