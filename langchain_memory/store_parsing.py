"""How the store reads LangGraph's terms: a namespace's user, a value's text, and filters."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from langgraph.store.base import MatchCondition, get_text_at_path

from stilltrue import InputError

Template = tuple[str, ...]
Test = Callable[[Any], bool]

_PLACEHOLDER = re.compile(r"\{\w+\}")
# Where langmem and LangGraph's guides put an item's prose.
_PROSE_KEYS = ("content", "text", "memory", "data")
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def escape(name: str) -> str:
    return re.sub("[%.\0]", lambda found: f"%{ord(found[0]):02X}", name)


def _unescape(label: str) -> str:
    return re.sub("%(25|2E|00)", lambda found: chr(int(found[1], 16)), label)


class UserNamespaces:
    """Each template is a namespace prefix with one label in braces. "*" matches any label."""

    def __init__(self, templates: Template | Sequence[Template] | None) -> None:
        given = list(templates or ())
        several = [tuple(given)] if given and isinstance(given[0], str) else given
        self._templates = [_checked_template(template) for template in several]

    def owner(self, namespace: tuple[str, ...]) -> str | None:
        for template, position in self._templates:
            pairs = zip(template, namespace, strict=False)
            if len(namespace) >= len(template) and all(a in ("*", b) for a, b in pairs):
                return _unescape(namespace[position])
        return None


def _checked_template(template: Sequence[object]) -> tuple[Template, int]:
    """The template with "*" for the user, and the user's position in it."""
    labels = [label for label in template if isinstance(label, str) and label and "." not in label]
    positions = [n for n, label in enumerate(labels) if _PLACEHOLDER.fullmatch(label)]
    if len(labels) != len(template) or len(positions) != 1:
        raise InputError(
            "`user_namespace` must be a tuple of labels, one of them in braces, as in "
            '("memories", "{user_id}"); or a list of such tuples; or None.'
        )
    labels[positions[0]] = "*"
    return tuple(labels), positions[0]


def namespace_matches(condition: MatchCondition, namespace: tuple[str, ...]) -> bool:
    size = len(condition.path)
    if size > len(namespace):
        return False
    start = 0 if condition.match_type == "prefix" else len(namespace) - size
    pairs = zip(condition.path, namespace[start:], strict=False)
    return all(wanted in ("*", label) for wanted, label in pairs)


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


def value_test(filter: Mapping[str, Any] | None) -> Test:
    """Built before any item is read, so that a bad filter fails even on an empty store."""
    if not isinstance(filter, Mapping | None):
        raise InputError(f"`filter` must be a dict, not {type(filter).__name__}.")
    tests = {name: _test(wanted) for name, wanted in (filter or {}).items()}
    return lambda value: (
        isinstance(value, dict) and all(test(value.get(name)) for name, test in tests.items())
    )


def _test(wanted: Any) -> Test:
    if isinstance(wanted, list | tuple):
        parts = [_test(each) for each in wanted]
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(parts)
            and all(map(operator.call, parts, value))
        )
    if not isinstance(wanted, Mapping):
        return partial(operator.eq, wanted)
    if not any(str(name).startswith("$") for name in wanted):
        return value_test(wanted)
    tests = [_comparison(name, operand) for name, operand in wanted.items()]
    return lambda value: all(test(value) for test in tests)


def _comparison(name: str, operand: Any) -> Test:
    if name in ("$eq", "$ne"):
        return partial(operator.eq if name == "$eq" else operator.ne, operand)
    if name not in _ORDERINGS:
        raise InputError(f"A filter can't use {name!r}. Use $eq, $ne, $gt, $gte, $lt or $lte.")
    if not isinstance(operand, str | int | float):
        raise InputError(f"{name} compares with a number or a string, not {operand!r}.")
    compare, bound = _ORDERINGS[name], _number(operand)
    if bound is None:
        return lambda value: isinstance(value, str) and compare(value, operand)
    return lambda value: (number := _number(value)) is not None and compare(number, bound)


def _number(value: object) -> float | None:
    """Numerals in strings count as numbers, as they do in LangGraph's in-memory store."""
    if not isinstance(value, str):
        return value if isinstance(value, int | float) else None
    try:
        return float(value)
    except ValueError:
        return None
