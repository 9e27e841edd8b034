"""Cuts one page out of a long list."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")
U = TypeVar("U")

SIZE = 25


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    """`parameter` names the page's number in an address."""

    items: Sequence[T]
    number: int
    total: int
    parameter: str

    @property
    def skipped(self) -> int:
        return (self.number - 1) * SIZE

    @property
    def last(self) -> int:
        return _last(self.total)

    def map(self, build: Callable[[T], U]) -> "Page[U]":
        return Page([build(item) for item in self.items], self.number, self.total, self.parameter)


def page_of(rows: Sequence[T], number: int, parameter: str, *, backwards: bool) -> Page[T]:
    """A number out of range gives the nearest page, since lists shrink while they are read."""
    total = len(rows)
    number = max(1, min(number, _last(total)))
    places = range((number - 1) * SIZE, min(number * SIZE, total))
    items = [rows[-1 - place if backwards else place] for place in places]
    return Page(items, number, total, parameter)


def _last(total: int) -> int:
    return max(1, -(-total // SIZE))
