"""Turns one scope's search hits into the entries that may go into a context."""

import re
from collections import Counter
from datetime import datetime

from stilltrue._beliefs import values
from stilltrue._beliefs.decay import strength
from stilltrue._beliefs.status import has_expired
from stilltrue._beliefs.withdrawal import is_suspended
from stilltrue._recall.brief import brief
from stilltrue._recall.cues import Cues
from stilltrue._recall.entry import Entry, Section, is_standing
from stilltrue._recall.matches import Matches
from stilltrue._recall.quote import Quoter
from stilltrue._recall.rank import Parts, Ranking, total
from stilltrue._recall.rank_beliefs import rank_beliefs
from stilltrue._recall.referents import lead_in, sentences
from stilltrue._storage.records import (
    Origin,
    StoredClaim,
    StoredEpisode,
    episode_key_of,
    is_claim,
    number_of,
)
from stilltrue._storage.view import View
from stilltrue._text.emotion import emotional_weight
from stilltrue._text.lexicon import GROWS
from stilltrue._text.ranges import RANGE
from stilltrue._text.requests import SHORT_REQUEST, is_a_request, sets_a_task
from stilltrue._text.sentences import Span
from stilltrue._text.words import content_stems
from stilltrue.records import Kind, Status

EMOTION_WEIGHT = 2.0
STRENGTH_WEIGHT = 0.2
OUTDATED_COST = 1.0
_OF_ONESELF = re.compile(r"\b(?:i|we)(?:['’]?(?:m|ve|re)| (?:am|are|have|had|was|\w+ed))\b", re.I)
_SAME_TASK = 0.85
_SHORT_LINE = 30
_ON_THE_TOPIC = 4.0
_SURE_OF_ATTRIBUTE = 0.5
# A belief that is most of its passage stands for it.
_STANDS_FOR = 0.8
# The packer gets a quarter more than fits to choose from.
_CHARACTERS_OFFERED_A_TOKEN = 5.2
_LONGEST_CHARGED = 200


