"""An overview: who this is, what always applies, what is open, and where things were left."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from stilltrue._beliefs import values
from stilltrue._recall import standing
from stilltrue._recall.asking import Overview
from stilltrue._recall.cues import Cues
from stilltrue._recall.entry import Entry, Section
from stilltrue._recall.quote import Quoter
from stilltrue._recall.rank import Parts
from stilltrue._storage.records import Modality, StoredClaim, StoredEpisode, episode_key_of
from stilltrue._storage.view import View
from stilltrue._text.sentences import Span, sentence_spans
from stilltrue._text.voices import borrowed_spans
from stilltrue._text.words import word_set
from stilltrue.records import Status

# How much a fact of each kind tells of who this is.
_WEIGHTS = {
    attribute: weight
    for weight, listing in {
        7.0: "name pronouns job residence",
        6.0: "allergy condition medication diet employer relationship age study",
        5.0: "relative pet housing origin language team tool decision owner goal plan task",
        4.0: "hobby work_pattern manager vehicle possession habit skill trait status schedule",
        3.5: "amount",
        3.0: "taste favourite commute birthday provider device address phone email place measure",
        2.0: "event expense detail instruction",
    }.items()
    for attribute in listing.split()
}
_OPEN = word_set("task goal")
# The kinds of fact that an overview of each domain is made of.
_OF_DOMAIN = {
    "health": word_set("allergy condition medication diet provider"),
    "money": word_set("amount expense job employer housing"),
    "work": word_set("job employer manager team work_pattern owner decision schedule"),
    "tech": word_set("tool device decision"),
    "food": word_set("diet allergy"),
}
ALWAYS = 8.0
STILL_OPEN = 6.0
LAST_WORDS = 6.5
RESUMING = 4.0
TOPIC_WEIGHT = 12.0
DOMAIN_WEIGHT = 5.0
ANOTHER_OF_ITS_KIND = 0.5
_EACH_KIND = 12
_MOST_VALUES = 8
_LAST_TURNS = 12
_SITTING = timedelta(hours=6)
_OPEN_FOR_DAYS = 45
_LONGEST_QUOTE = 260
_LEFT_TO_DO = re.compile(
    r"\b(?:still (?:to|need|needs|have|has|open|missing|fail\w*|pending)|not (?:yet|done|started)"
    r"|yet to|remain(?:s|ing)?|left to|to-?do|next (?:step|up|time|is|we|i)|tomorrow|unfinished"
    r"|half-?way|blocked|waiting (?:on|for)|pending|haven['’]?t)\b",
    re.IGNORECASE,
)


def brief(view: View, cues: Cues, quoter: Quoter, moment: datetime) -> list[Entry]:
    """With a `cues.topic`, what is closest to that leads."""
    keys = {key for each in _WEIGHTS for key in view.newest(f"attribute:{each}", _EACH_KIND)}
    view.prefetch(map(episode_key_of, keys))
    always = [
        *standing.held_instructions(view, cues.asker),
        *standing.held_hazards(view, "allergy"),
    ]
    facts = {
        stored.belief_id: stored
        for stored in (*(view.claims[key] for key in sorted(keys)), *always)
        if quoter.is_known(stored) and quoter.status(stored) in (Status.CURRENT, Status.CONTESTED)
    }
    scored = [(stored, *_placed(view, cues, stored, always, moment)) for stored in facts.values()]
    entries, kinds = [], Counter[tuple[str, str]]()
    for stored, section, parts in sorted(scored, key=lambda each: -sum(each[2].values())):
        kind = stored.claim.attribute, section
        parts["variety"] = -ANOTHER_OF_ITS_KIND * kinds[kind] * (0.3 if cues.topic else 1)
        kinds[kind] += 1
        entries.append(quoter.belief(stored, parts))
        entries[-1].section = section
    if not cues.topic:
        entries += _values(view, quoter)
        entries += _last_conversation(view, cues, quoter)
    return entries


def _placed(
    view: View, cues: Cues, stored: StoredClaim, always: list[StoredClaim], moment: datetime
) -> tuple[Section, Parts]:
    claim, features = stored.claim, stored.claim.features
    days = max(0.0, (moment - stored.at) / timedelta(days=1))
    shares = features.attributes or {claim.attribute: 1.0}
    weight = sum(share * _WEIGHTS.get(name, 3.0) for name, share in shares.items())
    parts = {
        "profile": weight * (0.5 + claim.confidence / 2) - (stored.role != "user"),
        "strength": 0.5 * min(len(view.beliefs[stored.belief_id]) - 1, 2),
        "recency": 0.5 / (1 + days / 60),
    }
    section = Section.PROFILE
    is_ahead = claim.expires_at is not None or claim.modality is Modality.PLANNED
    if stored in always and not cues.topic:
        is_conditional = claim.attribute == "instruction" and standing.condition_of(claim.text)
        section, parts["profile"] = Section.ALWAYS, ALWAYS / 2 if is_conditional else ALWAYS
    elif claim.attribute in _OPEN or is_ahead or _LEFT_TO_DO.search(claim.text):
        freshness = 1.0 if claim.expires_at else 0.5 ** (days / _OPEN_FOR_DAYS)
        section, parts["profile"] = Section.OPEN, STILL_OPEN * (0.4 + 0.6 * freshness)
        parts["open"] = RESUMING * freshness * (cues.overview is Overview.RESUMPTION)
    if cues.topic:
        fit = sum(
            share * max(features.needs.get(domain, 0.0), sum(shares.get(a, 0.0) for a in kinds))
            for domain, share in cues.domains.items()
            for kinds in [_OF_DOMAIN.get(domain, frozenset())]
        )
        parts["profile"] /= 2
        parts["meaning"] = TOPIC_WEIGHT * cues.likeness(view, stored)
        parts["attribute"] = DOMAIN_WEIGHT * fit
    return section, parts


def _values(view: View, quoter: Quoter) -> list[Entry]:
    held = (stored for label in view.labels if (stored := values.current(view, label)))
    kept = sorted((each for each in held if each.claim.data), key=lambda each: each.order)
    entries = [quoter.belief(stored, {"profile": 4.0}) for stored in kept[-_MOST_VALUES:]]
    for entry in entries:
        entry.section = Section.PROFILE
    return entries


def _last_conversation(view: View, cues: Cues, quoter: Quoter) -> Iterator[Entry]:
    """Its opening, its closing words, and whatever in it says that something is left to do."""
    latest = view.latest(_LAST_TURNS + len(cues.in_conversation))
    earlier = [each for each in latest if cues.admits(each) and not each.faded]
    if not earlier:
        return
    last = earlier[-1]
    turns = [
        turn
        for turn in (*reversed(list(view.beside(last, -1, _LAST_TURNS))), last)
        if last.at - turn.at <= _SITTING and turn.role != "tool" and not turn.faded
    ]
    boost = RESUMING * (
        (cues.overview is Overview.RESUMPTION) - (cues.overview is Overview.SUMMARY)
    )
    spoken = [turn for turn in turns if turn.role == "user"]
    for distance, turn in enumerate(reversed(turns)):
        is_key = turn in (*spoken[:1], *spoken[-1:]) or not distance
        for span, is_open in _excerpts(turn):
            score = LAST_WORDS + boost + is_open - (0 if is_key or is_open else 2) - distance / 4
            claims = quoter.claims_within(turn, span)
            for entry in quoter.passage(turn, span, claims, {"last conversation": score}):
                if entry.status in (Status.CURRENT, Status.CONTESTED):
                    entry.section = Section.LAST
                    yield entry


def _excerpts(turn: StoredEpisode) -> Iterator[tuple[Span, bool]]:
    """The opening sentences, and those that tell of open work, with which of the two each is."""
    borrowed = borrowed_spans(turn.text)
    spans = [s for s in sentence_spans(turn.text) if not any(a <= s[0] < b for a, b in borrowed)]
    opening = [span for span in spans if span[1] - spans[0][0] <= _LONGEST_QUOTE] or spans[:1]
    if opening:
        span = opening[0][0], opening[-1][1]
        yield span, bool(_LEFT_TO_DO.search(turn.text, *span))
    later = (span for span in spans[len(opening) :] if _LEFT_TO_DO.search(turn.text, *span))
    yield from ((span, True) for span, _ in zip(later, range(3), strict=False))
