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
from stilltrue._text.words import content_stems, words

TOKENS_A_HIT = 16
BEARS, BEARS_ON_ANYONE = 0.09, 0.2  # cosines with what the query seeks
LINK_WEIGHT = 0.4
ALIAS_BOOST = 1.0
_ALIASED_WITHIN = 1_000
LEADING_HITS = 3
MOST_NAMES = 4
_CONTEXT_WEIGHT = 0.6
_ZONES = 6 * 3_600
_LINKED_PER_NAME = 6
# People tell of things a little after they happen.
_TOLD_WITHIN = timedelta(days=7)
_CONSIDERED_WHOLE = timedelta(days=8)
_HAPPENING = content_stems("happened say said tell told talk discuss done going new anything")


@dataclass(slots=True)
class Probe:
    """The query's vector, which is missing while the embedder is down, and the index's size.

    `sought` is there if the index has the built-in model's vectors, to which that belongs.
    """

    dimensions: int
    vector: Vectors | None = None
    sought: Vectors | None = None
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
    bounds = cues.bounds
    since = bounds.since.timestamp() if bounds.since else None
    until = min((each.timestamp() for each in (as_of, bounds.until) if each), default=None)

    def within(kind: PointKind, query: Vectors | Keywords, most: int) -> Search:
        return Search(kind, query, most, since, until, bounds.where)

    def run(searches: list[Search]) -> list[dict[int, float]]:
        results = index.search(view.scope, probe.dimensions, searches) if searches else []
        view.prefetch(episode_key_of(key) for scores in results for key in scores)
        return results

    aliases = _aliases_of_query(view, cues)
    terms = _terms(cues, aliases)
    queries: list[Vectors | Keywords] = [] if probe.vector is None else [probe.vector]
    queries += [terms] if terms.indices else []
    kinds: list[tuple[PointKind, int]] = [("passage", limit)]
    if any(role != "user" for role, _ in view.voices):
        kinds += [("reply", limit // (1 if cues.role == "assistant" else 4))]
    searches = [within(kind, query, most) for kind, most in kinds for query in queries]
    for query in queries if view.claims else ():
        wanted = probe.sought if query is probe.vector and probe.sought is not None else query
        fewer = 3 if cues.is_of_another else 1 if cues.gathers else 2
        searches.append(within("claim", wanted, limit // fewer))
    undated = len(searches)
    for period in cues.periods[:2]:
        start = max(period.start.timestamp(), since or -math.inf)
        end = min((period.end + _TOLD_WITHIN).timestamp(), until or math.inf)
        spans = [(query, limit // 3, start, end) for query in queries]
        if period.end - period.start <= _CONSIDERED_WHOLE:
            # What was said in a few days is little enough to consider whole, in whatever zone.
            first = max(start - _ZONES, since or -math.inf)
            last = min(period.end.timestamp() + _ZONES, end)
            spans += [(query, limit, first, last) for query in queries[:1]]
        searches += [Search("passage", *span, bounds.where) for span in spans]

    matches = Matches(terms=len(keywords.of_query(cues.subject).indices), limit=limit)
    matches.names_a_speaker = bool(cues.speakers) and len(view.voices) > 1
    # Within given dates, "what happened?" asks for whatever there is.
    is_listing = bool(bounds.since or bounds.until) and not content_stems(cues.query) - _HAPPENING
    is_about_then = cues.about_the_past or not all(period.relative for period in cues.periods)
    for number, (asked, scores) in enumerate(zip(searches, run(searches), strict=True)):
        if asked.query is probe.sought:
            claims = filter(None, map(view.claims.get, scores))
            matches.meaning.update({each.key: cues.likeness(view, each) for each in claims})
            least = BEARS_ON_ANYONE if cues.is_impersonal else BEARS
            matches.bearing.update(key for key, cosine in scores.items() if cosine >= least)
        elif isinstance(asked.query, Keywords):
            matches.keywords.update(scores)
        else:
            spread = 1 - probe.baseline
            matches.meaning.update({k: (v - probe.baseline) / spread for k, v in scores.items()})
        if number < undated and not isinstance(asked.query, Keywords):
            matches.unlisted[asked.kind] = min(
                (matches.meaning.get(k, 1.0) for k in scores), default=0.0
            )
        for key in scores if number >= undated else ():
            episode = view.episodes.get(episode_key_of(key))
            if episode and closeness(episode.at, cues) == 1 and is_about_then:
                matches.dated.add(key)
        if is_listing and number < undated and asked.kind != "reply":
            matches.dated.update(scores)
    matches.hits = matches.related(view)
    for key in matches.hits.keys() & matches.keywords.keys() if aliases else ():
        if not aliases.isdisjoint(words(view.episodes[episode_key_of(key)].text[:_ALIASED_WITHIN])):
            matches.hits[key]["alias"] = ALIAS_BOOST

    # A second pass: the message that answers may share only a name with the one that matches.
    best = _names_in_best(view, cues, {key: total(p) for key, p in matches.hits.items()}, heads)
    names = [(own, lent) for name, lent in best.items() if (own := keywords.of_query(name)).indices]
    named = run([within("passage", own, _LINKED_PER_NAME) for own, _ in names])
    rare = rare_word_score(len(view.episodes))
    for (own, lent), found in zip(names, named, strict=True):
        for key, score in found.items() if len(found) > 1 else ():
            share = LINK_WEIGHT * min(1.0, score / rare / len(own.indices))
            matches.linked[key] = max(matches.linked.get(key, 0.0), share * lent)
    return matches


def _terms(cues: Cues, aliases: Iterable[str]) -> Keywords:
    weights = dict.fromkeys(keywords.of_query(cues.context).indices, _CONTEXT_WEIGHT / 2)
    weights |= dict.fromkeys(keywords.of_query(" ".join([cues.subject, *aliases])).indices, 1.0)
    indices = sorted(weights)
    return Keywords(indices, [weights[index] for index in indices])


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
