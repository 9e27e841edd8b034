"""The checks on what the adapters hand over."""

import json
from typing import Any

from stilltrue._arguments import optional_name
from stilltrue.errors import InputError


def json_text(value: object, what: str) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{what} must be JSON data: {error}.") from error


def json_copy(value: object, what: str) -> Any:
    """The value as it will come back from the ledger."""
    return json.loads(json_text(value, what))


def thread_name(thread: object) -> str:
    """Numbers and UUIDs count as their text."""
    if (name := optional_name(thread, "A thread's id")) is None:
        raise InputError("A thread's id is empty.")
    return name
