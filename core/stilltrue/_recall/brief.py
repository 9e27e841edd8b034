"""An overview: who this is, what always applies, what is open, and where things were left."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import takewhile

from stilltrue._beliefs import values
from stilltrue._beliefs.strikes import struck_words
from stilltrue._recall import standing
from stilltrue._recall.asking import Overview
from stilltrue._recall.cues import Cues
from stilltrue._recall.entry import Entry, Section
from stilltrue._recall.quote import Quoter
from stilltrue._recall.rank import Parts
from stilltrue._recall.referents import lead_in, sentences
from stilltrue._storage.records import Modality, StoredClaim, StoredEpisode, episode_key_of
from stilltrue._storage.view import View
from stilltrue._text.calls import is_call_line
from stilltrue._text.output import output_spans
from stilltrue._text.sentences import Span, overlap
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
WORTH_TELLING = 2.0
ALWAYS = 8.0
STILL_OPEN = 6.0
LAST_WORDS = 6.5
LEFT_TO_DO = 8.0
RESUMING = 4.0
LASTING_WEIGHT = 3.5
REVISED = 1.5
BEARING_WEIGHT = 17.0
ECHO_SHARE = 0.3
DOMAIN_WEIGHT = 2.5
ANOTHER_OF_ITS_KIND = 0.5
_EACH_KIND = 12
_MOST_VALUES = 8
_LAST_TURNS = 120
_SITTINGS = 3
_CLOSING_TURNS = 2
_RECENT_TURNS = 6
_MOST_LEFT = 3
_PAUSE = timedelta(hours=6)
_OPEN_FOR_DAYS = 45
_LONGEST_QUOTE = 260
_READ_OF_A_TURN = 8_000
_LEFT_TO_DO = re.compile(
    r"\b(?:still (?:to|needs?|ha(?:s|ve) to|open|missing|fail\w*|pending|broken|outstanding)"
    r"|(?:not|\w+n['’]?t)\b[^.;]{0,60}\byet|not (?:done|started|finished)|yet to|remain(?:s|ing)"
    r"|left to|what['’]?s left|to-?dos?|next (?:steps?|up|time|session|is)|unfinished|half-?way"
    r"|(?:tomorrow|next week|later)\b[^.;]{0,20}\b(?:need|have) to"
    r"|(?:leave|finish|do) [^.;]{1,50} tomorrow"
    r"|blocked|waiting (?:on|for)|pending|outstanding|open (?:items?|work|questions?))\b",
    re.IGNORECASE,
)
_INTENDS = re.compile(
    r"['’]ll\b|\b(?:(?:needs?|ha(?:s|ve)|got|going|wants?|hop\w+|plan\w*|try\w*|aim\w*) to"
    r"|must|will|gonna|gotta|should|goal|due|deadline|remind me|add|working on|next|tomorrow)\b",
    re.IGNORECASE,
)
_LISTED = re.compile(r"[-*•] |\d+[.)] ")


def brief(
    view: View, cues: Cues, quoter: Quoter, moment: datetime, hits: Iterable[int]
) -> list[Entry]:
    """What bears on the query leads, if there is one. `hits` are the claims that it found."""
    keys = {key for each in _WEIGHTS for key in view.newest(f"attribute:{each}", _EACH_KIND)}
    keys.update(hits)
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
        if parts["profile"] + parts["bearing"] / 2 < WORTH_TELLING:
            continue
        kind = stored.claim.attribute, section
        parts["variety"] = -ANOTHER_OF_ITS_KIND * kinds[kind] * (0.3 if cues.topic else 1)
        kinds[kind] += 1
        entries.append(quoter.belief(stored, parts, briefly=section is Section.PROFILE))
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
    weight = sum(
        share * _WEIGHTS.get(name, 0.0 if name == "none" else 3.0) for name, share in shares.items()
    )
    telling = weight * (1 + claim.confidence) / 4 + LASTING_WEIGHT * cues.lasting(view, stored)
    # What the user was asked for, or has since revised, matters to them.
    is_revised = features.answers or struck_words(view, stored.belief_id, moment)
    # Sounding like the request for an overview is no reason to be in one.
    bearing = cues.bearing(view, stored) - ECHO_SHARE * cues.likeness(view, stored)
    parts = {
        "profile": telling + REVISED * bool(is_revised) - 2 * (stored.role != "user"),
        "bearing": BEARING_WEIGHT * bearing * (cues.overview is Overview.SUMMARY),
        "strength": 0.5 * min(len(view.beliefs[stored.belief_id]) - 1, 2),
        "recency": 0.5 / (1 + days / 60),
    }
    section = Section.PROFILE
    is_intended = (claim.modality is Modality.PLANNED and claim.expires_at) or (
        (claim.attribute in _OPEN or claim.modality is Modality.PLANNED)
        and _INTENDS.search(claim.text)
    )
    if stored in always and not cues.topic:
        is_conditional = claim.attribute == "instruction" and standing.condition_of(claim.text)
        section, parts["profile"] = Section.ALWAYS, ALWAYS / 2 if is_conditional else ALWAYS
    elif is_intended or _LEFT_TO_DO.search(claim.text):
        freshness = 1.0 if claim.expires_at else 0.5 ** (days / _OPEN_FOR_DAYS)
        section, parts["profile"] = Section.OPEN, STILL_OPEN * (0.4 + 0.6 * freshness)
        parts["open"] = RESUMING * freshness * (cues.overview is Overview.RESUMPTION)
    if cues.topic:
        fit = sum(
            share * max(features.needs.get(domain, 0.0), sum(shares.get(a, 0.0) for a in kinds))
            for domain, share in cues.domains.items()
            for kinds in [_OF_DOMAIN.get(domain, frozenset())]
        )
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
    """Its opening and closing words, and what the latest talk says is left to do."""
    latest = view.latest(_LAST_TURNS + len(cues.in_conversation))
    talk = [e for e in latest if cues.admits(e) and not (e.faded or is_call_line(e.text))]
    talk = [each for each in talk if each.role != "tool"]
    sittings: list[list[StoredEpisode]] = []
    for turn in reversed(talk):
        same = (s for s in sittings if s[-1].thread == turn.thread and s[-1].at - turn.at <= _PAUSE)
        if sitting := next(same, None):
            sitting.append(turn)
        else:
            sittings.append([turn])
    boost = RESUMING * (
        (cues.overview is Overview.RESUMPTION) - (cues.overview is Overview.SUMMARY)
    )
    for age, turns in enumerate(sittings[:_SITTINGS]):
        for distance, turn in enumerate(turns):
            is_key = turn is turns[-1] or distance < _CLOSING_TURNS
            left, opening = _excerpts(turn)
            scored = [(span, LEFT_TO_DO - 2 * age - distance / 20) for span in left]
            if opening and not age and (is_key or distance < _RECENT_TURNS):
                scored.append((opening, LAST_WORDS - 2 * (not is_key) - min(distance, 4) / 4))
            for span, score in scored:
                claims = quoter.claims_within(turn, span)
                for entry in quoter.passage(turn, span, claims, {"latest": score + boost}):
                    if entry.status in (Status.CURRENT, Status.CONTESTED):
                        entry.section = Section.OPEN if span in left else Section.LAST
                        yield entry


def _excerpts(turn: StoredEpisode) -> tuple[list[Span], Span | None]:
    """The sentences that tell of open work, and the opening ones."""
    text = turn.text[:_READ_OF_A_TURN]
    apart = [*borrowed_spans(text), *output_spans(text)]
    spans = sentences(turn, (0, len(text)))
    spans = [span for span in spans if not any(overlap(span, each) for each in apart)]
    left = []
    for number, (start, end) in enumerate(spans):
        if _LEFT_TO_DO.search(text, start, end) and turn.text[end - 1] != "?":
            # After "Left to do:" comes the list.
            listed = takewhile(lambda s: _LISTED.match(text, s[0]), spans[number + 1 :][:6])
            left.append((lead_in(turn, start), max([end, *(span[1] for span in listed)])))
    spans = [span for span in spans if not left or span[1] <= left[0][0]]
    opening = [span for span in spans if span[1] - spans[0][0] <= _LONGEST_QUOTE] or spans[:1]
    return left[:_MOST_LEFT], (opening[0][0], opening[-1][1]) if opening else None
