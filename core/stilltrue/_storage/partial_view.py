"""A view that reads from the ledger only what is asked of it."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from stilltrue._models.vectors import Vectors
from stilltrue._storage.encodings import Encodings
from stilltrue._storage.ledger import claims, lookups, scopes
from stilltrue._storage.ledger.columns import Halves
from stilltrue._storage.ledger.database import Connection
from stilltrue._storage.ledger.statements import ALL, in_chunks
from stilltrue._storage.records import (
    Bundle,
    Heading,
    Origin,
    StoredClaim,
    StoredEpisode,
    StoredLink,
    StoredScope,
    UserDecision,
    episode_key_of,
)
from stilltrue._storage.view import CLAIMS, EPISODES, View

K = TypeVar("K")
V = TypeVar("V")

Connect = Callable[[], AbstractContextManager[Connection]]
ReadEncodings = Callable[[Connection, StoredScope], tuple[list[int], Halves]]


class _OnDemand(Mapping[K, V]):
    """`fetch` fills `held` in as far as one key goes, and `fetch_all` with all the keys."""

    def __init__(
        self,
        held: Mapping[K, V],
        fetch: Callable[[K], object],
        fetch_all: Callable[[], object],
        count: Callable[[], int] | None = None,
    ) -> None:
        self._held, self._fetch, self._fetch_all, self._count = held, fetch, fetch_all, count

    def __getitem__(self, key: K) -> V:
        self._fetch(key)
        return self._held[key]

    def __iter__(self) -> Iterator[K]:
        self._fetch_all()
        return iter(self._held)

    def __len__(self) -> int:
        if self._count:
            return self._count()
        self._fetch_all()
        return len(self._held)


class PartialView(View):
    """Each look-up first fetches the bundles that the ledger has for it, and then is a `View`'s.

    A bundle is fetched once. From then on the view is the authority on it, since it takes each
    change before the ledger does. `connect` must give the snapshot that `scope` was read in.
    """

    def __init__(self, scope: StoredScope, connect: Connect, encodings: ReadEncodings) -> None:
        super().__init__(scope)
        self.connect = connect
        self.is_whole = False
        self.is_sound = True  # not if it was interrupted while taking a bundle in
        self._born = self.last_arrival = scope.version
        self._read_encodings = encodings
        self._seen: set[int] = set()
        self._asked: set[Hashable] = set()  # questions whose answers it holds whole
        self._sampled: set[Hashable] = set()  # those with a limit, which a removal may change
        self._stubs: dict[int, list[tuple[Heading, int]]] = {}  # filed keys, by unseen episode
        # Later arrivals come through the change log.
        self._last_key, self.learnt_at = self._ask(lookups.last_arrived)
        self._newest = self._last_key
        self.buried = self._ask(scopes.buried)
        self._count()

        by_episode, by_claim, whole = self._fetch, self._fetch_claim, self.fetch_all
        self.episodes = _OnDemand(self._episodes, by_episode, whole, lambda: self._size(EPISODES))
        self.claims = _OnDemand(self._claims, by_claim, whole, lambda: self._size(CLAIMS))
        self.claims_of = _OnDemand(self._claims_of, by_episode, whole)
        self.decisions = _OnDemand(self._decisions, by_episode, whole)
        self.arrived = _OnDemand(self._arrived, by_claim, whole)
        self.links = _OnDemand(self._links, by_claim, whole)
        self.proposed = _OnDemand(self._proposed, lambda pair: by_claim(pair[0]), whole)
        self.episode_keys = _OnDemand(self._episode_keys, lambda id: self.prefetch_ids([id]), whole)
        self.threads = _OnDemand(self._threads, partial(self.last_turns, count=ALL), whole)
        self.claim_keys = _OnDemand(self._claim_keys, partial(self._fetch_under, "id"), whole)
        filed = self._filed
        self.beliefs = _OnDemand(filed["belief"], partial(self._fetch_under, "belief"), whole)
        self.labels = _OnDemand(filed["label"], partial(self._fetch_under, "label"), self._labels)
        self.tags = _OnDemand(filed["tag"], lambda tag: self._list([("tag", tag)]), whole)
        self.terms = _OnDemand(filed["term"], lambda term: self._list([("term", term)]), whole)
        self.encodings.fetch_one, self.encodings.fetch_all = by_claim, self._fetch_encodings

    @property
    def absent(self) -> int:
        """How many episodes it has not fetched."""
        return self._absent[EPISODES]

    @property
    def constants(self) -> set[int]:
        self._once(self._asked, lookups.latest, Origin.CONSTANT, ALL)
        return super().constants

    @property
    def may_have_strikes(self) -> bool:
        return not self.is_whole or super().may_have_strikes

    def prefetch(self, episode_keys: Iterable[int], around: int = 0) -> None:
        if self.is_whole:
            return
        keys = set(episode_keys)
        self._take(keys)
        turns: list[int] = []
        asked = []
        for episode in filter(None, map(self._episodes.get, keys if around else ())):
            for step in (-1, 1) if episode.origin is Origin.OBSERVED else ():
                if (question := _beside(episode, step, around)) not in self._sampled:
                    turns += self._ask(lookups.beside, episode, step, around)
                    asked += [question, _beside(episode, step, 1)]
        self._take(turns)
        self._sampled.update(asked)
        found = (self._claims[claim] for key in keys for claim in self._claims_of.get(key, ()))
        self._list(("belief", stored.belief_id) for stored in found)

    def prefetch_ids(self, ids: Iterable[str]) -> None:
        new = [id for id in ids if id not in self._episode_keys and id not in self._asked]
        if new and not self.is_whole:
            self._take(self._ask(lookups.with_ids, new))
            self._asked.update(new)

    def fetch_all(self) -> None:
        if self.is_whole:
            return
        if self.absent:
            self._take(self._ask(scopes.changed_since, 0))
        for records in (self._episodes, self._claims):
            self._sort(records)
        self.is_whole = True
        self._seen, self._asked, self._sampled, self._last_key = set(), set(), set(), 0
        self.encodings.fetch_one = self.encodings.fetch_all = None
        self._expose()

    def newest(self, tag: str, count: int) -> list[int]:
        self._sample(("tag", tag), count)
        return super().newest(tag, count)

    def if_few(self, heading: Heading, most: int) -> set[int]:
        self._sample(heading, most + 1)
        return super().if_few(heading, most)

    def held(self, label: str) -> list[StoredClaim]:
        self._fetch_under("held", label)
        return super().held(label)

    def has_said(self, role: str, digest: bytes) -> bool:
        if is_held := super().has_said(role, digest):
            return is_held
        return not self.is_whole and self._ask(lookups.has_said, role, digest)

    def latest(self, count: int) -> list[StoredEpisode]:
        self._once(self._sampled, lookups.latest, Origin.OBSERVED, count)
        return super().latest(count)

    def latest_with(
        self, count: int, *, names: Collection[str], digits: Collection[str]
    ) -> list[StoredEpisode]:
        if (names or digits) and not self.is_whole:
            self._take(self._ask(lookups.latest_with, count, names, digits))
        return super().latest_with(count, names=names, digits=digits)

    def ended_since(self, at: datetime) -> list[StoredClaim]:
        if not self.is_whole:
            self._take(self._ask(lookups.ended_since, at))
        return super().ended_since(at)

    def last_turns(self, thread: str | None, count: int) -> list[StoredEpisode]:
        self._once(self._sampled, lookups.last_turns, thread, count)
        return super().last_turns(thread, count)

    def beside(self, episode: StoredEpisode, step: int, reach: int) -> Iterator[StoredEpisode]:
        if not self.is_whole and (question := _beside(episode, step, reach)) not in self._sampled:
            self._take(self._ask(lookups.beside, episode, step, reach))
            self._sampled.add(question)
        return super().beside(episode, step, reach)

    def decisions_about(self, episode_key: int) -> list[UserDecision]:
        if episode_key <= self._last_key:  # no decision on an unseen episode is about a later one
            self._once(self._asked, lookups.decided_against, episode_key)
        return super().decisions_about(episode_key)

    def catch_up(self, connection: Connection, scope: StoredScope, changed: list[int]) -> None:
        unseen = set(filter(self._is_unseen, changed))
        self._seen |= unseen
        self._sampled.clear()
        for heading, key in (stub for each in unseen for stub in self._stubs.pop(each, ())):
            self._unfile(heading, key)
        if unseen:
            self.encodings.discard_where(lambda key: episode_key_of(key) in unseen)
        self.scope, deleted = scope, set(changed)
        for keys in in_chunks(changed):
            for bundle in claims.bundles(connection, scope, keys):
                self.apply(bundle)
                deleted.discard(bundle.episode.key)
        for key in deleted:
            self.remove_episode(key)
        self.buried = scopes.buried(connection, scope)
        if not self.is_whole:
            self._count()

    def put_decisions(self, episode_key: int, decisions: Iterable[UserDecision]) -> None:
        self._fetch(episode_key)
        super().put_decisions(episode_key, decisions)

    def put_episode(self, episode: StoredEpisode) -> None:
        self._fetch(episode.key)
        super().put_episode(episode)

    def remove_episode(self, key: int) -> None:
        self._fetch(key)
        self._sampled.clear()
        super().remove_episode(key)

    def put_claim(self, stored: StoredClaim, encoding: Vectors | None = None) -> None:
        self._fetch_claim(stored.key)
        if (known := self._claims.get(stored.key)) and known.claim is not stored.claim:
            self._sampled.clear()
        super().put_claim(stored, encoding)

    def remove_claim(self, key: int) -> None:
        self._sampled.clear()
        super().remove_claim(key)

    def put_link(self, link: StoredLink) -> None:
        if self._is_new(link):
            self._fetch_claim(link.earlier)
        super().put_link(link)

    def _ask(self, question: Callable[..., V], *arguments: object) -> V:
        with self.connect() as connection:
            return question(connection, self.scope, *arguments)

    def _once(self, memo: set[Hashable], question: Callable[..., list[int]], *what: object) -> None:
        if not self.is_whole and (question, *what) not in memo:
            self._take(self._ask(question, *what))
            memo.add((question, *what))

    def _count(self) -> None:
        tally = self._ask(lookups.tally)
        self._absent[EPISODES] = tally.pop(EPISODES, 0) - len(self._episodes)
        self._absent[CLAIMS] = tally.pop(CLAIMS, 0) - len(self._claims)
        self.voices.clear()
        self.voices.update(tally)

    def _is_unseen(self, episode_key: int) -> bool:
        return 0 < episode_key <= self._last_key and episode_key not in self._seen

    def _is_new(self, link: StoredLink) -> bool:
        """A link comes with the first of its two ends to be fetched."""
        return all(self._is_unseen(episode_key_of(key)) for key in (link.earlier, link.later))

    def _fetch(self, episode_key: int) -> None:
        if episode_key not in self._episodes:
            self._take([episode_key])

    def _fetch_claim(self, key: int) -> None:
        self._fetch(episode_key_of(key))

    def _fetch_under(self, kind: str, name: str) -> None:
        self._list([(kind, name)])
        if not self.is_whole:
            self._take(map(episode_key_of, self._filed[kind].get(name, ())))

    def _take(self, episode_keys: Iterable[int]) -> None:
        for keys in in_chunks(sorted(set(filter(self._is_unseen, episode_keys)))):
            bundles = self._ask(claims.bundles, keys)
            links = [link for each in bundles for link in each.links if self._is_new(link)]
            self.is_sound = False
            self._seen.update(keys)
            for bundle in bundles:
                self._admit(bundle)
            for link in links:
                super().put_link(link)
            self.is_sound = True

    def _admit(self, bundle: Bundle) -> None:
        """Adds only, as a caller may be going through a group that the bundle's claims are in."""
        self._stubs.pop(bundle.episode.key, None)
        self._absent[EPISODES] -= 1
        self._absent[CLAIMS] -= len(bundle.claims)
        self._list_episode(bundle.episode)
        for stored, encoding in zip(bundle.claims, bundle.encodings, strict=True):
            self._arrived[stored.key] = self._born
            self._list_claim(stored, encoding if encoding.size else None)
        super().put_decisions(bundle.episode.key, bundle.decisions)

    def _list(self, headings: Iterable[Heading]) -> None:
        """Fetches the keys under the headings, and not their claims."""
        if not self.is_whole and (new := set(headings) - self._asked):
            self._note(self._ask(lookups.filed, new))
            self._asked |= new

    def _sample(self, heading: Heading, most: int) -> None:
        if self.is_whole or heading in self._asked or (heading, most) in self._sampled:
            return
        keys = self._ask(lookups.newest, heading, most)
        self._note((heading, key) for key in keys)
        if len(keys) < most:
            self._asked.add(heading)
        self._sampled.add((heading, most))

    def _labels(self) -> None:
        if not self.is_whole and lookups.labels not in self._sampled:
            self._note(self._ask(lookups.labels))
            self._sampled.add(lookups.labels)

    def _note(self, filed: Iterable[tuple[Heading, int]]) -> None:
        for heading, key in filed:
            if self._is_unseen(episode_key := episode_key_of(key)):
                self._filed[heading[0]].setdefault(heading[1], set()).add(key)
                self._stubs.setdefault(episode_key, []).append((heading, key))

    def _fetch_encodings(self, encodings: Encodings) -> None:
        keys, matrix = self._ask(self._read_encodings)
        rows = [row for row, key in enumerate(keys) if self._is_unseen(episode_key_of(key))]
        encodings.extend([keys[row] for row in rows], matrix[rows])

    @staticmethod
    def _sort(records: dict[int, Any]) -> None:
        in_order = sorted(records.items())
        records.clear()
        records.update(in_order)


def _beside(episode: StoredEpisode, step: int, reach: int) -> Hashable:
    return episode.thread, episode.at, episode.key, step, reach
