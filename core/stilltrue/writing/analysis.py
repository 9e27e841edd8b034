"""Runs the models on messages. This is the slow part of a write, so it holds no lock."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from stilltrue.errors import ModelError
from stilltrue.models.embedder import CheckedEmbedder, unit
from stilltrue.stored import Claim, Span, StoredEpisode, Vectors
from stilltrue.text.sentences import sentence_spans

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Proposal:
    """A claim with its vectors: `encoding` for the reconciler and `vector` for the index."""

    claim: Claim
    encoding: Vectors | None
    vector: Vectors | None


@dataclass(slots=True)
class Analysis:
    """`problem` says why a part is missing; the episode is kept, and that part is queued."""

    vectors: Vectors | None = None
    proposals: list[Proposal] = field(default_factory=list)
    problem: str | None = None


def analyse(
    episodes: Sequence[StoredEpisode], embedder: CheckedEmbedder, encoder: CheckedEmbedder
) -> list[Analysis]:
    if not episodes:
        return []
    spans = [sentence_spans(episode.text) for episode in episodes]
    try:
        vectors = embed_spans(embedder, episodes, spans)
    except ModelError as error:
        logger.warning("%d messages are kept, and will be embedded later.", len(episodes))
        return [Analysis(problem=str(error)) for _ in episodes]
    return [Analysis(pooled(*parts)) for parts in zip(episodes, spans, vectors, strict=True)]


def embed_spans(
    embedder: CheckedEmbedder, episodes: Sequence[StoredEpisode], spans: Sequence[Sequence[Span]]
) -> list[Vectors]:
    """For each episode, one vector a span."""
    texts = [
        episode.text[start:end]
        for episode, own in zip(episodes, spans, strict=True)
        for start, end in own
    ]
    rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    vectors = embedder.embed(list(rows))[[rows[text] for text in texts]]
    return np.split(vectors, np.cumsum([len(own) for own in spans])[:-1])


def pooled(episode: StoredEpisode, spans: Sequence[Span], vectors: Vectors) -> Vectors:
    """Each passage's vector is the mean of its sentences', weighted by length.

    That finds more evidence than embedding the passage whole, and the extractor needs the
    sentences' vectors anyway.
    """
    starts, ends = np.array(spans).T
    weighted = vectors * (ends - starts)[:, None].astype(np.float32)
    firsts = np.searchsorted(starts, [start for start, _ in episode.passages])
    return unit(np.add.reduceat(weighted, firsts))
