"""LangGraph's filters on an item's value and on namespaces."""

import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from langgraph.store.base import MatchCondition

from stilltrue import InputError

Test = Callable[[Any], bool]

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def value_test(filter: Mapping[str, Any] | None) -> Test:
    """Built before any item is read, so that a bad filter fails even on an empty store."""
    if not isinstance(filter, Mapping | None):
        raise InputError(f"`filter` must be a dict, not {type(filter).__name__}.")
    tests = {name: _test(wanted) for name, wanted in (filter or {}).items()}
    return lambda value: (
        isinstance(value, dict) and all(test(value.get(name)) for name, test in tests.items())
    )


def namespace_matches(condition: MatchCondition, namespace: tuple[str, ...]) -> bool:
    size = len(condition.path)
    if size > len(namespace):
        return False
    start = 0 if condition.match_type == "prefix" else len(namespace) - size
    pairs = zip(condition.path, namespace[start:], strict=False)
    return all(wanted in ("*", label) for wanted, label in pairs)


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
