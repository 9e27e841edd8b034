"""One write to one scope: every change goes to the view and to the ledger alike."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from stilltrue._beliefs.edits import Edits
from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.vectors import Vectors
from stilltrue._storage.ledger import claims, decisions, episodes, jobs, lookups, scopes, settings
from stilltrue._storage.ledger.database import Connection
from stilltrue._storage.records import StoredEpisode
from stilltrue._storage.view import View
from stilltrue._storage.views import Views

# The kinds of job: what a model's outage left undone, and the LLM's reading.
ANALYSE, REFINE = "analyse", "refine"


class Transaction(Edits):
    """No model may run in here, because the scope's other writers are waiting."""

    def __init__(
        self, connection: Connection, view: View, now: datetime, embedder: CheckedEmbedder
    ) -> None:
        super().__init__(view, now)
        self.connection = connection
        self.has_jobs = False
        self._embedder = embedder
        self._sizes: set[int] = set()
        self._tally = view.tally()

    def add_episodes(
        self, new: Sequence[tuple[StoredEpisode, Vectors | None]]
    ) -> list[StoredEpisode]:
        self._sizes.update(vectors.shape[1] for _, vectors in new if vectors is not None)
        added = episodes.insert(self.connection, self.view.scope, new)
        for episode in added:
            self.view.put_episode(episode)
            self.touched.add(episode.key)
        return added

    def set_vectors(self, episode_key: int, vectors: Vectors | None) -> None:
        self._sizes.update(() if vectors is None else vectors.shape[1:])
        episodes.set_vectors(self.connection, episode_key, vectors)
        self.touched.add(episode_key)

    def remove_episodes(self, keys: Sequence[int]) -> None:
        self.view.prefetch(keys)
        self.remove_claims([claim for key in keys for claim in self.view.claims_of.get(key, ())])
        episodes.delete(self.connection, keys)
        for key in keys:
            self.view.remove_episode(key)
            self.touched.add(key)

    def enqueue(self, kind: str, episode_keys: Sequence[int]) -> None:
        jobs.enqueue(self.connection, kind, episode_keys, self.now)
        self.has_jobs |= bool(episode_keys)

    def save(self) -> None:
        """Settles, and writes all that changed and the change log."""
        self.settle()
        connection, view = self.connection, self.view
        vectors = {key: pair for key, pair in self._vectors.items() if key in view.claims}
        for size in self._sizes | {len(v) for _, v in vectors.values() if v is not None}:
            self._accept_vectors(size)
        claims.delete(connection, self._removed)
        standing = [view.claims[key] for key in self.former if key in view.claims]
        new = {s.key for s in standing if self.former[s.key] is None or s.key in self._removed}
        claims.insert(connection, [(view.claims[key], *vectors[key]) for key in sorted(new)])
        claims.update(connection, [stored for stored in standing if stored.key not in new])
        filed = ((None if each.key in new else self.former[each.key], each) for each in standing)
        lookups.refile(connection, view.scope, filed)
        lookups.retally(connection, view.scope, self._tally, view.tally())
        for key in vectors.keys() - new:
            claims.set_vectors(connection, key, *vectors[key])
        links = {each: view.proposed.get(each[:2], {}).get(each[2]) for each in self._links}
        claims.unlink(connection, [each for each, link in links.items() if link is None])
        claims.link(connection, filter(None, links.values()))
        decisions.save(connection, {key: view.decisions.get(key, ()) for key in self._decided})
        episodes.update(connection, filter(None, map(view.episodes.get, self._episodes)))
        scopes.log_changes(connection, view.scope, self.touched)

    def _accept_vectors(self, size: int) -> None:
        """Records the embedder at the first write, and holds later writes to it."""
        if (recorded := settings.embedder(self.connection))[0] is None:
            settings.record_embedder(self.connection, self._embedder.name, size)
            recorded = settings.embedder(self.connection)
        self._embedder.require(*recorded, size)


class Transactions:
    """Opens scopes to read or write."""

    def __init__(
        self,
        views: Views,
        now: Callable[[], datetime],
        embedder: CheckedEmbedder,
        on_commit: Callable[[Transaction], None],
    ) -> None:
        self.now = now
        self.reading = views.reading
        self._views = views
        self._embedder = embedder
        self._on_commit = on_commit

    @contextmanager
    def writing(self, name: str, *, create: bool = True) -> Iterator[Transaction]:
        """One atomic write. Without `create`, a missing scope is `NotFoundError`."""
        now = self.now()
        with self._views.writing(name, create=create) as (connection, view):
            transaction = Transaction(connection, view, now, self._embedder)
            yield transaction
            transaction.save()
        self._on_commit(transaction)