def select(
    view: View,
    cues: Cues,
    matches: Matches,
    *,
    budget: int,
    moment: datetime,
    past: bool,
) -> list[Entry]:
    quoter = Quoter(view, moment, past=past)
    passage_hits, claim_hits = _live_hits(view, cues, matches)
    ranking = Ranking(view, cues, passage_hits, matches.linked, moment=moment, past=past)
    claims = rank_beliefs(view, cues, matches, claim_hits)
    beliefs = {
        key: ranking.of_claim(view.claims[key], parts)
        for key, parts in claims.items()
        if is_standing(parts)
    }
    ranked = ranking.of_passages(matches.limit)
    for key, parts in _best(claims, matches.limit // (2 if cues.is_of_another else 1)):
        ranked[key] = ranking.of_claim(view.claims[key], parts)

    view.prefetch(map(episode_key_of, ranked))
    entries: list[Entry] = []
    room = _CHARACTERS_OFFERED_A_TOKEN * max(budget, 200)
    for key, parts in _best(ranked, len(ranked)):
        if room < 0:
            break
        if is_claim(key):
            _raise_to(beliefs, key, parts)
            room -= len(view.claims[key].claim.text) // 2
            continue
        episode = view.episodes[episode_key_of(key)]
        start, end = episode.passages[number_of(key)]
        if "bulk" in parts:
            start, end = _what_matters(episode, (start, end), cues)
        found, in_its_place = _passage_or_beliefs(quoter, episode, (start, end), parts)
        for stored in quoter.claims_within(episode, (start, end)) if cues.topic else in_its_place:
            _raise_to(beliefs, stored.key, _earned(parts, stored.claim.text, cues))
        for piece in found if in_its_place else ():
            piece.parts = _earned(parts, piece.text, cues)
        entries += found
        room -= min(end - start, _LONGEST_CHARGED)

    outdated = [
        view.claims[key] for key in beliefs if quoter.status(view.claims[key]) is Status.SUPERSEDED
    ]
    for stored in outdated:
        for successor in quoter.successors(stored):
            # The cut-off judges by the parts, so it needs those that found the predecessor.
            _raise_to(beliefs, successor.key, {**beliefs[stored.key], "succeeds a hit": 0.01})
    known = [view.claims[key] for key in beliefs if quoter.is_known(view.claims[key])]
    for stored in known:
        held = STRENGTH_WEIGHT * strength(view, [stored], moment)
        parts = {**beliefs[stored.key], "strength": held}
        briefly = cues.sets_a_task and _is_another_task(view, view.episodes[stored.episode_key], 0)
        in_full = "succeeds a hit" in parts
        entries.append(quoter.belief(stored, parts, in_full=in_full, briefly=briefly))
    if cues.overview:
        # The search finds talk about the asking too, so of what states no belief few hits count.
        entries = [
            each
            for each in (entries if cues.topic else ())
            if not each.beliefs and each.parts.get("keywords", 0.0) > _ON_THE_TOPIC
        ]
        for entry in entries:
            entry.section = Section.PROFILE
        entries += brief(view, cues, quoter, moment, beliefs)
    outdated += [view.claims[key] for key in beliefs if view.claims[key].status is Status.RETRACTED]
    return _finished(view, cues, quoter, entries, outdated, moment)


def exact_entries(view: View, cues: Cues, *, moment: datetime, past: bool) -> list[Entry]:
    """The constants, and the values whose labels the query names."""
    name = view.scope.name
    pinned = (view.episodes[key] for key in sorted(view.constants))
    entries = [
        Entry(id=each.id, kind=Kind.CONSTANT, text=each.text, scope=name, at=each.at)
        for each in pinned
        if not is_suspended(view, each)
    ]
    for label in values.named_in(view, cues.query):
        stored = values.current(view, label, as_of=moment if past else None)
        if stored and view.episodes[stored.episode_key].text.strip() not in cues.in_conversation:
            entry = Quoter(view, moment, past=past).belief(stored, {})
            entry.kind, entry.label = Kind.VALUE, label
            entries.append(entry)
    return entries


def _passage_or_beliefs(
    quoter: Quoter, episode: StoredEpisode, span: Span, parts: Parts
) -> tuple[list[Entry], list[StoredClaim]]:
    """The passage's entries, and the claims that stand for the rest of it."""
    claims, length = quoter.claims_within(episode, span), span[1] - span[0]
    if len(claims) == 1 and not claims[0].faded:
        only = claims[0].claim
        if only.end - only.start >= _STANDS_FOR * length:
            return [], claims
    found = quoter.passage(episode, span, claims, parts)
    return found, [] if len(found) == 1 and len(found[0].text) == length else claims


def _earned(parts: Parts, piece: str, cues: Cues) -> Parts:
    """A piece of a passage takes no credit for words that are in another piece."""
    if content_stems(cues.subject).isdisjoint(content_stems(piece)):
        return {name: score for name, score in parts.items() if name != "keywords"}
    return parts


def _live_hits(
    view: View, cues: Cues, matches: Matches
) -> tuple[dict[int, Parts], dict[int, Parts]]:
    """The hits that the ledger confirms: the index may lag, or be another scope's by mistake."""
    passages, claims = {}, {}
    for key, parts in matches.hits.items():
        episode = view.episodes.get(episode_key_of(key))
        if episode is None or not cues.admits(episode):
            continue
        if key in view.claims:
            claims[key] = parts
        elif cues.sets_a_task and _is_another_task(view, episode, matches.meaning.get(key, 0.0)):
            continue
        elif not is_claim(key) and not episode.faded and number_of(key) < len(episode.passages):
            passages[key] = parts
    return passages, claims


def _is_another_task(view: View, episode: StoredEpisode, cosine: float) -> bool:
    """How one poem was to be written is no guide to the next, and nor is the poem."""
    if cosine >= _SAME_TASK:
        return False
    if episode.key in view.claims_of:  # its beliefs may still come, without the rest
        return len(episode.text) <= SHORT_REQUEST and sets_a_task(episode.text)
    if episode.role == "user":
        tells = episode.name or _OF_ONESELF.search(episode.text)
        return sets_a_task(episode.text) or (is_a_request(episode.text) and not tells)
    return any(t.role == "user" and sets_a_task(t.text) for t in view.beside(episode, -1, 1))


def _what_matters(episode: StoredEpisode, passage: Span, cues: Cues) -> Span:
    """The sentence or line with the most telling of the query's words. A short one needs others."""
    asked, spans = content_stems(cues.subject), sentences(episode, passage)
    shared = [asked & content_stems(episode.text[start:end]) for start, end in spans]
    counts = Counter(stem for stems in shared for stem in stems)
    best = max(range(len(spans)), key=lambda n: sum(1 / counts[stem] for stem in shared[n]))
    reach = 2 * (spans[best][1] - spans[best][0] < _SHORT_LINE)
    around = spans[max(0, best - reach) : best + reach + 1]
    return lead_in(episode, around[0][0]), around[-1][1]


def _finished(
    view: View,
    cues: Cues,
    quoter: Quoter,
    entries: list[Entry],
    outdated: list[StoredClaim],
    moment: datetime,
) -> list[Entry]:
    kept = []
    is_ranged = cues.periods and all(each.unit == RANGE for each in cues.periods)
    start = min(each.start for each in cues.periods) if is_ranged and cues.about_the_past else None
    for entry in entries:
        episode = view.episodes[entry.episode_key]
        if (episode.origin is Origin.VALUE and not cues.overview) or not cues.admits(episode):
            continue
        if (
            cues.sets_a_task
            and not (entry.parts.get("meaning") or entry.kind is Kind.BELIEF)
            and _is_another_task(view, episode, 0)
        ):
            continue
        if entry.text == cues.query and entry.text.endswith("?"):
            continue  # the same question, asked before
        quoter.mark_if_echo(entry, outdated)
        if entry.status is Status.RETRACTED:
            continue
        if feeling := emotional_weight(entry.text):
            entry.parts = {**entry.parts, "emotion": EMOTION_WEIGHT * feeling}
        claims = view.claims_in(episode.key) if entry.beliefs else ()
        stated = [each for each in claims if each.belief_id in entry.beliefs]
        entry.lasting = max((cues.lasting(view, each) for each in stated), default=0.0)
        if entry.status is Status.SUPERSEDED and not cues.about_the_past:
            if stated and all(_was_replaced(quoter, each) for each in stated):
                entry.omit_because = "replaced, and the question is about today"
            entry.parts["outdated"] = -OUTDATED_COST
        # Only a plan that was made earlier can tell of the time that is asked about.
        is_dated = any(each.claim.expires_at or each.claim.note for each in stated)
        if start and episode.at < start and not (is_dated or is_standing(entry.parts)):
            entry.omit_because = "said before the period"
        is_lapsed = entry.status is Status.EXPIRED and has_expired(episode, moment)
        if is_lapsed and not cues.about_the_past:
            entry.omit_because = "expired, and the question is about today"
        is_brief = entry.section is Section.PROFILE
        entry.companions = tuple(
            quoter.belief(relative, {"relative": entry.score}, in_full=True, briefly=is_brief)
            for each in stated
            if view.links.get(each.key) or len(view.beliefs[each.belief_id]) > 1
            for relative in quoter.relatives(each, with_strikers=not is_brief)
            if relative.episode_key != episode.key
            and cues.admits(view.episodes[relative.episode_key])
        )
        for each in (each for each in (entry, *entry.companions) if each.note):
            before = (e for e in quoter.lead_up(each) if cues.admits(view.episodes[e.episode_key]))
            entry.companions += tuple(before)
        for companion in entry.companions:
            companion.section = companion.section or entry.section
            # Whoever cuts the list short must not keep the older word and lose the newer.
            lead = entry.score - companion.score
            if lead >= 0 and entry.at and companion.at and entry.at < companion.at:
                companion.parts = {**companion.parts, "later word": lead + 0.01}
        kept.append(entry)
    return kept


def _was_replaced(quoter: Quoter, stored: StoredClaim) -> bool:
    """Where the judgement is less sure, the belief is shown with its mark instead."""
    attributes = {each.claim.attribute for each in quoter.successors(stored)}
    attribute = stored.claim.attribute
    is_sure = stored.claim.features.attributes.get(attribute, 1.0) >= _SURE_OF_ATTRIBUTE
    return is_sure and (stored.claim.single or (attribute in attributes and attribute not in GROWS))


def _best(ranked: dict[int, Parts], count: int) -> list[tuple[int, Parts]]:
    return sorted(ranked.items(), key=lambda each: (-sum(each[1].values()), -each[0]))[:count]


def _raise_to(ranked: dict[int, Parts], key: int, parts: Parts) -> None:
    if key not in ranked or total(ranked[key]) < total(parts):
        ranked[key] = parts
