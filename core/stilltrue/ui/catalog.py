"""A scope's beliefs and messages, sorted and filed once, then kept up from the change log."""

import heapq
from bisect import bisect_left, insort
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from weakref import WeakKeyDictionary

from stilltrue._beliefs.entities import named_in
from stilltrue._beliefs.status import expires_at, leading, status_at
from stilltrue._beliefs.strikes import struck_spans
from stilltrue._storage.ledger import scopes
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.records import Origin, StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue.errors import NotFoundError
from stilltrue.records import Status
from stilltrue.ui import standing
from stilltrue.ui.searching import folded, terms

Facet = tuple[str, str]

_ALL: Facet = ("", "")
_HELD: Facet = ("kind", "held")


class Row(NamedTuple):
    """`words` is the text to search, folded."""

    at: float
    key: int
    id: str
    words: str
    facets: tuple[Facet, ...]


class FacetedRows:
    """Rows in time order under every facet that they have, so that a filter is a look-up."""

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

    def get(self, id: str) -> Row | None:
        return self._rows.get(id)

    def groups(self, name: str) -> Mapping[str, Sequence[Row]]:
        """The rows under each value of a facet."""
        return self._groups.get(name, {})

    def select(self, search: str = "", **facets: str) -> Sequence[Row]:
        """The rows with every word of `search` and every facet that isn't blank, oldest first.

        A whole id finds its row too.
        """
        wanted = [(name, value) for name, value in facets.items() if value] or [_ALL]
        narrowest, *others = sorted(wanted, key=lambda facet: len(self._group(facet)))
        rows = self._group(narrowest)
        for facet in others:
            rows = [row for row in rows if facet in row.facets]
        named = self._rows.get(search.strip())
        for text, pattern in terms(search):
            rows = [r for r in rows if (text in r.words and pattern.search(r.words)) or r is named]
        return rows

    def _group(self, facet: Facet) -> Sequence[Row]:
        return self.groups(facet[0]).get(facet[1], ())


class Catalog:
    """Guarded by the lock of the view that it describes."""

    def __init__(self) -> None:
        self.version = 0
        self.beliefs = FacetedRows()
        self.messages = FacetedRows()
        self.review = FacetedRows()  # in the order in which the reader's findings were made
        self._graph = FacetedRows()
        self._ungraphed: set[str] = set()
        self._sides: dict[str, list[str]] = {}
        self._bears_on: dict[str, set[str]] = {}  # the beliefs that a belief was found to outdate
        self._filed: dict[int, tuple[str, tuple[str, ...]]] = {}  # a message's id and beliefs
        self._expiries: list[tuple[datetime, str]] = []

    def update(self, view: View, changed: Iterable[int], now: datetime) -> None:
        """Files the changed episodes again, with their beliefs and any that have expired."""
        stale: set[str] = set()
        messages = []
        for key in changed:
            if key in self._filed:
                id, beliefs = self._filed.pop(key)
                self.messages.discard(id)
                stale.update(beliefs)
            if episode := view.episodes.get(key):
                beliefs = tuple(stored.belief_id for stored in view.claims_in(key))
                self._filed[key] = episode.id, beliefs
                stale.update(beliefs)
                if episode.origin in (Origin.OBSERVED, Origin.STATED):
                    messages.append(_message_row(episode))
        for row in sorted(messages):
            self.messages.add(row)
        while self._expiries and self._expiries[0][0] <= now:
            stale.add(heapq.heappop(self._expiries)[1])
        # A belief is struck, doubted or disputed by what happens to another.
        for id in list(stale):
            stale.update(self._bears_on.pop(id, ()), _linked(view, id))
        for id in list(stale):
            stale.update(self._sides.get(id, ()))
        self._file_beliefs(view, stale, now)
        self.version = view.scope.version

    def graph(self, view: View, now: datetime) -> FacetedRows:
        """The beliefs that hold, by entity. Only this page pays for reading their names."""
        rows = []
        for id in self._ungraphed:
            self._graph.discard(id)
            if (row := self.beliefs.get(id)) and _HELD in row.facets:
                lead = leading(view.evidence(id))
                named = named_in(lead, struck_spans(view, lead, now))
                ends = {end.key for edge in named.edges for end in (edge.source, edge.target)}
                facets = [("node", each.key) for each in named.entities]
                rows.append(row._replace(facets=(*facets, *(("edge", end) for end in ends))))
        for row in sorted(rows):
            self._graph.add(row)
        self._ungraphed.clear()
        return self._graph

    def _file_beliefs(self, view: View, ids: set[str], now: datetime) -> None:
        for id in ids:
            self._sides.pop(id, None)
        rows, to_review = [], []
        joined: set[str] = set()
        for id in ids:
            if id not in joined and (sides := standing.sides(view, id, now)):
                joined.update(sides)
                self._sides |= dict.fromkeys(sides, sides)
        ids |= joined
        self._ungraphed |= ids
        for id in ids:
            self.beliefs.discard(id)
            self.review.discard(id)
            if id not in view.beliefs:
                continue
            evidence = view.evidence(id)
            # A dispute is listed once, under its latest side.
            heads_a_dispute = self._sides.get(id, [""])[-1] == id
            rows.append(row := _belief_row(view, evidence, now, heads_a_dispute))
            if found := standing.findings(view, evidence, now):
                to_review.append(_review_row(view, row, found))
            for each in found:
                self._bears_on.setdefault(each.cause.belief_id, set()).add(id)
            if (expiry := expires_at(evidence)) and expiry > now:
                heapq.heappush(self._expiries, (expiry, id))
        for filed, new in ((self.beliefs, rows), (self.review, to_review)):
            for row in sorted(new):
                filed.add(row)


