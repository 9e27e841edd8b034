"""Rows in time order under every facet that they have, so that a filter is a look-up."""

from bisect import bisect_left, insort
from collections.abc import Mapping, Sequence
from typing import NamedTuple

Facet = tuple[str, str]

_ALL: Facet = ("", "")


class Row(NamedTuple):
    """`words` is the text to search, case-folded."""

    at: float
    key: int
    id: str
    words: str
    facets: tuple[Facet, ...]


class FacetedRows:
    def __init__(self) -> None:
        self._rows: dict[str, Row] = {}
        self._groups: dict[str, dict[str, list[Row]]] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, row: Row) -> None:
        self._rows[row.id] = row
        for name, value in (_ALL, *row.facets):
            group = self._groups.setdefault(name, {}).setdefault(value, [])
            if group and row < group[-1]:
                insort(group, row)
            else:
                group.append(row)

    def discard(self, id: str) -> None:
        if (row := self._rows.pop(id, None)) is None:
            return
        for name, value in (_ALL, *row.facets):
            group = self._groups[name][value]
            del group[bisect_left(group, row)]
            if not group:
                del self._groups[name][value]

    def groups(self, name: str) -> Mapping[str, Sequence[Row]]:
        """The rows under each value of a facet."""
        return self._groups.get(name, {})

    def select(self, search: str = "", **facets: str) -> Sequence[Row]:
        """The rows with every word of `search` and every facet that isn't blank, oldest first."""
        wanted = [(name, value) for name, value in facets.items() if value] or [_ALL]
        narrowest, *others = sorted(wanted, key=lambda facet: len(self._group(facet)))
        rows = self._group(narrowest)
        for facet in others:
            rows = [row for row in rows if facet in row.facets]
        for word in sorted(set(search.casefold().split()), key=len, reverse=True):
            rows = [row for row in rows if word in row.words]
        return rows

    def _group(self, facet: Facet) -> Sequence[Row]:
        return self.groups(facet[0]).get(facet[1], ())
