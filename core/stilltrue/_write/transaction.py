"""One write to one scope: every change goes to the ledger and to the view alike."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import datetime

from stilltrue._beliefs.reconciler import bridges, reconcile
from stilltrue._models.vectors import Vectors
from stilltrue._storage.ledger import claims, episodes, jobs, scopes
from stilltrue._storage.ledger.database import Connection
from stilltrue._storage.records import (
    Claim,
    Link,
    Relation,
    StoredClaim,
    StoredEpisode,
    claim_key,
    episode_key_of,
    number_of,
)
from stilltrue._storage.view import View
from stilltrue.records import Change, Status


class Transaction:
    """Made by `Store.writing`, which calls `settle` and commits when the block ends.

    Callers change claims and links; statuses follow from them in `settle`. No model may run
    in here, because the scope's other writers are waiting.
    """

    def __init__(self, connection: Connection, view: View, now: datetime) -> None:
        self.connection = connection
        self.view = view
        self.now = now
        self.changes: list[Change] = []
        self.has_jobs = False
        self._changed_episodes: set[int] = set()
        self._unsettled: set[int] = set()
        self._new_claims: dict[int, tuple[Vectors | None, Vectors | None]] = {}
        self._new_links: dict[tuple[int, int], Link] = {}

    def add_episodes(
        self, new: Sequence[tuple[StoredEpisode, Vectors | None]]
    ) -> list[StoredEpisode]:
        added = episodes.insert(self.connection, self.view.scope, new)
        for episode in added:
            self.view.put_episode(episode)
            self._changed_episodes.add(episode.key)
        return added

    def update_episodes(self, changed: Sequence[StoredEpisode]) -> None:
        episodes.update(self.connection, changed)
        for episode in changed:
            self.view.put_episode(episode)
            self._changed_episodes.add(episode.key)

    def set_vectors(self, episode_key: int, vectors: Vectors | None) -> None:
        episodes.set_vectors(self.connection, episode_key, vectors)
        self._changed_episodes.add(episode_key)

    def remove_episodes(self, keys: Sequence[int]) -> None:
        self.remove_claims([claim for key in keys for claim in self.view.claims_of.get(key, ())])
        episodes.delete(self.connection, keys)
        for key in keys:
            self.view.remove_episode(key)
            self._changed_episodes.add(key)

    def add_claim(
        self,
        episode: StoredEpisode,
        claim: Claim,
        encoding: Vectors | None = None,
        vector: Vectors | None = None,
    ) -> StoredClaim:
        taken = self.view.claims_of.get(episode.key, ())
        number = max(map(number_of, taken), default=-1) + 1
        seed = f"{episode.id}\0{number}\0{claim.text}".encode()
        id = f"b{hashlib.blake2b(seed, digest_size=7).hexdigest()}"
        stored = StoredClaim(
            key=claim_key(episode.key, number),
            id=id,
            claim=claim,
            at=episode.at,
            role=episode.role,
            name=episode.name,
            belief_id=id,
        )
        self.view.put_claim(stored, encoding)
        self._new_claims[stored.key] = (encoding, vector)
        self._touch([stored.key])
        return stored

    def update_claims(self, changed: Sequence[StoredClaim]) -> None:
        self._put_claims(changed)
        self._touch(stored.key for stored in changed)

    def set_claim_vector(self, key: int, vector: Vectors | None) -> None:
        self._flush()
        claims.set_vector(self.connection, key, vector)
        self._changed_episodes.add(episode_key_of(key))

    def remove_claims(self, keys: Sequence[int]) -> None:
        for key in keys:
            self.link(bridges(self.view, key))
            self._flush()
            claims.delete(self.connection, [key])
            self._touch([key, *self.view.links.get(key, ())])
            self.view.remove_claim(key)

    def link(self, new: Iterable[Link]) -> None:
        """Adds links. One replaces another between the same claims unless its author is weaker."""
        for link in new:
            known = self.view.links.get(link.earlier, {}).get(link.later)
            if known != link and (not known or known.author.authority <= link.author.authority):
                self.view.put_link(link)
                self._new_links[link.earlier, link.later] = link
                self._touch([link.earlier, link.later])

    def unlink(self, gone: Sequence[Link]) -> None:
        if gone:
            self._flush()
        claims.unlink(self.connection, [(link.earlier, link.later) for link in gone])
        for link in gone:
            self.view.remove_link(link)
            self._touch([link.earlier, link.later])

    def enqueue(self, kind: str, episode_keys: Sequence[int]) -> None:
        jobs.enqueue(self.connection, kind, episode_keys, self.now)
        self.has_jobs |= bool(episode_keys)

    def settle(self) -> None:
        """Derives the statuses, and writes what is pending and the change log."""
        restated = reconcile(self.view, self._unsettled)
        moved = [s for s in restated if s.status is not self.view.claims[s.key].status]
        self._put_claims(restated)
        self.changes += _describe(self.view, list(self._new_claims), moved)
        self._flush()
        scopes.log_changes(self.connection, self.view.scope, self._changed_episodes)
        self._unsettled.clear()
        self._changed_episodes.clear()

    def _put_claims(self, changed: Sequence[StoredClaim]) -> None:
        claims.update(self.connection, [s for s in changed if s.key not in self._new_claims])
        for stored in changed:
            self.view.put_claim(stored)
            self._changed_episodes.add(stored.episode_key)

    def _touch(self, keys: Iterable[int]) -> None:
        for key in keys:
            self._unsettled.add(key)
            self._changed_episodes.add(episode_key_of(key))

    def _flush(self) -> None:
        new = [(self.view.claims[key], *vectors) for key, vectors in self._new_claims.items()]
        claims.insert(self.connection, new)
        claims.link(self.connection, self._new_links.values())
        self._new_claims.clear()
        self._new_links.clear()


def _describe(view: View, added: list[int], moved: list[StoredClaim]) -> list[Change]:
    changes: dict[tuple[str, str], Change] = {}

    def note(stored: StoredClaim, action: str, reason: str) -> None:
        change = Change(id=stored.belief_id, action=action, text=stored.claim.text, reason=reason)
        changes.setdefault((stored.belief_id, action), change)

    for stored in (view.claims[key] for key in added):
        if stored.id == stored.belief_id:
            note(stored, "added", f"states {stored.claim.attribute}")
        else:
            note(stored, "reinforced", "repeats a belief")
    for stored in moved:
        cause = Relation.CONTESTS if stored.status is Status.CONTESTED else Relation.SUPERSEDES
        links = (
            link
            for key in view.beliefs[stored.belief_id]
            for link in view.links.get(key, {}).values()
        )
        reason = next((link.reason for link in links if link.relation is cause), "")
        action = "restored" if stored.status is Status.CURRENT else stored.status.value
        note(stored, action, reason or f"now {stored.status.value}")
    return list(changes.values())
