"""Asks the index for candidates, and puts their scores on a common scale."""

import heapq
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from stilltrue._beliefs.graph import other_names
from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.heads import Heads
from stilltrue._models.vectors import Vectors, unit
from stilltrue._recall.cues import Cues
from stilltrue._recall.matches import Matches, rare_word_score
from stilltrue._recall.rank import closeness, total
from stilltrue._storage.index import keywords
from stilltrue._storage.index.engine import Keywords, PointKind, Search
from stilltrue._storage.index.opening import Index
from stilltrue._storage.records import episode_key_of, is_claim, number_of
from stilltrue._storage.view import View
from stilltrue._text.grammar import tokenize
from stilltrue._text.lexicon import ROLES
from stilltrue._text.words import words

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
    index: Index,
    heads: Heads,
    view: View,
    cues: Cues,
    probe: Probe,
    *,
    budget: int,
    as_of: datetime | None,
) -> Matches:
    limit = min(max(budget // TOKENS_A_HIT, 48), 1_000)
    until = as_of.timestamp() if as_of else None
    terms = _terms(cues, _aliases_of_query(view, cues))
    queries: list[Vectors | Keywords] = [] if probe.vector is None else [probe.vector]
    queries += [terms] if terms.indices else []
    kinds: list[tuple[PointKind, int]] = [("passage", limit), ("reply", limit)]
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
    results = index.search(view.scope, probe.dimensions, searches) if searches else []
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
    _follow_names(index, heads, view, cues, probe, matches, until)
    return matches


def _terms(cues: Cues, aliases: Iterable[str]) -> Keywords:
    weights = dict.fromkeys(keywords.of_query(cues.context).indices, _CONTEXT_WEIGHT / 2)
    weights |= dict.fromkeys(keywords.of_query(" ".join([cues.subject, *aliases])).indices, 1.0)
    indices = sorted(weights)
    return Keywords(indices, [weights[index] for index in indices])


def _follow_names(
    index: Index,
    heads: Heads,
    view: View,
    cues: Cues,
    probe: Probe,
    matches: Matches,
    until: float | None,
) -> None:
    """A second pass: the message that answers may share only a name with the one that matches."""
    scores = {key: total(parts) for key, parts in matches.hits.items()}
    names = {
        name: (terms, score)
        for name, score in _names_in_best(view, cues, scores, heads).items()
        if (terms := keywords.of_query(name)).indices
    }
    searches = [
        Search("passage", terms, _LINKED_PER_NAME, None, until) for terms, _ in names.values()
    ]
    results = index.search(view.scope, probe.dimensions, searches) if searches else []
    rare = rare_word_score(len(view.episodes))
    for (terms, lent), found in zip(names.values(), results, strict=True):
        for key, score in found.items() if len(found) > 1 else ():
            share = LINK_WEIGHT * min(1.0, score / rare / len(terms.indices))
            matches.linked[key] = max(matches.linked.get(key, 0.0), share * lent)


LEADING_HITS = 3
MOST_NAMES = 4


def _aliases_of_query(view: View, cues: Cues) -> set[str]:
    said = {ROLES.get(word, word) for word in words(cues.query)}
    return {other for word in said for other in other_names(view, word)} - said


def _names_in_best(
    view: View, cues: Cues, scores: Mapping[int, float], heads: Heads
) -> dict[str, float]:
    """The names and codes that the best hits add to the query, each with its hit's score."""
    known = {*words(cues.query), *(word for _, name in view.voices for word in words(name or ""))}
    passages = [key for key in scores if not is_claim(key) and episode_key_of(key) in view.episodes]
    names: dict[str, float] = {}
    for key in heapq.nlargest(LEADING_HITS, passages, key=lambda key: (scores[key], key)):
        episode = view.episodes[episode_key_of(key)]
        start, end = episode.passages[number_of(key)]
        for name in _names(episode.text[start:end], heads):
            if len(names) < MOST_NAMES and not any(each.startswith(name) for each in known):
                names.setdefault(name, scores[key])
    return names


@lru_cache(maxsize=4_096)
def _names(text: str, heads: Heads) -> tuple[str, ...]:
    return tuple(
        token.base
        for token in tokenize(text, heads.common_words)
        if token.is_name
        or (len(token.base) > 3 and token.base[0].isalpha() and token.base[-1].isdigit())
    )
