"""One request for one page: its scope, its parameters and the way to the store."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from starlette.datastructures import QueryParams

from stilltrue._storage.view import View
from stilltrue.errors import InputError
from stilltrue.memory import Memory
from stilltrue.ui.addresses import link
from stilltrue.ui.catalog import Catalog, Catalogs
from stilltrue.ui.paging import Page, page_of

T = TypeVar("T")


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
        return page_of(rows, self.number(by, 1), by, backwards=backwards)

    def here(self, **changes: object) -> str:
        """This page's address, with some parameters changed."""
        kept = {
            name: [value for value in self.parameters.getlist(name) if value] or None
            for name in self.parameters
        }
        return link(self.page, **{**kept, "done": None, **changes})
