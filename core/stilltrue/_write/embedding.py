"""Runs the models on messages. This is the slow part of a write, so it holds no lock."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.heads import shipped_heads
from stilltrue._models.vectors import Vectors, as_stored, unit
from stilltrue._reader.local.extraction import extract
from stilltrue._storage.records import Claim, StoredEpisode
from stilltrue._text.sentences import Span
from stilltrue._text.statements import statement_spans
from stilltrue.errors import ModelError


@dataclass(frozen=True, slots=True)
class Proposal:
    """A claim with its vectors: `encoding` for the reconciler and `vector` for the index."""

    claim: Claim
    encoding: Vectors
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
    """The extractor always reads with `encoder`, so it works while another embedder is down."""
    spans = [statement_spans(episode.text, episode.passages) for episode in episodes]
    results: dict[CheckedEmbedder, list[Vectors]] = {}
    problem = None
    for model in dict.fromkeys([embedder, encoder]) if episodes else ():
        try:
            results[model] = embed_spans(model, episodes, spans)
        except ModelError as error:
            problem = problem or str(error)

    analyses = [Analysis(problem=problem) for _ in episodes]
    for position, (episode, found) in enumerate(zip(episodes, analyses, strict=True)):
        vectors = results[embedder][position] if embedder in results else None
        if vectors is not None:
            found.vectors = pooled(episode, spans[position], vectors)
        if encoder in results:
            encodings = results[encoder][position]
            found.proposals = [
                Proposal(
                    claim, as_stored(encodings[row]), None if vectors is None else vectors[row]
                )
                for row, claim in extract(
                    episode, spans[position], encodings, shipped_heads()
                ).items()
            ]
    return analyses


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
    """Each passage's vector is the mean of its statements', weighted by length.

    That finds more evidence than embedding the passage whole, and the extractor needs the
    statements' vectors anyway.
    """
    starts, ends = np.array(spans).T
    weighted = vectors * (ends - starts)[:, None].astype(np.float32)
    firsts = np.searchsorted(starts, [start for start, _ in episode.passages])
    return unit(np.add.reduceat(weighted, firsts))
