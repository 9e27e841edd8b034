"""Finds the text in an item's value."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langgraph.store.base import get_text_at_path

# Where langmem and LangGraph's guides put an item's prose.
_PROSE_KEYS = ("content", "text", "memory", "data")


def texts_of(value: Mapping[str, Any], fields: Sequence[str] | None) -> tuple[list[str], str]:
    """The texts to search, and the one to remember, which leaves out the prose's metadata."""
    if fields is not None and list(fields) != ["$"]:
        texts = [text for field in fields for text in get_text_at_path(value, field)]
        return texts, "\n".join(texts)
    prose = "\n".join(_lines({key: value[key] for key in value if key in _PROSE_KEYS}))
    rest = "\n".join(_lines({key: value[key] for key in value if key not in _PROSE_KEYS}))
    return [prose, rest], prose or rest


def _lines(value: object, path: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, each in value.items():
            name = "" if key in _PROSE_KEYS else str(key).replace("_", " ")
            yield from _lines(each, f"{path} {name}".strip())
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _lines(each, path)
    elif value is not None and value != "":
        yield f"{path}: {value}" if path else str(value)
