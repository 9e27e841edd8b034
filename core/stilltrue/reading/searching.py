"""Asks the index for candidates, and puts their scores on a common scale."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from stilltrue.index import keywords
from stilltrue.index.engine import Keywords, PointKind, Search
from stilltrue.models.embedder import CheckedEmbedder, unit
from stilltrue.reading.cues import Cues
from stilltrue.reading.hops import aliases_of_query, names_in_best
from stilltrue.reading.matches import Matches, rare_word_score
from stilltrue.reading.ranking import closeness, total
from stilltrue.store import Store
from stilltrue.stored import Vectors, episode_key_of
from stilltrue.view import View

TOKENS_A_HIT = 12
LINK_WEIGHT = 0.4
_CONTEXT_WEIGHT = 0.6
_ZONES = 6 * 3_600
_LINKED_PER_NAME = 6
# People tell of things a little after they happen.
_TOLD_WITHIN = timedelta(days=7)


@dataclass(slots=True)
class Probe:
    """The query's vector, which is missing while the embedder is down, and the index's size."""

    dimensions: int
    vector: Vectors | None = None
    baseline: float = 0.0


def query_vector(embedder: CheckedEmbedder, cues: Cues) -> Vectors:
    vector = embedder.embed_query(cues.subject)
    if cues.context:
        return unit(vector + _CONTEXT_WEIGHT * embedder.embed_query(cues.context))
    return vector


def search(
    store: Store, view: View, cues: Cues, probe: Probe, *, budget: int, as_of: datetime | None
) -> Matches:
    limit = min(max(budget // TOKENS_A_HIT, 48), 1_000)
    until = as_of.timestamp() if as_of else None
    terms = _terms(cues, aliases_of_query(view, cues))
    queries: list[Vectors | Keywords] = [] if probe.vector is None else [probe.vector]
    queries += [terms] if terms.indices else []
    kinds: list[tuple[PointKind, int]] = [("passage", limit)]
    kinds += [("claim", limit // 3)] if view.claims else []
    searches = [Search(kind, query, most, None, until) for kind, most in kinds for query in queries]
    for period in cues.periods[:2]:
        end = min((period.end + _TOLD_WITHIN).timestamp(), until or math.inf)
        since = period.start.timestamp()
        searches += [Search("passage", query, limit // 3, since, end) for query in queries]
        if period.unit == "day":
            # What was said on one day is little enough to consider whole, in whatever zone.
            day = since - _ZONES, min(period.end.timestamp() + _ZONES, end)
            searches += [Search("passage", query, limit, *day) for query in queries[:1]]

    matches = Matches(terms=len(keywords.of_query(cues.subject).indices), limit=limit)
    matches.names_a_speaker = bool(cues.speakers) and len(view.voices) > 1
    is_about_then = cues.about_the_past or not all(period.relative for period in cues.periods)
    results = store.index.search(view.scope, probe.dimensions, searches) if searches else []
    for asked, scores in zip(searches, results, strict=True):
        if isinstance(asked.query, Keywords):
            matches.keywords.update(scores)
        else:
            spread = 1 - probe.baseline
            matches.meaning.update({k: (v - probe.baseline) / spread for k, v in scores.items()})
        for key in scores if asked.since is not None else ():
            episode = view.episodes.get(episode_key_of(key))
            if episode and closeness(episode.at, cues) == 1 and is_about_then:
                matches.dated.add(key)
    matches.hits = matches.related(len(view.episodes))
    _follow_names(store, view, cues, probe, matches, until)
    return matches


def _terms(cues: Cues, aliases: Iterable[str]) -> Keywords:
    weights = dict.fromkeys(keywords.of_query(cues.context).indices, _CONTEXT_WEIGHT / 2)
    weights |= dict.fromkeys(keywords.of_query(" ".join([cues.subject, *aliases])).indices, 1.0)
    indices = sorted(weights)
    return Keywords(indices, [weights[index] for index in indices])


def _follow_names(
    store: Store, view: View, cues: Cues, probe: Probe, matches: Matches, until: float | None
) -> None:
    """A second pass: the message that answers may share only a name with the one that matches."""
    scores = {key: total(parts) for key, parts in matches.hits.items()}
    names = {
        name: (terms, score)
        for name, score in names_in_best(view, cues, scores).items()
        if (terms := keywords.of_query(name)).indices
    }
    searches = [
        Search("passage", terms, _LINKED_PER_NAME, None, until) for terms, _ in names.values()
    ]
    results = store.index.search(view.scope, probe.dimensions, searches) if searches else []
    rare = rare_word_score(len(view.episodes))
    for (terms, lent), found in zip(names.values(), results, strict=True):
        for key, score in found.items() if len(found) > 1 else ():
            share = LINK_WEIGHT * min(1.0, score / rare / len(terms.indices))
            matches.linked[key] = max(matches.linked.get(key, 0.0), share * lent)
