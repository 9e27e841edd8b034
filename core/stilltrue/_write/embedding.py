"""Makes the vectors that the index searches."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from stilltrue._models.embedder import CheckedEmbedder, EmbeddingCache
from stilltrue._models.vectors import Vectors, unit
from stilltrue._reader.description import embedded_statements
from stilltrue._storage.records import StoredEpisode
from stilltrue._write.transaction import Transactions
from stilltrue.errors import NotFoundError


def passage_vectors(embedder: EmbeddingCache, episodes: Sequence[StoredEpisode]) -> list[Vectors]:
    """Each passage's vector is the mean of its statements', weighted by length.

    That finds more evidence than embedding the passage whole, and the local reader needs the
    statements' vectors anyway.
    """
    found = []
    for episode, spans, vectors in embedded_statements(embedder, episodes):
        starts, ends = np.array(spans).T
        weighted = vectors * (ends - starts)[:, None].astype(np.float32)
        firsts = np.searchsorted(starts, [start for start, _ in episode.passages])
        found.append(unit(np.add.reduceat(weighted, firsts)))
    return found


def embed_again(
    transactions: Transactions, embedder: CheckedEmbedder, scope: str, keys: list[int]
) -> int:
    """Renews the vectors of these episodes and their claims, and returns how many there were."""
    with transactions.reading(scope) as view:
        found = [view.episodes[key] for key in keys if key in view.episodes]
        claims = [stored for episode in found for stored in view.claims_in(episode.key)]
    if not found:
        return 0
    cache = EmbeddingCache(embedder)
    vectors = passage_vectors(cache, found)
    claim_vectors = cache.embed([each.claim.text for each in claims])
    with suppress(NotFoundError), transactions.writing(scope, create=False) as transaction:
        view = transaction.view
        for episode, rows in zip(found, vectors, strict=True):
            if view.is_unchanged(episode):
                transaction.set_vectors(episode.key, rows)
        for stored, vector in zip(claims, claim_vectors, strict=True):
            if (now := view.claims.get(stored.key)) and now.claim.text == stored.claim.text:
                transaction.set_claim_vectors(stored.key, view.encodings.get(stored.key), vector)
    return len(found)
