"""A scope's beliefs and messages, sorted and filed once, then kept up from the change log."""

import heapq
from bisect import bisect_left, insort
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from weakref import WeakKeyDictionary

from stilltrue._beliefs.rivalry import disputing
from stilltrue._beliefs.status import expires_at, leading, status_at
from stilltrue._storage.ledger import scopes
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.records import Origin, StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue.errors import NotFoundError
from stilltrue.records import Status
from stilltrue.ui.entities import edges_of, entities_of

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


class Catalog:
    """Guarded by the lock of the view that it describes."""

    def __init__(self) -> None:
        self.version = 0
        self.beliefs = FacetedRows()
        self.messages = FacetedRows()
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
        # Which side a dispute is listed under depends on the other side.
        sides = (row.id for row in self.beliefs.select(status=Status.CONTESTED) if stale)
        stale.update([id for id in sides if not stale.isdisjoint(_linked(view, id))])
        self._file_beliefs(view, stale, now)
        self.version = view.scope.version

    def _file_beliefs(self, view: View, ids: set[str], now: datetime) -> None:
        rows = []
        for id in ids:
            self.beliefs.discard(id)
            if id in view.beliefs:
                evidence = view.evidence(id)
                rows.append(_belief_row(view, evidence, now))
                if (expiry := expires_at(evidence)) and expiry > now:
                    heapq.heappush(self._expiries, (expiry, id))
        for row in sorted(rows):
            self.beliefs.add(row)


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
    words = f"{episode.text} {episode.name or ''} {episode.id}".casefold()
    return Row(episode.at.timestamp(), episode.key, episode.id, words, tuple(facets))


def _belief_row(view: View, evidence: Sequence[StoredClaim], now: datetime) -> Row:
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
        ends = {end for edge in edges_of(lead) for end in (edge.one, edge.other)}
        facets += [("node", node) for node in sorted({*entities_of(lead), *ends})]
        facets += [("edge", end) for end in ends]
        if any(stored.claim.label for stored in evidence):
            facets.append(("kind", "value"))
    if status is Status.CONTESTED and _heads_a_dispute(view, evidence, now):
        facets.append(("kind", "dispute"))
    said = dict.fromkeys([claim.text, *map(view.quote, evidence), claim.value])
    words = " ".join(
        [*said, claim.subject, claim.attribute, claim.label or "", lead.name or "", first.belief_id]
    )
    return Row(first.at.timestamp(), first.key, first.belief_id, words.casefold(), tuple(facets))


def _heads_a_dispute(view: View, evidence: Sequence[StoredClaim], now: datetime) -> bool:
    """A dispute is listed once, under its later side."""
    rivals = [view.evidence(id)[0] for id in disputing(view, evidence)]
    if any(rival.order < evidence[0].order for rival in rivals):
        return True
    return all(status_at(view, rival, now) is not Status.CONTESTED for rival in rivals)


def _linked(view: View, id: str) -> Iterable[str]:
    for key in view.beliefs.get(id, ()):
        for other in view.links.get(key, ()):
            yield view.claims[other].belief_id
