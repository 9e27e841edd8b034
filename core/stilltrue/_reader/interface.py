"""What a reader is, and what it is shown."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from typing import Protocol

import numpy as np

from stilltrue._arguments import optional_time
from stilltrue._models.embedder import EmbeddingCache
from stilltrue._models.heads import Heads
from stilltrue._models.vectors import Vectors, as_stored
from stilltrue._reader.description import described, with_readers_word
from stilltrue._storage.records import FullClaim, StoredClaim, StoredEpisode, StoredScope, claim_key
from stilltrue._storage.view import View
from stilltrue._text.sentences import Span, trimmed
from stilltrue.errors import InputError, NotFoundError
from stilltrue.records import Claim, Episode, Reading, Status

Look = Callable[[], AbstractContextManager[View]]

# Ends the version of a reading that was made without a model that the reader would have used.
WARY = "-wary"

# Until they are written, episodes and claims go by numbers above any that the ledger will reach.
_UNWRITTEN_EPISODE = 1 << 42
_UNWRITTEN_CLAIM = 1 << 18


class Reader(Protocol):
    """Finds the claims in messages, and their links to other claims. Threads share it.

    Give it another `version` when its results change, and `reread` will bring old messages to it.
    """

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str: ...

    def read(self, messages: Sequence[Episode], known: "Known", /) -> Reading: ...


@dataclass(frozen=True, slots=True)
class Review(Reading):
    """A second reader's reading, which may reject claims of the first."""

    rejected: Sequence[FullClaim] = ()


class Known:
    """What the scope knows, for a reader of some of its messages.

    Only `before`, `nearby` and `message` are public. The shipped readers also use the view, and
    `pending`, which has the claims of this reading. With `since`, they have been compared with
    the scope as of that version already.
    """

    def __init__(
        self,
        episodes: Sequence[StoredEpisode],
        look: Look,
        encoder: EmbeddingCache,
        heads: Heads,
        since: int | None = None,
    ) -> None:
        self.episodes = {
            each.id: each if each.key else replace(each, key=_UNWRITTEN_EPISODE + position)
            for position, each in enumerate(episodes)
        }
        self.encoder = encoder
        self.since = since
        self.version: int | None = None  # the scope's, when the reader first looked
        self.pending = View(StoredScope(0, "", 0, b""))
        self._look = look
        self._heads = heads
        self._noted: dict[Claim, StoredClaim] = {}
        for episode in self.episodes.values():
            self.pending.put_episode(episode)

    def before(self, message: Episode, count: int = 4) -> list[Episode]:
        """The turns that lead up to one of the messages in its thread, oldest first."""
        episode = self._episode(message.id)
        with self.view() as view:
            stored = [
                e
                for e in view.beside(episode, -1, count + len(self.episodes))
                if e.id not in self.episodes
            ]
        turns = [*stored, *self.pending.beside(episode, -1, count)]
        turns.sort(key=lambda each: (each.at, each.key), reverse=True)
        return [each.public() for each in reversed(turns[:count])]

    def nearby(self, claim: Claim, count: int = 8) -> list[Claim]:
        """The claims closest in meaning to one that the reader has found, closest first.

        They are the scope's, and those that it has asked about before in this reading. What had
        ended by the time of the claim is left out.
        """
        new = self.note(claim)
        found: list[tuple[float, StoredClaim]] = []
        with self.view() as view:
            for each in self.compared(view):
                cosines, keys = (
                    each.encodings.cosines(self.pending.encodings[new.key]),
                    each.encodings.keys,
                )
                closest = ((-cosines[row], each.claims[keys[row]]) for row in np.argsort(-cosines))
                held = (
                    (distance, other)
                    for distance, other in closest
                    if self.is_other(each, other, new)
                    and (other.valid_to or new.at) >= new.at
                    and other.status is not Status.RETRACTED
                )
                found += islice(held, count)
        return [other.claim for _, other in sorted(found, key=lambda pair: pair[0])[:count]]

    def message(self, id: str) -> Episode:
        """The message that a claim is from: who said it, and when."""
        with self.view() as view:
            if episode := self.episodes.get(id) or view.episode(id):
                return episode.public()
        raise NotFoundError(f"No message in this scope has the id {id!r}.")

    @contextmanager
    def view(self) -> Iterator[View]:
        """Other writers wait while it is held."""
        with self._look() as view:
            self.version = view.scope.version if self.version is None else self.version
            yield view

    def compared(self, view: View) -> list[View]:
        """Where to look for the claims that a new one may bear on."""
        return [view] if self.since is not None else [view, self.pending]

    def is_other(self, view: View, other: StoredClaim, new: StoredClaim) -> bool:
        """Whether a claim in one of those is worth comparing. An earlier reading's is not."""
        if view is self.pending:
            return other.key != new.key
        is_seen = self.since is not None and view.arrived[other.key] <= self.since
        return not is_seen and other.claim.message not in self.episodes

    def note(self, claim: Claim) -> StoredClaim:
        """Checks a claim of this reading against its message, and adds it to `pending`."""
        if claim not in self._noted:
            episode = self._episode(claim.message)
            full = claim if isinstance(claim, FullClaim) else self._completed(episode, claim)
            number = _UNWRITTEN_CLAIM + len(self.pending.claims_of.get(episode.key, ()))
            key = claim_key(episode.key, number)
            stored = StoredClaim(
                key=key,
                id=str(key),
                claim=full,
                at=episode.at,
                role=episode.role,
                name=episode.name,
                belief_id=str(key),
            )
            self.pending.put_claim(stored, self.encoding(full.text))
            self._noted[claim] = stored
        return self._noted[claim]

    def described(self, message: str, span: Span) -> FullClaim:
        episode = self.episodes[message]
        [encoding] = self.encoder.embed([episode.text[span[0] : span[1]]])
        return described(episode, span, encoding, self._heads)

    def encoding(self, text: str) -> Vectors:
        return as_stored(self.encoder.embed([text])[0])

    def again(self, view: View) -> "Known":
        """For a second look, at what other writers have added since the first."""
        episodes = list(self.episodes.values())
        return Known(episodes, lambda: nullcontext(view), self.encoder, self._heads, self.version)

    def _episode(self, id: str) -> StoredEpisode:
        if id not in self.episodes:
            raise InputError(f"{id!r} is not the id of one of the messages that it was given.")
        return self.episodes[id]

    def _completed(self, episode: StoredEpisode, claim: Claim) -> FullClaim:
        start = episode.text.find(claim.text, claim.start)
        if start < 0 or not claim.text.strip():
            raise InputError(f"A claim's `text` must be words of its message, {episode.id!r}.")
        if not 0 <= claim.confidence <= 1:
            raise InputError("A claim's `confidence` must be a number from 0 to 1.")
        claim = replace(
            claim,
            valid_from=optional_time(claim.valid_from, "A claim's `valid_from`"),
            expires_at=optional_time(claim.expires_at, "A claim's `expires_at`"),
        )
        span = trimmed(episode.text, start, start + len(claim.text))
        return with_readers_word(self.described(episode.id, span), claim)


def signature(reader: Reader) -> str:
    """What its claims, and the messages that it has read, record of it."""
    return f"{reader.name}@{reader.version}"
