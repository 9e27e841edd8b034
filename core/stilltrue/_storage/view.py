"""One scope's records, arranged for look-up. Ranking and reconciling are functions of this."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TypeVar

import numpy as np

from stilltrue._models.vectors import Vectors
from stilltrue._storage.records import (
    Author,
    Bundle,
    Origin,
    StoredClaim,
    StoredEpisode,
    StoredLink,
    StoredScope,
    UserDecision,
    Words,
)
from stilltrue._text.sentences import Span

K = TypeVar("K")


class Encodings:
    """The claims' vectors in one matrix, so that one product compares them all."""

    def __init__(self) -> None:
        self.keys: list[int] = []
        self._rows: dict[int, int] = {}
        self._matrix: Vectors = np.empty((0, 0), np.float32)

    def __contains__(self, key: int) -> bool:
        return key in self._rows

    def __getitem__(self, key: int) -> Vectors:
        row: Vectors = self._matrix[self._rows[key]]
        return row

    def get(self, key: int) -> Vectors | None:
        """A copy, since rows move."""
        return self[key].copy() if key in self._rows else None

    def likeness(self, one: int, other: int) -> float:
        return float(self[one] @ self[other]) if one in self and other in self else 0.0

    def row(self, key: int) -> int | None:
        return self._rows.get(key)

    def put(self, key: int, vector: Vectors) -> None:
        row = self._rows.setdefault(key, len(self.keys))
        if row == len(self.keys):
            self.keys.append(key)
        if row == len(self._matrix):
            grown = np.empty((max(64, 2 * row), len(vector)), np.float32)
            grown[:row] = self._matrix.reshape(row, len(vector))
            self._matrix = grown
        self._matrix[row] = vector

    def discard(self, key: int) -> None:
        if (row := self._rows.pop(key, None)) is None:
            return
        last = self.keys.pop()
        if last != key:
            self.keys[row], self._rows[last] = last, row
            self._matrix[row] = self._matrix[len(self.keys)]

    def cosines(self, vector: Vectors) -> Vectors:
        """In the order of `keys`."""
        if not self.keys:
            return np.empty(0, np.float32)
        # einsum stays on this thread; BLAS would wake a pool that then spins beside the embedder.
        products: Vectors = np.einsum("ij,j->i", self._matrix[: len(self.keys)], vector)
        return products


