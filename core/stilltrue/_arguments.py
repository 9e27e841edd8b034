"""Checks on the public interface's arguments."""

import logging
import math
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime
from enum import Enum
from functools import lru_cache

from stilltrue import _limits
from stilltrue.errors import InputError

logger = logging.getLogger("stilltrue")

When = datetime | date | str | int | float
Scalar = str | int | float | bool
Metadata = Mapping[str, Scalar]
Where = Mapping[str, tuple[Scalar, ...]]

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


def flat_metadata(value: object) -> Metadata:
    """The entries that can be filtered on. The others are left out, with a warning.

    It refuses nothing, as providers and frameworks put data of their own under `metadata`.
    """
    if not isinstance(value, Mapping):
        if value is not None:
            _warn_once(f"It must be a dict, not {type(value).__name__}.")
        return {}
    kept: dict[str, Scalar] = {}
    for key, entry in value.items():
        if entry is None:
            continue
        if len(kept) == _limits.METADATA_KEYS:
            _warn_once(f"Only the first {_limits.METADATA_KEYS} keys are kept.")
            break
        try:
            name = _checked_key(key, "A key")
            kept[name] = _checked_scalar(entry, repr(name))
        except InputError as error:
            _warn_once(str(error))
    return kept


def checked_where(value: object) -> Where:
    """Each key with the values that match. An empty result filters nothing."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"`where` must be a dict of metadata values, not {type(value).__name__}.")
    if len(value) > _limits.METADATA_KEYS:
        raise InputError(f"`where` may have at most {_limits.METADATA_KEYS} keys.")
    where = {}
    for key, wanted in value.items():
        name = _checked_key(key, "A key of `where`")
        options = wanted if isinstance(wanted, list | tuple | set | frozenset) else [wanted]
        if len(options) > _limits.WHERE_VALUES:
            raise InputError(f"`where[{name!r}]` may list at most {_limits.WHERE_VALUES:,} values.")
        where[name] = tuple(_checked_scalar(each, f"`where[{name!r}]`") for each in options)
    return where


def _checked_key(key: object, what: str) -> str:
    return checked_words(key, what, _limits.METADATA_KEY_CHARACTERS)


def _checked_scalar(value: object, what: str) -> Scalar:
    """Equal values get one form, so that they match as JSON: 2.0 is 2, and a UUID its text."""
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, date):
        value = value.isoformat()
    if isinstance(value, str) or type(value).__name__ == "UUID":
        return storable(checked_text(str(value), what, _limits.METADATA_VALUE_CHARACTERS))
    if isinstance(value, bool):
        return value
    if not isinstance(value, int | float):
        raise InputError(f"{what} must be text, a number or a bool, not {type(value).__name__}.")
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{what} must be a finite number.")
    if -(2**63) <= value < 2**63:
        return int(value) if value == int(value) else float(value)
    if isinstance(value, int):
        raise InputError(f"{what} doesn't fit in 64 bits. Pass it as text.")
    return float(value)


@lru_cache(maxsize=256)
def _warn_once(cause: str) -> None:
    logger.warning("Some of a message's `metadata` is left out. %s", cause)
