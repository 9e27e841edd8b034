"""Derives each belief's status by replaying linked claims in event order.

The result depends on the claims and links alone, never on the order in which they arrived.
"""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from stilltrue._storage.records import StoredClaim, StoredLink
from stilltrue._storage.view import View
from stilltrue.records import Relation, Status

_ONE_WAY = (Relation.APART, Relation.SUPERSEDES)


@dataclass(eq=False)
class _Belief:
    claims: list[StoredClaim] = field(default_factory=list)
    closed_at: datetime | None = None
    retracted_at: datetime | None = None

    @property
    def is_open(self) -> bool:
        return self.closed_at is None and self.retracted_at is None

    def admits(self, stored: StoredClaim) -> bool:
        """Saying something again after it has ended starts a new belief."""
        return (self.closed_at is None or stored.at < self.closed_at) and (
            self.retracted_at is None or stored.at <= self.retracted_at
        )

    def add(self, stored: StoredClaim) -> None:
        self.claims.append(stored)
        self.retracted_at = self.retracted_at or stored.retracted_at
        self.closed_at = self.closed_at or stored.closed_at

    def close(self, at: datetime) -> None:
        if self.closed_at is None:
            self.closed_at = max(at, *(stored.at for stored in self.claims))


def reconcile(view: View, touched: Iterable[int], new: Container[int] = ()) -> list[StoredClaim]:
    """The claims, among those linked to `touched`, whose belief, status or end must change."""
    members = _connected(view, touched)
    successors = {
        key
        for member in members
        for key, link in view.links.get(member, {}).items()
        if link.relation is Relation.SUPERSEDES and link.later == key
    }
    claims = sorted((view.claims[key] for key in members | successors), key=lambda s: s.order)
    belief_of: dict[int, _Belief] = {}
    disputes: list[StoredLink] = []
    doubts: dict[_Belief, list[_Belief]] = {}
    for stored in claims:
        links = [
            link for other, link in view.links.get(stored.key, {}).items() if other in belief_of
        ]
        earlier = [(link, belief_of[link.earlier + link.later - stored.key]) for link in links]
        for link, belief in earlier:
            if link.relation is Relation.SUPERSEDES:
                belief.close(stored.began)
        if stored.key not in members:
            continue
        repeated = [
            belief
            for link, belief in earlier
            if link.relation is Relation.REPEATS and belief.admits(stored)
        ]
        own = _merged(repeated, belief_of)
        doubts.pop(own, None)  # said again, it is beyond the doubts that came before
        for link, belief in earlier:
            if link.relation is Relation.DOUBTS and belief is not own:
                doubts.setdefault(belief, []).append(own)
        own.add(stored)
        belief_of[stored.key] = own
        if any(link.relation is Relation.YIELDS and won.is_open for link, won in earlier):
            own.close(stored.at)
        disputes += [link for link in links if link.relation is Relation.CONTESTS]

    rivals = [(belief_of[link.earlier], belief_of[link.later]) for link in disputes]
    contested = {
        belief
        for one, other in rivals
        if one is not other and one.is_open and other.is_open
        for belief in (one, other)
    }
    # A doubt outlasts the statement that raised it, unless that was never true.
    contested |= {one for one, by in doubts.items() if not all(each.retracted_at for each in by)}
    return [
        changed
        for belief in dict.fromkeys(belief_of.values())
        for changed in _restated(belief, new, contested=belief in contested)
    ]


def bridges(view: View, key: int) -> list[StoredLink]:
    """The links that keep a chain whole once this claim is taken out of it."""
    chained = (Relation.REPEATS, Relation.SUPERSEDES)
    links = [link for link in view.links.get(key, {}).values() if link.relation in chained]
    return [
        replace(
            onward if onward.relation is Relation.SUPERSEDES else inward,
            earlier=inward.earlier,
            later=onward.later,
        )
        for inward in links
        if inward.later == key
        for onward in links
        if onward.earlier == key and onward.later not in view.links[inward.earlier]
    ]


def _connected(view: View, keys: Iterable[int]) -> set[int]:
    """Superseding takes only the later claim's date, so a long history needn't be replayed."""
    touched = [key for key in keys if key in view.claims]
    ended = (
        link.earlier
        for key in touched
        for link in view.links.get(key, {}).values()
        if link.relation is Relation.SUPERSEDES
    )
    seen = {*touched, *ended}
    waiting = list(seen)
    while waiting:
        links = view.links.get(waiting.pop(), {})
        found = {key for key, link in links.items() if link.relation not in _ONE_WAY} - seen
        seen |= found
        waiting += found
    return seen


def _merged(beliefs: list[_Belief], belief_of: dict[int, _Belief]) -> _Belief:
    kept, *others = dict.fromkeys(beliefs) or [_Belief()]
    for other in others:
        for stored in other.claims:
            kept.add(stored)
            belief_of[stored.key] = kept
    return kept


def _restated(belief: _Belief, new: Container[int], *, contested: bool) -> list[StoredClaim]:
    # It keeps the id that it has, even if a backfill or another reader finds an earlier claim.
    belief_id = min(belief.claims, key=lambda s: (s.key in new, s.id != s.belief_id, s.key)).id
    if belief.retracted_at is not None:
        status = Status.RETRACTED
    elif belief.closed_at is not None:
        status = Status.SUPERSEDED
    else:
        status = Status.CONTESTED if contested else Status.CURRENT
    valid_to = belief.closed_at or belief.retracted_at
    return [
        replace(stored, belief_id=belief_id, status=status, valid_to=valid_to)
        for stored in belief.claims
        if (stored.belief_id, stored.status, stored.valid_to) != (belief_id, status, valid_to)
    ]
