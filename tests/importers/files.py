"""Write small histories to disk and read them back."""

import json
from pathlib import Path
from typing import Any

import pytest

from stilltrue.errors import InputError
from stilltrue.importers import read_messages


def read(folder: Path, data: object, **options: Any) -> list[dict[str, Any]]:
    return list(read_messages(save(folder, data), **options))


def refusal(folder: Path, data: object, **options: Any) -> str:
    """Return the error, which must come before the first message."""
    with pytest.raises(InputError) as caught:
        next(read_messages(save(folder, data), **options))
    return str(caught.value)


def save(folder: Path, data: object) -> Path:
    # No extension: the content alone has to tell the format.
    path = folder / "history"
    if not isinstance(data, str | bytes):
        data = json.dumps(data, indent=1)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def lines(*records: object) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def said(content: object, role: str = "user", **fields: object) -> dict[str, object]:
    return {"role": role, "content": content, **fields}


def column(messages: list[dict[str, Any]], key: str) -> list[Any]:
    return [message.get(key) for message in messages]
