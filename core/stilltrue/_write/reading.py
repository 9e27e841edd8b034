"""Runs a reader on messages, and checks what it returns. This is slow, so it holds no lock."""

import logging
import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from stilltrue._arguments import storable
from stilltrue._models.embedder import CheckedEmbedder, EmbeddingCache
from stilltrue._models.local import LocalModels
from stilltrue._models.vectors import Vectors
from stilltrue._reader.description import telling
from stilltrue._reader.interface import Known, Look, Reader, signature
from stilltrue._storage.records import Author, FullClaim, Origin, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.lexicon import EMPTY
from stilltrue._text.sentences import Span, overlap
from stilltrue._text.statements import statement_spans
from stilltrue._text.words import STOPWORDS, fingerprint, words
from stilltrue._write.editing import fixed_spans
from stilltrue._write.embedding import passage_vectors
from stilltrue.errors import InputError, ModelError, StilltrueError
from stilltrue.records import Claim, Reading, Relation

Tie = tuple[FullClaim, FullClaim, Relation, str]

_REMAINDER = re.compile(r"\W*(?P<adds>(?:and|but|or|plus)\b)?\W*(?P<words>.*\w[.!]?)", re.I | re.S)
_TELLS_FROM = 0.5
logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Proposal:
    """A claim with its vectors: `encoding` for matching, and `vector` for the index."""

    claim: FullClaim
    encoding: Vectors
    vector: Vectors | None


@dataclass(slots=True)
class Understanding:
    """A checked reading, by message id. Its claims keep to the `fixed` spans' edges.

    `pieces` says where a claim that had to be cut at one went. `again` gives the links to what
    other writers have added to the view since.
    """

    author: Author
    reader: str
    ties: list[Tie]
    again: Callable[[View], list[Tie]]
    proposals: dict[str, list[Proposal]] = field(default_factory=dict)
    fixed: dict[str, set[Span]] = field(default_factory=dict)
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
        self.signature = signature(reader)
        self._author = author
        self._embedder = embedder
        self._models = models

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
        known, is_first = (
            Known(episodes, look, encoder, self._models.heads),
            self._author is Author.LOCAL,
        )

        def again(view: View) -> list[Tie]:
            is_raced = is_first and known.version is not None and view.last_arrival > known.version
            return self._checked(known.again(view))[1] if is_raced else []

        claims, ties = self._checked(known)
        found = Understanding(self._author, self.signature, ties, again)
        with (stored or look)() as view:
            found.fixed = {e.id: fixed_spans(view, e) if is_first else set() for e in episodes}
            embedded = {(e.id, s.claim.span) for e in episodes for s in view.claims_in(e.key)}
        fitted = [
            replace(claim, author=self._author, reader=self.signature)
            for episode in episodes
            for claim in self._fitted(episode, claims[episode.id], known, found)
        ]
        texts = [each.text for each in fitted if (each.message, each.span) not in embedded]
        vectors = dict(zip(texts, embedder.embed(texts), strict=True)) if embedder else {}
        found.proposals = {episode.id: [] for episode in episodes}
        for claim in fitted:
            proposal = Proposal(claim, known.encoding(claim.text), vectors.get(claim.text))
            found.proposals[claim.message].append(proposal)
        return found

    def _checked(self, known: Known) -> tuple[dict[str, list[FullClaim]], list[Tie]]:
        def full(claim: Claim) -> FullClaim:
            return claim if isinstance(claim, FullClaim) else known.note(claim).claim

        claims: dict[str, list[FullClaim]] = {id: [] for id in known.episodes}
        try:
            reading = self.reader.read([each.public() for each in known.episodes.values()], known)
            if not isinstance(reading, Reading):
                raise InputError(f"`read` must return a Reading, not {type(reading).__name__}.")
            for claim in reading.claims:
                claims[claim.message].append(known.note(claim).claim)
            ties = [
                (full(k.earlier), full(k.later), Relation(k.relation), storable(k.reason))
                for k in reading.links
            ]
            if any(relation is Relation.YIELDS for _, _, relation, _ in ties):
                raise InputError("Only the user can make a later claim yield to an earlier one.")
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
        return claims, ties

    def _fitted(
        self, episode: StoredEpisode, claims: list[FullClaim], known: Known, found: Understanding
    ) -> list[FullClaim]:
        """Fixed words are a claim of their own, however the reader split or passed over them."""
        fixed = sorted(found.fixed[episode.id])
        if not claims and episode.origin is Origin.STATED and self._author is Author.LOCAL:
            claims = [
                known.described(episode.id, span)
                for span in statement_spans(episode.text, episode.passages)
            ]
        kept: dict[Span, FullClaim] = {}
        for claim in claims:
            inside = [span for span in fixed if overlap(span, claim.span)]
            same = (
                s
                for s in inside
                if fingerprint(episode.text[s[0] : s[1]]) == fingerprint(claim.text)
            )
            if span := next(same, None if inside else claim.span):
                kept.setdefault(
                    span, replace(claim, start=span[0], text=episode.text[span[0] : span[1]])
                )
                found.pieces[episode.id, claim.span] = [span]
                continue
            rest = list(self._remainders(episode.text, claim.span, inside, known))
            kept |= {span: known.described(episode.id, span) for span in rest}
            found.pieces[episode.id, claim.span] = [*inside, *rest]
        kept |= {span: known.described(episode.id, span) for span in fixed if span not in kept}
        return [kept[span] for span in sorted(kept)]

    def _remainders(
        self, text: str, whole: Span, taken: list[Span], known: Known
    ) -> Iterator[Span]:
        """What else the claim said: "and penicillin", but not "for the record"."""
        heads, start = self._models.heads, whole[0]
        for end, following in [*taken, (whole[1], whole[1])]:
            if match := _REMAINDER.match(text, start, max(start, end)):
                said = match["words"]
                content = [w for w in words(said) if w not in STOPWORDS and w not in EMPTY]
                if content and (
                    match["adds"]
                    or not heads.common_words.issuperset(content)
                    or telling(said, known.encoding(said), heads) >= _TELLS_FROM
                ):
                    yield match.span("words")
            start = max(start, following)