class Catalogs:
    """A catalog lasts as long as its view, so the store decides what stays in memory."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._kept: WeakKeyDictionary[View, Catalog] = WeakKeyDictionary()

    def of(self, view: View, now: datetime) -> Catalog:
        if not view.scope.version:
            raise NotFoundError(f"There is no scope {view.scope.name!r}. Pick one from the list.")
        catalog = self._kept.pop(view, None)  # a failure half-way leaves no half-filed catalog
        changed: Iterable[int] = ()
        if catalog is None:
            catalog, changed = Catalog(), view.episodes
        elif catalog.version != view.scope.version:
            with self._ledger.read() as connection:
                changed = scopes.changed_since(connection, view.scope, catalog.version)
        catalog.update(view, changed, now)
        self._kept[view] = catalog
        return catalog


def _message_row(episode: StoredEpisode) -> Row:
    facets = [("role", episode.role), ("retention", "faded" if episode.faded else "kept")]
    if episode.thread:
        facets.append(("thread", episode.thread))
    words = folded(f"{episode.text} {episode.name or ''}")
    return Row(episode.at.timestamp(), episode.key, episode.id, words, tuple(facets))


def _belief_row(
    view: View, evidence: Sequence[StoredClaim], now: datetime, is_dispute: bool
) -> Row:
    first, lead = evidence[0], leading(evidence)
    claim, status = lead.claim, status_at(view, first, now)
    is_faded = all(stored.faded for stored in evidence)
    facets = [
        ("status", status.value),
        ("role", lead.role),
        ("attribute", "value" if claim.data is not None else claim.attribute),
        ("retention", "faded" if is_faded else "kept"),
    ]
    if status in (Status.CURRENT, Status.CONTESTED) and not is_faded:
        facets.append(_HELD)
        if any(stored.claim.label for stored in evidence):
            facets.append(("kind", "value"))
    if is_dispute:
        facets.append(("kind", "dispute"))
    said = dict.fromkeys([claim.text, *map(view.quote, evidence), claim.value])
    words = " ".join([*said, claim.subject, claim.attribute, claim.label or "", lead.name or ""])
    return Row(first.at.timestamp(), first.key, first.belief_id, folded(words), tuple(facets))


def _review_row(view: View, row: Row, found: Sequence[standing.Finding]) -> Row:
    learnt_at = max(view.episodes[each.cause.episode_key].learnt_at for each in found)
    kinds = tuple(("kind", kind) for kind in sorted({each.kind for each in found}))
    return Row(learnt_at.timestamp(), found[-1].cause.key, row.id, row.words, kinds)


def _linked(view: View, id: str) -> Iterable[str]:
    for key in view.beliefs.get(id, ()):
        for other in view.links.get(key, ()):
            yield view.claims[other].belief_id
