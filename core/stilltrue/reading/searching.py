"""Asks the index for candidates, and puts their scores on a common scale."""

import math
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from stilltrue.index import keywords
from stilltrue.index.engine import Keywords, PointKind, Search
from stilltrue.models.embedder import CheckedEmbedder, unit
from stilltrue.reading.cues import Cues
from stilltrue.reading.matches import Matches
from stilltrue.store import Store
from stilltrue.stored import Vectors
from stilltrue.view import View

_CONTEXT_WEIGHT = 0.6
# People tell of things a little after they happen.
_TOLD_WITHIN = timedelta(days=7)


@dataclass(slots=True)
class Probe:
    """The query as the index takes it. `vector` is missing while the embedder is down."""

    terms: Keywords
    vector: Vectors | None = None
    baseline: float = 0.0
    problems: list[str] = field(default_factory=list)


def query_terms(cues: Cues) -> Keywords:
    weights = dict.fromkeys(keywords.of_query(cues.context).indices, _CONTEXT_WEIGHT / 2)
    weights.update(dict.fromkeys(keywords.of_query(cues.subject).indices, 1.0))
    indices = sorted(weights)
    return Keywords(indices, [weights[index] for index in indices])


def query_vector(embedder: CheckedEmbedder, cues: Cues) -> Vectors:
    vector = embedder.embed_query(cues.subject)
    if cues.context:
        return unit(vector + _CONTEXT_WEIGHT * embedder.embed_query(cues.context))
    return vector


def search(
    store: Store,
    view: View,
    cues: Cues,
    probe: Probe,
    *,
    dimensions: int,
    budget: int,
    as_of: datetime | None,
) -> Matches:
    limit = min(max(budget // 10, 60), 1_000)
    until = as_of.timestamp() if as_of else None
    queries: list[Vectors | Keywords] = [] if probe.vector is None else [probe.vector]
    queries += [probe.terms] if probe.terms.indices else []
    kinds: list[tuple[PointKind, int]] = [("passage", limit)]
    kinds += [("claim", limit // 2)] if view.claims else []
    searches = [Search(kind, query, most, None, until) for kind, most in kinds for query in queries]
    for period in cues.periods[:2]:
        end = min((period.end + _TOLD_WITHIN).timestamp(), until or math.inf)
        since = period.start.timestamp()
        searches += [Search("passage", query, limit // 3, since, end) for query in queries]

    matches = Matches(terms=sum(probe.terms.values), limit=limit)
    results = store.index.search(view.scope, dimensions, searches) if searches else []
    for asked, scores in zip(searches, results, strict=True):
        if isinstance(asked.query, Keywords):
            matches.keywords.update(scores)
        else:
            spread = 1 - probe.baseline
            matches.meaning.update({k: (v - probe.baseline) / spread for k, v in scores.items()})
    return matches
