"""BM25 vectors that also match identifiers whole, and scripts without spaces."""

from functools import cache
from typing import NamedTuple

import qdrant_edge as edge

from stilltrue._text.words import STOPWORDS, identifiers, with_ngrams

_TYPICAL_TERMS = 20.0


class Keywords(NamedTuple):
    """A sparse BM25 vector."""

    indices: list[int]
    values: list[float]


def of_document(text: str) -> Keywords:
    vector = _encoder().embed_document(_searchable(text))
    return Keywords(vector.indices, vector.values)


def of_query(text: str) -> Keywords:
    vector = _encoder().embed_query(_searchable(text))
    return Keywords(vector.indices, vector.values)


def _searchable(text: str) -> str:
    return " ".join([with_ngrams(text), *identifiers(text)])


@cache
def _encoder() -> edge.Bm25:
    stopwords = edge.StopwordsSet(languages=set(), custom=set(STOPWORDS))
    return edge.Bm25(
        edge.Bm25Config(b=0.5, avg_len=_TYPICAL_TERMS, ascii_folding=True, stopwords=stopwords)
    )
