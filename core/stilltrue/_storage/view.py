"""One scope's records, arranged for look-up. Ranking and reconciling are functions of this."""

import heapq
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import TypeVar

from stilltrue._models.vectors import Vectors
from stilltrue._storage.encodings import Encodings
from stilltrue._storage.records import (
    Author,
    Bundle,
    Heading,
    Origin,
    StoredClaim,
    StoredEpisode,
    StoredLink,
    StoredScope,
    UserDecision,
    Voice,
    Words,
    episode_key_of,
)
from stilltrue._text.sentences import Span

K = TypeVar("K")

# In a tally, beside the voices.
EPISODES: Voice = ("", "episodes")
CLAIMS: Voice = ("", "claims")


class View:
    """A scope as of `scope.version`. The ledger's views fetch their records on demand.

    On those, going through a mapping fetches the whole scope. That is not so of `labels`, nor of
    counting `episodes` or `claims`.

    `links` has, both ways round, the strongest author's link between two claims, and `proposed`
    every author's. `arrived` has the version at which this view first saw each claim's words.
    `learnt_at` is that of the episode that arrived last.
    """

    def __init__(self, scope: StoredScope) -> None:
        self.scope = scope
        self.voices: Counter[Voice] = Counter()
        self.last_arrival = 0
        self.learnt_at: datetime | None = None
        self.encodings = Encodings()
        self.buried: frozenset[bytes] = frozenset()
        self._episodes: dict[int, StoredEpisode] = {}
        self._episode_keys: dict[str, int] = {}
        self._threads: dict[str | None, list[tuple[datetime, int]]] = {}
        self._constants: set[int] = set()
        self._said: Counter[tuple[str, bytes]] = Counter()
        self._claims: dict[int, StoredClaim] = {}
        self._arrived: dict[int, int] = {}
        self._claim_keys: dict[str, int] = {}
        self._claims_of: dict[int, set[int]] = {}
        self._filed: dict[str, dict[str, set[int]]] = {
            kind: {} for kind in ("id", "belief", "label", "held", "tag", "term")
        }
        self._links: dict[int, dict[int, StoredLink]] = {}
        self._proposed: dict[tuple[int, int], dict[Author, StoredLink]] = {}
        self._decisions: dict[int, tuple[UserDecision, ...]] = {}
        self._decided_against: dict[int, set[int]] = {}
        self._has_strikes = False
        self._newest = 0
        self._absent = {EPISODES: 0, CLAIMS: 0}
        self._expose()

    def _expose(self) -> None:
        self.episodes: Mapping[int, StoredEpisode] = self._episodes
        self.episode_keys: Mapping[str, int] = self._episode_keys
        self.threads: Mapping[str | None, list[tuple[datetime, int]]] = self._threads
        self.claims: Mapping[int, StoredClaim] = self._claims
        self.arrived: Mapping[int, int] = self._arrived
        self.claim_keys: Mapping[str, int] = self._claim_keys
        self.claims_of: Mapping[int, set[int]] = self._claims_of
        self.beliefs: Mapping[str, set[int]] = self._filed["belief"]
        self.labels: Mapping[str, set[int]] = self._filed["label"]
        self.tags: Mapping[str, set[int]] = self._filed["tag"]
        self.terms: Mapping[str, set[int]] = self._filed["term"]
        self.links: Mapping[int, dict[int, StoredLink]] = self._links
        self.proposed: Mapping[tuple[int, int], dict[Author, StoredLink]] = self._proposed
        self.decisions: Mapping[int, tuple[UserDecision, ...]] = self._decisions

    @property
    def constants(self) -> set[int]:
        return self._constants

    @property
    def may_have_strikes(self) -> bool:
        """Most scopes have none, and recall needn't look."""
        return self._has_strikes

    @property
    def loaded(self) -> int:
        """How many episodes it holds in memory."""
        return len(self._episodes)

    def tally(self) -> dict[Voice, int]:
        return {**self.voices, EPISODES: self._size(EPISODES), CLAIMS: self._size(CLAIMS)}

    def prefetch(self, episode_keys: Iterable[int], around: int = 0) -> None:
        """Fetches episodes in one go, with so many turns on each side. This view has them all."""

    def prefetch_ids(self, ids: Iterable[str]) -> None:
        """The same, by their ids."""

    def episode(self, id: str) -> StoredEpisode | None:
        key = self.episode_keys.get(id)
        return None if key is None else self._episodes[key]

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

    def tagged(self, tag: str, count: int | None = None) -> list[StoredClaim]:
        """All the claims with the tag, or the newest `count`, in order of arrival."""
        keys = sorted(self.tags.get(tag, ()) if count is None else self.newest(tag, count))
        self.prefetch(map(episode_key_of, keys))
        return [self._claims[key] for key in keys]

    def newest(self, tag: str, count: int) -> list[int]:
        """The keys of the claims with the tag that arrived last."""
        return heapq.nlargest(count, self._filed["tag"].get(tag, ()))

    def if_few(self, heading: Heading, most: int) -> set[int]:
        """The keys of the claims under the heading, or none if there are more than `most`."""
        keys = self._filed[heading[0]].get(heading[1], set())
        return keys if len(keys) <= most else set()

    def held(self, label: str) -> list[StoredClaim]:
        """The claims with the label that have not ended."""
        return [self._claims[key] for key in sorted(self._filed["held"].get(label, ()))]

    def has_said(self, role: str, digest: bytes) -> bool:
        return (role, digest) in self._said

    def latest(self, count: int) -> list[StoredEpisode]:
        """The last turns of all the threads together, oldest first."""
        tails = (turn for turns in self._threads.values() for turn in turns[-count:])
        return [self._episodes[key] for _, key in reversed(heapq.nlargest(count, tails))]

    def latest_with(
        self, count: int, *, names: Collection[str], digits: Collection[str]
    ) -> list[StoredEpisode]:
        """The last messages by those speakers, or with those digits in their text or thread."""
        found = (
            each
            for each in self._episodes.values()
            if each.is_message
            and (each.name in names or any(d in f"{each.text} {each.thread}" for d in digits))
        )
        return heapq.nlargest(count, found, key=lambda each: (each.at, each.key))

    def ended_since(self, at: datetime) -> list[StoredClaim]:
        return [each for each in self._claims.values() if each.valid_to and each.valid_to >= at]

    def last_turns(self, thread: str | None, count: int) -> list[StoredEpisode]:
        """Oldest first."""
        turns = self._threads.get(thread, [])[-count:] if count else []
        return [self._episodes[key] for _, key in turns]

    def quote(self, stored: StoredClaim) -> str:
        return self.episodes[stored.episode_key].text[stored.claim.start : stored.claim.end]

    def beside(self, episode: StoredEpisode, step: int, reach: int) -> Iterator[StoredEpisode]:
        """The messages after it in its thread, or before it if `step` is -1, nearest first."""
        turns = self._threads.get(episode.thread, [])
        if step > 0:
            here = bisect_right(turns, (episode.at, episode.key))
            found = turns[here : here + reach]
        else:
            here = bisect_left(turns, (episode.at, episode.key))
            found = turns[max(0, here - reach) : here][::-1]
        return (self._episodes[key] for _, key in found)

    def apply(self, bundle: Bundle) -> None:
        key = bundle.episode.key
        for gone in self._claims_of.get(key, set()) - {stored.key for stored in bundle.claims}:
            self.remove_claim(gone)
        self.put_episode(bundle.episode)
        for stored, encoding in zip(bundle.claims, bundle.encodings, strict=True):
            self.put_claim(stored, encoding if encoding.size else None)
            for link in self.links_of(stored.key):
                self.remove_link(link)
        for link in bundle.links:
            self.put_link(link)
        self.put_decisions(key, bundle.decisions)

    def put_decisions(self, episode_key: int, decisions: Iterable[UserDecision]) -> None:
        """Replaces those on the episode's words."""
        self._decisions.pop(episode_key, None)
        if own := tuple(decisions):
            self._decisions[episode_key] = own
            self._has_strikes |= any(each.struck for each in own)
        for earlier in (each.earlier for each in own if each.earlier):
            self._decided_against.setdefault(earlier.episode_key, set()).add(episode_key)

    def put_episode(self, episode: StoredEpisode) -> None:
        self._unlist_episode(episode.key)
        self._list_episode(episode)
        if episode.is_message:
            self.voices[episode.role, episode.name] += 1

    def remove_episode(self, key: int) -> None:
        for claim_key in list(self._claims_of.get(key, ())):
            self.remove_claim(claim_key)
        self._decisions.pop(key, None)
        self._unlist_episode(key)

    def put_claim(self, stored: StoredClaim, encoding: Vectors | None = None) -> None:
        if (known := self._claims.get(stored.key)) is None or known.claim.text != stored.claim.text:
            self._arrived[stored.key] = self.last_arrival = self.scope.version
        self._unlist_claim(stored.key)
        self._list_claim(stored, encoding)

    def remove_claim(self, key: int) -> None:
        for link in self.links_of(key):
            self.remove_link(link)
        self._arrived.pop(key, None)
        self.encodings.discard(key)
        self._unlist_claim(key)

    def put_link(self, link: StoredLink) -> None:
        self._proposed.setdefault((link.earlier, link.later), {})[link.author] = link
        self._has_strikes |= bool(link.words)
        self._choose_link(link.earlier, link.later)

    def remove_link(self, link: StoredLink) -> None:
        del self.proposed[link.earlier, link.later][link.author]
        self._choose_link(link.earlier, link.later)

    def _size(self, of: Voice) -> int:
        return self._absent[of] + len(self._episodes if of == EPISODES else self._claims)

    def _choose_link(self, earlier: int, later: int) -> None:
        if by_author := self._proposed[earlier, later]:
            link = max(by_author.values(), key=lambda each: each.author.authority)
            self._links.setdefault(earlier, {})[later] = link
            self._links.setdefault(later, {})[earlier] = link
        else:
            del self._proposed[earlier, later]
            del self._links[earlier][later], self._links[later][earlier]

    def _list_episode(self, episode: StoredEpisode) -> None:
        self._episodes[episode.key] = episode
        self._episode_keys[episode.id] = episode.key
        self._said[episode.role, episode.digest] += 1
        if episode.key >= self._newest:
            self._newest, self.learnt_at = episode.key, episode.learnt_at
        if episode.origin is Origin.CONSTANT:
            self._constants.add(episode.key)
        elif episode.origin is Origin.OBSERVED:
            insort(self._threads.setdefault(episode.thread, []), (episode.at, episode.key))

    def _unlist_episode(self, key: int) -> None:
        if (episode := self._episodes.pop(key, None)) is None:
            return
        if self._episode_keys.get(episode.id) == key:
            del self._episode_keys[episode.id]
        self._constants.discard(key)
        _count_down(self._said, (episode.role, episode.digest))
        if episode.is_message:
            _count_down(self.voices, (episode.role, episode.name))
        if episode.origin is Origin.OBSERVED:
            turns = self._threads[episode.thread]
            del turns[bisect_left(turns, (episode.at, key))]

    def _list_claim(self, stored: StoredClaim, encoding: Vectors | None) -> None:
        self._claims[stored.key] = stored
        self._claim_keys[stored.id] = stored.key
        self._claims_of.setdefault(stored.episode_key, set()).add(stored.key)
        for kind, name in stored.headings[1:]:  # the first is its id
            self._filed[kind].setdefault(name, set()).add(stored.key)
        self._has_strikes |= bool(stored.claim.lapses)
        if encoding is not None:
            self.encodings.put(stored.key, encoding)

    def _unlist_claim(self, key: int) -> None:
        if (stored := self._claims.pop(key, None)) is None:
            return
        if self._claim_keys.get(stored.id) == key:
            del self._claim_keys[stored.id]
        _discard(self._claims_of, stored.episode_key, key)
        for heading in stored.headings:
            self._unfile(heading, key)

    def _unfile(self, heading: Heading, key: int) -> None:
        _discard(self._filed[heading[0]], heading[1], key)


def _discard(groups: dict[K, set[int]], name: K, key: int) -> None:
    if (group := groups.get(name)) is not None:
        group.discard(key)
        if not group:
            del groups[name]


def _count_down(counts: Counter[K], name: K) -> None:
    counts[name] -= 1
    if counts[name] <= 0:
        del counts[name]
