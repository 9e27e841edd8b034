"""Ranks store items by meaning and by their words."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.vectors import Vectors
from stilltrue._recall.matches import KEYWORDS_WEIGHT, MEANING_WEIGHT
from stilltrue._storage.index import keywords
from stilltrue._storage.index.engine import Embedding, Search
from stilltrue._storage.index.items import Hits, ItemIndex
from stilltrue._storage.ledger import settings
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.ledger.state import items
from stilltrue._storage.ledger.state.items import Namespace, StoredItem
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue.errors import ModelError

_FIRST_CANDIDATES = 128
_ITEMS_PER_STEP = 64
logger = logging.getLogger(__name__)


def embedded(
    ledger: Ledger, embedder: CheckedEmbedder, batch: Sequence[StoredItem]
) -> list[StoredItem]:
    """The items with vectors. While the embedder is down they get none, until a later search."""
    if not (texts := [text for item in batch for text in item.texts]):
        return list(batch)
    try:
        _require_embedder(ledger, embedder)
        vectors = embedder.embed(texts)
    except ModelError as error:
        logger.warning("Store items are kept, and will be embedded later. %s", error)
        return list(batch)
    parts = np.split(vectors, np.cumsum([len(item.texts) for item in batch])[:-1])
    return [
        replace(item, embedder=embedder.name, vectors=own) if item.texts else item
        for item, own in zip(batch, parts, strict=True)
    ]


def ranked(
    ledger: Ledger, embedder: CheckedEmbedder, index: ItemIndex, prefix: Namespace, query: str
) -> Iterator[tuple[int, float]]:
    """Serials and scores, best first. The order is exact, so pages neither overlap nor skip."""
    terms = keywords.of_query(query)
    vector, baseline = _meaning(ledger, embedder, query)
    embedding = None if vector is None else Embedding(embedder.name, len(vector))
    hits = index.search(prefix, embedding, [])
    if embedding:
        _embed_missing(ledger, embedder, embedding, hits.unembedded)
    limit, seen = _FIRST_CANDIDATES, set()
    while True:
        searches = [Search("passage", terms, hits.passages + 1)] if terms.indices else []
        searches += [] if vector is None else [Search("passage", vector, limit)]
        hits = index.search(prefix, embedding, searches)
        by_words = _word_scores(hits, len(terms.indices))
        cosines = {} if vector is None else hits.scores[-1]
        meaning = {point: (c - baseline) / (1 - baseline) for point, c in cosines.items()}
        scores = {point: score + by_words.get(point, 0.0) for point, score in meaning.items()}
        unlisted = {point: score for point, score in by_words.items() if point not in meaning}
        if len(meaning) < limit:
            scores, unbeatable = scores | unlisted, -math.inf
        else:
            unbeatable = max(min(meaning.values()), 0.0) + max(unlisted.values(), default=0.0)
        for (serial, _), score in sorted(scores.items(), key=lambda hit: (-hit[1], hit[0])):
            if score > unbeatable and serial not in seen:
                seen.add(serial)
                yield serial, score
        if len(meaning) < limit:
            return
        limit *= 8


def _word_scores(hits: Hits, terms: int) -> dict[tuple[int, int], float]:
    """BM25 on the scale of a cosine, weighed as recall weighs it."""
    if not terms:
        return {}
    rare = math.log(1 + max(hits.passages - 0.5, 0.5) / 1.5)
    weight = KEYWORDS_WEIGHT / MEANING_WEIGHT / rare / math.pow(terms, 0.25)
    return {point: weight * score for point, score in hits.scores[0].items()}


def _meaning(ledger: Ledger, embedder: CheckedEmbedder, query: str) -> tuple[Vectors | None, float]:
    try:
        _require_embedder(ledger, embedder)
        return embedder.embed_query(query), embedder.baseline
    except ModelError as error:
        logger.warning("Store items are searched by their words alone. %s", error)
        return None, 0.0


def _require_embedder(ledger: Ledger, embedder: CheckedEmbedder) -> None:
    with ledger.read() as connection:
        embedder.require(settings.embedder(connection)[0])


def _embed_missing(
    ledger: Ledger, embedder: CheckedEmbedder, embedding: Embedding, serials: list[int]
) -> None:
    """Catches up after an outage, a load or a change of embedder."""
    for step in in_chunks(serials, _ITEMS_PER_STEP):
        with ledger.read() as connection:
            waiting = list(items.load(connection, step))
        done = sorted(embedded(ledger, embedder, waiting), key=items.lock_order)
        with ledger.write() as connection:
            for item in done:
                if item.vectors is not None and item.embedding == embedding:
                    items.set_vectors(connection, item, embedding.name, item.vectors)
