"""Reads a record's fields, and says which one is wrong without quoting stored text."""

import math
from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum
from typing import Any, TypeVar

from stilltrue import arguments, limits
from stilltrue.errors import InputError

E = TypeVar("E", bound=StrEnum)
T = TypeVar("T")

_LARGEST_COUNT = 2**30


class Fields:
    """A field that is missing or null takes its default, and is an error if it has none."""

    def __init__(self, data: object) -> None:
        if not isinstance(data, Mapping):
            raise InputError(f"An object was expected, not {type(data).__name__}.")
        self._data = data

    def __contains__(self, name: str) -> bool:
        return self._data.get(name) is not None

    def get(self, name: str, kind: type[T], default: T | None = None) -> T:
        value = self._data[name] if name in self else default
        if value is None:
            raise InputError(f"`{name}` is missing.")
        if not isinstance(value, kind):
            raise InputError(f"`{name}` must be {kind.__name__}, not {type(value).__name__}.")
        return value

    def text(self, name: str, limit: int = limits.MESSAGE_CHARACTERS) -> str:
        return arguments.storable(arguments.checked_text(self.get(name, str), f"`{name}`", limit))

    def name(self, name: str) -> str | None:
        return arguments.optional_name(self._data.get(name), f"`{name}`")

    def id(self, name: str = "id") -> str:
        if (id := self.name(name)) is None:
            raise InputError(f"`{name}` is missing.")
        return id

    def time(self, name: str) -> datetime | None:
        return arguments.optional_time(self._data.get(name) or None, f"`{name}`")

    def count(self, name: str) -> int:
        count = arguments.checked_count(self.get(name, int, 0), f"`{name}`")
        return min(count, _LARGEST_COUNT)

    def share(self, name: str) -> float:
        value = self._data.get(name)
        if not isinstance(value, int | float) or math.isnan(value) or not 0 <= value <= 1:
            raise InputError(f"`{name}` must be a number from 0 to 1.")
        return value

    def choice(self, name: str, kind: type[E]) -> E:
        if (value := self.get(name, str)) not in tuple(kind):
            raise InputError(f"`{name}` must be one of {', '.join(kind)}.")
        return kind(value)

    def each(self, name: str, kind: type[T]) -> list[T]:
        values: list[Any] = self.get(name, list, [])
        if not all(isinstance(value, kind) for value in values):
            raise InputError(f"`{name}` must be a list of {kind.__name__}.")
        return values
