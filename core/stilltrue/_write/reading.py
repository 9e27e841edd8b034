"""Runs a reader on messages, and checks what it returns. This is slow, so it holds no lock."""

import logging
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from stilltrue._arguments import storable
from stilltrue._models.embedder import CheckedEmbedder, EmbeddingCache
from stilltrue._models.local import LocalModels
from stilltrue._models.vectors import Vectors
from stilltrue._reader.interface import WARY, Known, Look, Reader, Review, signature
from stilltrue._storage.records import Author, FullClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.quoting import locate
from stilltrue._text.sentences import Span
from stilltrue._write.editing import decided_spans
from stilltrue._write.embedding import passage_vectors
from stilltrue._write.fitting import Fitting
from stilltrue.errors import InputError, ModelError, StilltrueError
from stilltrue.records import Claim, Link, Reading, Relation

logger = logging.getLogger(__name__)


class Tie(NamedTuple):
    """A reader's link, checked."""

    earlier: FullClaim
    later: FullClaim
    relation: Relation
    reason: str
    words: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Proposal:
    """A claim with its vectors: `encoding` for matching, and `vector` for the index."""

    claim: FullClaim
    encoding: Vectors
    vector: Vectors | None


@dataclass(slots=True)
class Understanding:
    """A checked reading, by message id. Its claims keep to the edges of the `decided` words.

    `pieces` says where a claim that had to be cut at one went. `again` gives the links to what
    other writers have added to the view since.
    """

    author: Author
    reader: str
    ties: list[Tie]
    rejected: Sequence[FullClaim]
    again: Callable[[View], list[Tie]]
    proposals: dict[str, list[Proposal]] = field(default_factory=dict)
    decided: dict[str, set[Span]] = field(default_factory=dict)
    pieces: dict[tuple[str, Span], list[Span]] = field(default_factory=dict)


@dataclass(slots=True)
class Analysis:
    """`problem` says why a part is missing; the messages are kept, and that part is queued."""

    vectors: Sequence[Vectors | None]
    understanding: Understanding | None = None
    problem: str | None = None


class Interpreter:
    """A reader, with the rank that its claims and links have."""

    def __init__(
        self, reader: Reader, author: Author, embedder: CheckedEmbedder, models: LocalModels
    ) -> None:
        self.reader = reader
        self._author = author
        self._embedder = embedder
        self._models = models

    @property
    def signature(self) -> str:
        return signature(self.reader)

    def prepare(self) -> None:
        """Looks again for a model that the reader has had to do without."""
        if self._models.lacks_pointer:
            self._models.has_pointer()

    def has_read(self, episode: StoredEpisode) -> bool:
        """As well as it could now, or better."""
        return episode.reader in (self.signature, self.signature.removesuffix(WARY))

    def analyse(self, episodes: Sequence[StoredEpisode], look: Look) -> Analysis:
        """Embeds and reads new messages. Either works while the other's model is down."""
        embedder, encoder = self._caches()
        found = Analysis([None] * len(episodes))
        try:
            found.vectors = passage_vectors(embedder, episodes)
        except ModelError as error:
            found.problem = str(error)
        try:
            if episodes and not (found.problem and encoder is embedder):
                found.understanding = self._read(
                    episodes, look, encoder, None if found.problem else embedder
                )
        except ModelError as error:
            found.problem = found.problem or str(error)
        if found.problem:
            logger.warning(
                "A model is down. %d messages are kept, to be indexed later.", len(episodes)
            )
        return found

    def read(
        self,
        episodes: Sequence[StoredEpisode],
        look: Look,
        *,
        stored: Look | None = None,
        embed: bool = True,
    ) -> Understanding:
        """Reads stored messages. The reader is shown `look`, which may be only part of `stored`."""
        embedder, encoder = self._caches()
        return self._read(episodes, look, encoder, embedder if embed else None, stored)

    def _caches(self) -> tuple[EmbeddingCache, EmbeddingCache]:
        embedder, encoder = EmbeddingCache(self._embedder), self._models.encoder
        return embedder, embedder if encoder is self._embedder else EmbeddingCache(encoder)

    def _read(
        self,
        episodes: Sequence[StoredEpisode],
        look: Look,
        encoder: EmbeddingCache,
        embedder: EmbeddingCache | None,
        stored: Look | None = None,
    ) -> Understanding:
        known = Known(episodes, look, encoder, self._models.heads)
        is_first = self._author is Author.LOCAL

        def again(view: View) -> list[Tie]:
            is_raced = is_first and known.version is not None and view.last_arrival > known.version
            return self._checked(known.again(view))[1] if is_raced else []

        claims, ties, rejected = self._checked(known)
        found = Understanding(self._author, self.signature, ties, rejected, again)
        with (stored or look)() as view:
            found.decided = {each.id: decided_spans(view, each) for each in episodes}
            before = {each.id: [s.claim for s in view.claims_in(each.key)] for each in episodes}
        for episode in episodes if is_first else ():
            id = episode.id
            fitting = Fitting(episode, found.decided[id], before[id], known, self._models.heads)
            claims[id] = fitting.fit(claims[id])
            found.pieces |= {(id, span): pieces for span, pieces in fitting.pieces.items()}
        fitted = [
            replace(
                claim,
                author=self._author,
                reader=found.reader,
                expires_at=min(filter(None, (claim.expires_at, episode.expires)), default=None),
            )
            for episode in episodes
            for claim in claims[episode.id]
        ]
        embedded = {(claim.message, claim.span) for own in before.values() for claim in own}
        texts = [each.text for each in fitted if (each.message, each.span) not in embedded]
        vectors = dict(zip(texts, embedder.embed(texts), strict=True)) if embedder else {}
        found.proposals = {episode.id: [] for episode in episodes}
        for claim in fitted:
            proposal = Proposal(claim, known.encoding(claim.text), vectors.get(claim.text))
            found.proposals[claim.message].append(proposal)
        return found

    def _checked(
        self, known: Known
    ) -> tuple[dict[str, list[FullClaim]], list[Tie], Sequence[FullClaim]]:
        def full(claim: Claim) -> FullClaim:
            return claim if isinstance(claim, FullClaim) else known.note(claim).claim

        def tie(link: Link) -> Tie:
            earlier, relation = full(link.earlier), Relation(link.relation)
            struck = (link.words,) if isinstance(link.words, str) else tuple(link.words)
            if relation is not Relation.STRIKES:
                struck = ()
            elif not (struck and all(locate(each, earlier.text) for each in struck)):
                raise InputError("A link that strikes needs `words`, each from its earlier claim.")
            return Tie(earlier, full(link.later), relation, storable(link.reason), struck)

        claims: dict[str, list[FullClaim]] = {id: [] for id in known.episodes}
        try:
            reading = self.reader.read([each.public() for each in known.episodes.values()], known)
            if not isinstance(reading, Reading):
                raise InputError(f"`read` must return a Reading, not {type(reading).__name__}.")
            for noted in map(known.note, reading.claims):
                claims[noted.claim.message].append(noted.claim)
            ties = [tie(link) for link in reading.links]
            rejected = reading.rejected if isinstance(reading, Review) else ()
        except InputError as error:
            raise ModelError(f"The reader {self.reader.name!r} is at fault. {error}") from error
        except StilltrueError:
            raise
        except Exception as error:
            # Its message might quote the text, and this one is stored with the job.
            where = traceback.extract_tb(error.__traceback__)[-1]
            raise ModelError(
                f"The reader {self.reader.name!r} failed ({type(error).__name__} at "
                f"{Path(where.filename).name}:{where.lineno})."
            ) from error
        return claims, ties, rejected
