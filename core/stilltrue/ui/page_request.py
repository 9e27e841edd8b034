"""One request for one page: its scope, its parameters, its part of a list and the store."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from starlette.datastructures import QueryParams

from stilltrue._storage.view import View
from stilltrue.errors import InputError
from stilltrue.memory import Memory
from stilltrue.ui.addresses import link
from stilltrue.ui.catalog import Catalog, Catalogs, Row
from stilltrue.ui.standing import Shown, shown

T = TypeVar("T")
U = TypeVar("U")

_PAGE_SIZE = 25


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    """One page of a long list. `parameter` names the page's number in an address."""

    items: Sequence[T]
    number: int
    total: int
    parameter: str

    @property
    def skipped(self) -> int:
        return (self.number - 1) * _PAGE_SIZE

    @property
    def last(self) -> int:
        return _last_page(self.total)

    def map(self, build: Callable[[T], U]) -> "Page[U]":
        return Page([build(item) for item in self.items], self.number, self.total, self.parameter)


class PageRequest:
    def __init__(
        self, memory: Memory, catalogs: Catalogs, scope: str, page: str, parameters: QueryParams
    ) -> None:
        self.memory = memory
        self.views, self.recaller = memory._parts.views, memory._parts.recaller
        self.now = memory._parts.now()
        self.scope = scope
        self.page = page
        self.parameters = parameters
        self._catalogs = catalogs

    @contextmanager
    def reading(self) -> Iterator[tuple[View, Catalog]]:
        """Raises `NotFoundError` unless the scope exists."""
        with self.views.reading(self.scope) as view:
            yield view, self._catalogs.of(view, self.now)

    def counts(self) -> dict[str, int]:
        with self.reading() as (view, catalog):
            return {
                "beliefs": len(catalog.beliefs),
                "disputes": len(catalog.beliefs.select(kind="dispute")),
                "review": len(catalog.review),
                "messages": len(catalog.messages),
                "values": len(catalog.beliefs.select(kind="value")),
                "constants": len(view.constants),
            }

    def text(self, name: str) -> str:
        return self.parameters.get(name, "")

    def number(self, name: str, default: int) -> int:
        try:
            return int(self.text(name) or default)
        except ValueError as error:
            raise InputError(f"The {name} must be a whole number.") from error

    def paged(self, rows: Sequence[T], *, by: str = "page", backwards: bool = False) -> Page[T]:
        """`by` is the parameter that holds the page's number."""
        total = len(rows)
        # A number out of range gives the nearest page, since lists shrink while they are read.
        number = max(1, min(self.number(by, 1), _last_page(total)))
        places = range((number - 1) * _PAGE_SIZE, min(number * _PAGE_SIZE, total))
        items = [rows[-1 - place if backwards else place] for place in places]
        return Page(items, number, total, by)

    def paged_beliefs(self, view: View, rows: Sequence[Row], *, backwards: bool) -> Page[Shown]:
        page = self.paged(rows, backwards=backwards)
        return page.map(lambda row: shown(view, view.evidence(row.id), self.now))

    def here(self, **changes: object) -> str:
        """This page's address, with some parameters changed."""
        kept = {
            name: [value for value in self.parameters.getlist(name) if value] or None
            for name in self.parameters
        }
        return link(self.page, **{**kept, "done": None, **changes})


def _last_page(total: int) -> int:
    return max(1, -(-total // _PAGE_SIZE))
