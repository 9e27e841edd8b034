"""Changes a view's claims, links and decisions, and derives the statuses that follow."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from stilltrue._beliefs.changes import described, regrouped
from stilltrue._beliefs.reconciler import bridges, reconcile
from stilltrue._beliefs.strikes import struck_spans, with_strikes
from stilltrue._models.vectors import Vectors
from stilltrue._storage.records import (
    Author,
    FullClaim,
    Ruling,
    StoredClaim,
    StoredEpisode,
    StoredLink,
    UserDecision,
    Words,
    claim_key,
    episode_key_of,
    number_of,
)
from stilltrue._storage.view import View
from stilltrue.records import Change, Relation

_REVERSED = {Relation.SUPERSEDES: Relation.YIELDS, Relation.YIELDS: Relation.SUPERSEDES}


class Edits:
    """On its own it changes only the view, as a dry run needs. `Transaction` also saves it.

    Decisions are the record. A claim's `retracted_at` and `closed_at`, and the links by the user
    or the assistant, are only ever set from them. `former` has each changed claim as it was, or
    None if it is new, and `touched` the keys of the episodes that any change concerns.
    """

    def __init__(self, view: View, now: datetime) -> None:
        self.view = view
        self.now = now
        self.changes: list[Change] = []
        self.former: dict[int, StoredClaim | None] = {}
        self.touched: set[int] = set()
        self._unsettled: set[int] = set()
        self._added: list[int] = []
        self._strikes: list[StoredLink] = []
        self._unstruck: set[int] = set()
        self._episodes: set[int] = set()
        self._removed: set[int] = set()
        self._vectors: dict[int, tuple[Vectors | None, Vectors | None]] = {}
        self._links: set[tuple[int, int, Author]] = set()
        self._decided: set[int] = set()

    def update_episodes(self, changed: Iterable[StoredEpisode]) -> None:
        for episode in changed:
            self.view.put_episode(episode)
            self._episodes.add(episode.key)
            self.touched.add(episode.key)

    def add_claim(
        self,
        episode: StoredEpisode,
        claim: FullClaim,
        encoding: Vectors | None = None,
        vector: Vectors | None = None,
        *,
        id: str | None = None,
    ) -> StoredClaim:
        number = max(map(number_of, self.view.claims_of.get(episode.key, ())), default=-1) + 1
        seed = f"{episode.id}\0{number}\0{claim.text}".encode()
        while id is None or id in self.view.claim_keys:
            id, seed = f"b{hashlib.blake2b(seed, digest_size=7).hexdigest()}", seed + b"\0"
        stored = StoredClaim(
            key=claim_key(episode.key, number),
            id=id,
            claim=replace(claim, message=episode.id),
            at=episode.at,
            role=episode.role,
            name=episode.name,
            belief_id=id,
        )
        self._put(stored)
        self.set_claim_vectors(stored.key, encoding, vector)
        self._added.append(stored.key)
        self._touch([stored.key])
        return stored

    def update_claims(self, changed: Sequence[StoredClaim]) -> None:
        """Where a claim's words have moved within its message, their decisions go along."""
        places = {self.view.claims[stored.key].words: stored.words for stored in changed}
        for stored in changed:
            self._put(stored)
        self._touch(stored.key for stored in changed)
        for key in {old.episode_key for old, new in places.items() if old != new}:
            self.move_decisions(key, lambda words: places.get(words, words))

    def set_claim_vectors(self, key: int, encoding: Vectors | None, vector: Vectors | None) -> None:
        if encoding is not None:
            self.view.encodings.put(key, encoding)
        self._vectors[key] = encoding, vector
        self.touched.add(episode_key_of(key))

    def remove_claims(self, keys: Iterable[int]) -> None:
        """With the decisions on their words."""
        for key in keys:
            stored = self.view.claims[key]
            self.link(bridges(self.view, key))
            self.unlink(self.view.links_of(key))
            self.move_decisions(stored.episode_key, partial(_unless, stored.words))
            self.former.setdefault(key, stored)
            self._touch([key])
            self._removed.add(key)
            self.view.remove_claim(key)

    def link(self, new: Iterable[StoredLink]) -> None:
        """Each replaces its own author's link between the same claims, and no other's."""
        for link in new:
            if link.author.decides:
                earlier, later = (self.view.claims[key].words for key in (link.earlier, link.later))
                self.decide(
                    UserDecision(
                        later,
                        Ruling.LINKED,
                        self.now,
                        earlier,
                        link.relation,
                        link.reason,
                        link.author,
                    )
                )
            else:
                self._put_link(link)

    def unlink(self, gone: Iterable[StoredLink]) -> None:
        for link in gone:
            if link.words:
                self._unstruck.add(link.earlier)
            self.view.remove_link(link)
            self._links.add((link.earlier, link.later, link.author))
            self._touch([link.earlier, link.later])

    def decide(self, decision: UserDecision) -> None:
        key = decision.words.episode_key
        others = (d for d in self.view.decisions.get(key, ()) if d.subject != decision.subject)
        self._put_decisions(key, [*others, decision])
        self._honour(decision)

    def revoke(self, claims: Iterable[StoredClaim], ruling: Ruling) -> None:
        for stored in claims:
            standing = self.view.decisions.get(stored.episode_key, ())
            if any((each.words, each.ruling) == (stored.words, ruling) for each in standing):
                left = [d for d in standing if (d.words, d.ruling) != (stored.words, ruling)]
                self._put_decisions(stored.episode_key, left)
                self._mark(self.view.claims[stored.key], ruling, None)

    def move_decisions(self, episode_key: int, move: Callable[[Words], Words | None]) -> None:
        """Points those about the episode at other words, or drops them where there are none."""
        for key in {each.words.episode_key for each in self.view.decisions_about(episode_key)}:
            self._put_decisions(
                key, filter(None, (moved(each, move) for each in self.view.decisions[key]))
            )

    def honour_decisions(self, episode_key: int) -> None:
        """Applies them to the claims that now stand on their words."""
        for decision in self.view.decisions_about(episode_key):
            self._honour(decision)

    def settle(self) -> None:
        """Derives the statuses, and adds what happened to the beliefs to `changes`."""
        added = [key for key in dict.fromkeys(self._added) if key in self.view.claims]
        restated = reconcile(self.view, self._unsettled, set(added))
        changed = [s for s in restated if s.status is not self.view.claims[s.key].status]
        for stored in restated:
            self._put(stored)
        self.changes += described(self.view, added, changed)
        for link in self._strikes:
            if self.view.links.get(link.earlier, {}).get(link.later) == link:
                stored = self.view.claims[link.earlier]
                text = with_strikes(stored.claim.text, struck_spans(self.view, stored))
                self.changes.append(
                    Change(id=stored.belief_id, action="struck", text=text, reason=link.reason)
                )
        self._strikes.clear()
        self._unsettled.clear()
        self._added.clear()

    def listed(self) -> tuple[Change, ...]:
        """`changes`, and one for any other belief that isn't as it was."""
        self.settle()
        view = self.view
        found = list(regrouped(view, self.former))
        for stored in filter(None, map(view.claims.get, sorted(self._unstruck))):
            text = with_strikes(stored.claim.text, struck_spans(view, stored))
            reason = "the words that struck it are gone"
            found.append(Change(id=stored.belief_id, action="reworded", text=text, reason=reason))
        known = {change.id for change in self.changes}
        return (*self.changes, *{c.id: c for c in found if c.id not in known}.values())

    def _honour(self, decision: UserDecision) -> None:
        if (stored := self.view.claim_on(decision.words)) is None:
            return
        if not (decision.earlier and decision.relation):
            self._mark(stored, decision.ruling, decision.at)
        elif other := self.view.claim_on(decision.earlier):
            relation = decision.relation
            if stored.order < other.order:  # an edit has changed which came first
                other, stored, relation = stored, other, _REVERSED.get(relation, relation)
            self._put_link(
                StoredLink(other.key, stored.key, relation, decision.reason, decision.author)
            )

    def _mark(self, stored: StoredClaim, ruling: Ruling, at: datetime | None) -> None:
        if ruling is Ruling.RETRACTED:
            stored = replace(stored, retracted_at=at)
        elif ruling is Ruling.ENDED:
            stored = replace(stored, closed_at=at)
        elif ruling is Ruling.RESTORED and at:
            claim = stored.claim
            ends = None if claim.expires_at and claim.expires_at <= at else claim.expires_at
            lapses = tuple(each for each in claim.lapses if each[1] > at)
            stored = replace(stored, claim=replace(claim, expires_at=ends, lapses=lapses))
        self.update_claims([stored])

    def _put(self, stored: StoredClaim) -> None:
        self.former.setdefault(stored.key, self.view.claims.get(stored.key))
        self.view.put_claim(stored)
        self.touched.add(stored.episode_key)

    def _put_link(self, link: StoredLink) -> None:
        if self.view.proposed.get((link.earlier, link.later), {}).get(link.author) != link:
            self.view.put_link(link)
            if link.words:
                self._strikes.append(link)
            self._links.add((link.earlier, link.later, link.author))
            self._touch([link.earlier, link.later])

    def _put_decisions(self, episode_key: int, decisions: Iterable[UserDecision]) -> None:
        self.view.put_decisions(episode_key, tuple(decisions))
        self._decided.add(episode_key)
        self.touched.add(episode_key)

    def _touch(self, keys: Iterable[int]) -> None:
        for key in keys:
            self._unsettled.add(key)
            self.touched.add(episode_key_of(key))


def moved(decision: UserDecision, move: Callable[[Words], Words | None]) -> UserDecision | None:
    words, earlier = move(decision.words), decision.earlier and move(decision.earlier)
    if words is None or (decision.earlier and earlier is None):
        return None
    return replace(decision, words=words, earlier=earlier)


def _unless(gone: Words, words: Words) -> Words | None:
    return None if words == gone else words
