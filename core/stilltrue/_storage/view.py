"""One scope's records, arranged for look-up. Ranking and reconciling are functions of this."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import TypeVar

import numpy as np

from stilltrue._models.vectors import Vectors
from stilltrue._storage.records import Bundle, Link, Origin, StoredClaim, StoredEpisode, StoredScope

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
    """A copy of the ledger as of `scope.version`."""

    def __init__(self, scope: StoredScope) -> None:
        self.scope = scope
        self.episodes: dict[int, StoredEpisode] = {}
        self.episode_keys: dict[str, int] = {}
        self.threads: dict[str | None, list[tuple[datetime, int]]] = {}
        self.voices: Counter[tuple[str, str | None]] = Counter()
        self.constants: set[int] = set()
        self.claims: dict[int, StoredClaim] = {}
        self.newest_claim = 0
        self.claim_keys: dict[str, int] = {}
        self.claims_of: dict[int, set[int]] = {}
        self.beliefs: dict[str, set[int]] = {}
        self.labels: dict[str, set[int]] = {}
        self.tags: dict[str, set[int]] = {}
        self.terms: dict[str, set[int]] = {}
        self.endings: set[int] = set()
        self.links: dict[int, dict[int, Link]] = {}
        self.encodings = Encodings()
        self.buried: frozenset[bytes] = frozenset()

    def episode(self, id: str) -> StoredEpisode | None:
        key = self.episode_keys.get(id)
        return None if key is None else self.episodes[key]

    def claims_in(self, episode_key: int) -> list[StoredClaim]:
        return [self.claims[key] for key in sorted(self.claims_of.get(episode_key, ()))]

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
            for link in list(self.links.get(stored.key, {}).values()):
                if link.later == stored.key:
                    self.remove_link(link)
        for link in bundle.links:
            self.put_link(link)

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
        self._unlist_episode(key)

    def put_claim(self, stored: StoredClaim, encoding: Vectors | None = None) -> None:
        self._unlist_claim(stored.key)
        self.claims[stored.key] = stored
        self.newest_claim = max(self.newest_claim, stored.key)
        self.claim_keys[stored.id] = stored.key
        self.claims_of.setdefault(stored.episode_key, set()).add(stored.key)
        self.beliefs.setdefault(stored.belief_id, set()).add(stored.key)
        if stored.claim.label is not None:
            self.labels.setdefault(stored.claim.label, set()).add(stored.key)
        for tag in stored.claim.features.get("tags", ()):
            self.tags.setdefault(tag, set()).add(stored.key)
        for term in stored.claim.features.get("terms", ()):
            self.terms.setdefault(term, set()).add(stored.key)
        if stored.claim.features.get("ends"):
            self.endings.add(stored.key)
        if encoding is not None:
            self.encodings.put(stored.key, encoding)

    def remove_claim(self, key: int) -> None:
        for link in list(self.links.get(key, {}).values()):
            self.remove_link(link)
        self.encodings.discard(key)
        self._unlist_claim(key)

    def put_link(self, link: Link) -> None:
        self.links.setdefault(link.earlier, {})[link.later] = link
        self.links.setdefault(link.later, {})[link.earlier] = link

    def remove_link(self, link: Link) -> None:
        del self.links[link.earlier][link.later], self.links[link.later][link.earlier]

    def _unlist_episode(self, key: int) -> None:
        if (episode := self.episodes.pop(key, None)) is None:
            return
        if self.episode_keys.get(episode.id) == key:
            del self.episode_keys[episode.id]
        self.constants.discard(key)
        if episode.origin in (Origin.OBSERVED, Origin.STATED):
            self.voices -= Counter([(episode.role, episode.name)])
        if episode.origin is Origin.OBSERVED:
            turns = self.threads[episode.thread]
            del turns[bisect_left(turns, (episode.at, key))]

    def _unlist_claim(self, key: int) -> None:
        if (stored := self.claims.pop(key, None)) is None:
            return
        if self.claim_keys.get(stored.id) == key:
            del self.claim_keys[stored.id]
        self.endings.discard(key)
        _discard(self.claims_of, stored.episode_key, key)
        _discard(self.beliefs, stored.belief_id, key)
        if stored.claim.label is not None:
            _discard(self.labels, stored.claim.label, key)
        for tag in stored.claim.features.get("tags", ()):
            _discard(self.tags, tag, key)
        for term in stored.claim.features.get("terms", ()):
            _discard(self.terms, term, key)


def _discard(groups: dict[K, set[int]], name: K, key: int) -> None:
    if (group := groups.get(name)) is not None:
        group.discard(key)
        if not group:
            del groups[name]