class View:
    """A copy of the ledger as of `scope.version`.

    `links` has, both ways round, the strongest author's link between two claims, and `proposed`
    every author's. `arrived` has the version at which this copy first saw each claim's words.
    """

    def __init__(self, scope: StoredScope) -> None:
        self.scope = scope
        self.episodes: dict[int, StoredEpisode] = {}
        self.episode_keys: dict[str, int] = {}
        self.threads: dict[str | None, list[tuple[datetime, int]]] = {}
        self.voices: Counter[tuple[str, str | None]] = Counter()
        self.constants: set[int] = set()
        self.claims: dict[int, StoredClaim] = {}
        self.arrived: dict[int, int] = {}
        self.last_arrival = 0
        self.claim_keys: dict[str, int] = {}
        self.claims_of: dict[int, set[int]] = {}
        self.beliefs: dict[str, set[int]] = {}
        self.labels: dict[str, set[int]] = {}
        self.tags: dict[str, set[int]] = {}
        self.terms: dict[str, set[int]] = {}
        self.links: dict[int, dict[int, StoredLink]] = {}
        self.proposed: dict[tuple[int, int], dict[Author, StoredLink]] = {}
        self.decisions: dict[int, tuple[UserDecision, ...]] = {}
        self.may_have_strikes = False  # most scopes have none, and recall needn't look
        self._decided_against: dict[int, set[int]] = {}
        self.encodings = Encodings()
        self.buried: frozenset[bytes] = frozenset()

    def episode(self, id: str) -> StoredEpisode | None:
        key = self.episode_keys.get(id)
        return None if key is None else self.episodes[key]

    def claims_in(self, episode_key: int) -> list[StoredClaim]:
        return [self.claims[key] for key in sorted(self.claims_of.get(episode_key, ()))]

    def claim_on(self, words: Words) -> StoredClaim | None:
        found = (self.claims[key] for key in self.claims_of.get(words.episode_key, ()))
        return next((stored for stored in found if stored.claim.span == words.span), None)

    def links_of(self, key: int) -> list[StoredLink]:
        """Every author's links to and from a claim."""
        pairs = (
            self.proposed[link.earlier, link.later] for link in self.links.get(key, {}).values()
        )
        return [link for by_author in pairs for link in by_author.values()]

    def decisions_about(self, episode_key: int) -> list[UserDecision]:
        """Those on its words, and those that set other words against them."""
        keys = sorted({episode_key, *self._decided_against.get(episode_key, ())})
        return [
            each
            for key in keys
            for each in self.decisions.get(key, ())
            if key == episode_key or (each.earlier and each.earlier.episode_key == episode_key)
        ]

    def decided_spans(self, episode_key: int) -> set[Span]:
        sides = (
            w for each in self.decisions_about(episode_key) for w in (each.words, each.earlier)
        )
        return {words.span for words in sides if words and words.episode_key == episode_key}

    def is_unchanged(self, episode: StoredEpisode) -> bool:
        """Whether its words still stand. The digest also differs in a scope that was made anew."""
        now = self.episodes.get(episode.key)
        return now is not None and (now.id, now.digest, now.text) == (
            episode.id,
            episode.digest,
            episode.text,
        )

    def evidence(self, belief_id: str) -> list[StoredClaim]:
        """A belief's claims, oldest first. An id from before a merge still finds them."""
        if belief_id not in self.beliefs and belief_id in self.claim_keys:
            belief_id = self.claims[self.claim_keys[belief_id]].belief_id
        found = [self.claims[key] for key in self.beliefs.get(belief_id, ())]
        return sorted(found, key=lambda stored: stored.order)

    def tagged(self, tag: str) -> list[StoredClaim]:
        return [self.claims[key] for key in sorted(self.tags.get(tag, ()))]

    def quote(self, stored: StoredClaim) -> str:
        return self.episodes[stored.episode_key].text[stored.claim.start : stored.claim.end]

    def beside(self, episode: StoredEpisode, step: int, reach: int) -> Iterator[StoredEpisode]:
        """The messages after it in its thread, or before it if `step` is -1, nearest first."""
        turns = self.threads.get(episode.thread, [])
        here = bisect_left(turns, (episode.at, episode.key))
        for position in range(here + step, here + step * (reach + 1), step):
            if 0 <= position < len(turns):
                yield self.episodes[turns[position][1]]

    def apply(self, bundle: Bundle) -> None:
        key = bundle.episode.key
        for gone in self.claims_of.get(key, set()) - {stored.key for stored in bundle.claims}:
            self.remove_claim(gone)
        self.put_episode(bundle.episode)
        for stored, encoding in zip(bundle.claims, bundle.encodings, strict=True):
            self.put_claim(stored, encoding if encoding.size else None)
            for link in self.links_of(stored.key):
                if link.later == stored.key:
                    self.remove_link(link)
        for link in bundle.links:
            self.put_link(link)
        self.put_decisions(key, bundle.decisions)

    def put_decisions(self, episode_key: int, decisions: Iterable[UserDecision]) -> None:
        """Replaces those on the episode's words."""
        self.decisions.pop(episode_key, None)
        if own := tuple(decisions):
            self.decisions[episode_key] = own
            self.may_have_strikes |= any(each.struck for each in own)
        for earlier in (each.earlier for each in own if each.earlier):
            self._decided_against.setdefault(earlier.episode_key, set()).add(episode_key)

    def put_episode(self, episode: StoredEpisode) -> None:
        self._unlist_episode(episode.key)
        self.episodes[episode.key] = episode
        self.episode_keys[episode.id] = episode.key
        if episode.origin is Origin.CONSTANT:
            self.constants.add(episode.key)
        elif episode.origin is not Origin.VALUE:
            self.voices[episode.role, episode.name] += 1
        if episode.origin is Origin.OBSERVED:
            insort(self.threads.setdefault(episode.thread, []), (episode.at, episode.key))

    def remove_episode(self, key: int) -> None:
        for claim_key in list(self.claims_of.get(key, ())):
            self.remove_claim(claim_key)
        self.decisions.pop(key, None)
        self._unlist_episode(key)

    def put_claim(self, stored: StoredClaim, encoding: Vectors | None = None) -> None:
        if (known := self.claims.get(stored.key)) is None or known.claim.text != stored.claim.text:
            self.arrived[stored.key] = self.last_arrival = self.scope.version
        self._unlist_claim(stored.key)
        self.claims[stored.key] = stored
        self.claim_keys[stored.id] = stored.key
        self.claims_of.setdefault(stored.episode_key, set()).add(stored.key)
        self.beliefs.setdefault(stored.belief_id, set()).add(stored.key)
        if stored.claim.label is not None:
            self.labels.setdefault(stored.claim.label, set()).add(stored.key)
        for tag in stored.claim.features.tags:
            self.tags.setdefault(tag, set()).add(stored.key)
        for term in stored.claim.features.terms:
            self.terms.setdefault(term, set()).add(stored.key)
        self.may_have_strikes |= bool(stored.claim.lapses)
        if encoding is not None:
            self.encodings.put(stored.key, encoding)

    def remove_claim(self, key: int) -> None:
        for link in self.links_of(key):
            self.remove_link(link)
        self.arrived.pop(key, None)
        self.encodings.discard(key)
        self._unlist_claim(key)

    def put_link(self, link: StoredLink) -> None:
        self.proposed.setdefault((link.earlier, link.later), {})[link.author] = link
        self.may_have_strikes |= bool(link.words)
        self._choose_link(link.earlier, link.later)

    def remove_link(self, link: StoredLink) -> None:
        del self.proposed[link.earlier, link.later][link.author]
        self._choose_link(link.earlier, link.later)

    def _choose_link(self, earlier: int, later: int) -> None:
        if by_author := self.proposed[earlier, later]:
            link = max(by_author.values(), key=lambda each: each.author.authority)
            self.links.setdefault(earlier, {})[later] = self.links.setdefault(later, {})[
                earlier
            ] = link
        else:
            del (
                self.proposed[earlier, later],
                self.links[earlier][later],
                self.links[later][earlier],
            )

    def _unlist_episode(self, key: int) -> None:
        if (episode := self.episodes.pop(key, None)) is None:
            return
        if self.episode_keys.get(episode.id) == key:
            del self.episode_keys[episode.id]
        self.constants.discard(key)
        if episode.is_message:
            self.voices -= Counter([(episode.role, episode.name)])
        if episode.origin is Origin.OBSERVED:
            turns = self.threads[episode.thread]
            del turns[bisect_left(turns, (episode.at, key))]

    def _unlist_claim(self, key: int) -> None:
        if (stored := self.claims.pop(key, None)) is None:
            return
        if self.claim_keys.get(stored.id) == key:
            del self.claim_keys[stored.id]
        _discard(self.claims_of, stored.episode_key, key)
        _discard(self.beliefs, stored.belief_id, key)
        if stored.claim.label is not None:
            _discard(self.labels, stored.claim.label, key)
        for tag in stored.claim.features.tags:
            _discard(self.tags, tag, key)
        for term in stored.claim.features.terms:
            _discard(self.terms, term, key)


def _discard(groups: dict[K, set[int]], name: K, key: int) -> None:
    if (group := groups.get(name)) is not None:
        group.discard(key)
        if not group:
            del groups[name]
