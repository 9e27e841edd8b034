"""What a query says about who, when and what."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from stilltrue._messages import Message
from stilltrue._models.heads import Heads
from stilltrue._models.local import LocalModels
from stilltrue._models.relevance import Relevance
from stilltrue._models.vectors import Vectors
from stilltrue._recall.asking import (
    Overview,
    asks_advice,
    asks_why,
    brings_a_text,
    gathers,
    looks_up,
    may_be_an_order,
    overview_asked,
    stands_alone,
    takes_steps,
    topic_of,
    without_framing,
)
from stilltrue._recall.bounds import Bounds
from stilltrue._recall.render import without_injected_memory
from stilltrue._storage.records import StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.dates import Period
from stilltrue._text.grammar import people, tokenize
from stilltrue._text.lexicon import FILLER
from stilltrue._text.ranges import asked_periods
from stilltrue._text.requests import is_a_request, sets_a_task
from stilltrue._text.words import content_stems, identifiers, words

_MOST_CHARACTERS = 2_000
_SHORT_TOPIC = 4
_SURELY_ASKED = 0.7
_LIKELY_AN_OVERVIEW, _SURELY_AN_OVERVIEW = 0.45, 0.75
_ASSISTANTS_WORDS = re.compile(
    r"\b(?:did|had|have) you (?:\w+ )?(?:say|said|tell|told|give|gave|given|write|wrote|recommend"
    r"|suggest|mention|advise|propose|list|share|provide|explain|send|sent|come up)"
    r"|\byou(?:['’](?:ve|d)| had| have)? (?:said|told|gave|wrote|recommended|suggested|mentioned"
    r"|advised|proposed|listed|shared|provided|explained|sent|came up)"
    r"|\byour (?:\w+ )?(?:recommendation|suggestion|advice|answer|tip)s?\b"
    r"|\bthe assistant\b|\b(?:our|the) (?:previous|earlier|last) (?:chat|conversation|discussion)\b"
    r"|\bwe (?:discussed|talked about)\b.*\b(?:remind|what was|recall)\b",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|me|mine|we|our)\b", re.IGNORECASE)
_LEANS_ON_CONTEXT = re.compile(
    r"\b(?:he|she|it|they|him|her|them|his|its|their|there|that|those|these|one|ones|else)\b"
    r"|^\W*(?:and|what about|how about|also|but)\b",
    re.IGNORECASE,
)
_ABOUT_THE_PAST = re.compile(
    r"\b(?:did|was|were|had|before|previous(?:ly)?|used to|former(?:ly)?|old|earlier|ever|past"
    r"|history|original(?:ly)?|first|prior|changed?|why|when|how long|ago"
    r"|lived|worked|happened|went|timeline|story|so far)\b",
    re.IGNORECASE,
)
_MOST_RECENT = re.compile(
    r"\b(?:last time|latest|most recent(?:ly)?|recently|earlier|just now|the other day)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Cues:
    """`subject` is the query without its speakers' names; `context` resolves a follow-up.

    `topic` is what an `overview` is to be of. `domains` are those that the query touches on, and
    `needs` those in which it asks for something that a taste would bear on.
    """

    query: str
    subject: str
    context: str
    asker: str | None
    speakers: frozenset[str]
    role: str | None
    periods: tuple[Period, ...]
    identifiers: frozenset[str]
    about_the_past: bool
    wants_latest: bool
    asks_why: bool
    takes_steps: bool
    people: frozenset[str]
    in_conversation: frozenset[str]
    overview: Overview | None
    topic: str
    gathers: bool
    looks_up: bool
    is_impersonal: bool
    sets_a_task: bool
    bounds: Bounds
    attributes: Mapping[str, float] = field(default_factory=dict)
    needs: Mapping[str, float] = field(default_factory=dict)
    domains: Mapping[str, float] = field(default_factory=dict)
    between_people: bool = False
    encoding: Vectors | None = None
    sought: Vectors | None = None
    relevance: Relevance | None = None

    @property
    def is_of_another(self) -> bool:
        return bool(self.speakers) and self.asker not in self.speakers

    def admits(self, episode: StoredEpisode) -> bool:
        """The model already has what is in the conversation."""
        is_present = bool(self.in_conversation) and episode.text.strip() in self.in_conversation
        return not is_present and self.bounds.hold(episode)

    def likeness(self, view: View, stored: StoredClaim) -> float:
        return _cosine(view, stored, self.encoding)

    def bearing(self, view: View, stored: StoredClaim) -> float:
        return _cosine(view, stored, self.sought)

    def lasting(self, view: View, stored: StoredClaim) -> float:
        if self.relevance is None or stored.key not in view.encodings:
            return 0.5
        return self.relevance.lasting(view.encodings[stored.key])


def _cosine(view: View, stored: StoredClaim, vector: Vectors | None) -> float:
    if vector is None or stored.key not in view.encodings:
        return 0.0
    return float(view.encodings[stored.key] @ vector)


def read_cues(
    conversation: Sequence[Message],
    heads: Heads,
    *,
    is_conversation: bool,
    names: Iterable[str],
    speaker: str | None,
    now: datetime,
    bounds: Bounds | None = None,
) -> Cues:
    texts = [without_injected_memory(message.text).strip() for message in conversation]
    spoken = [i for i, each in enumerate(conversation) if texts[i] and each.role != "system"]
    asked = [i for i in spoken if conversation[i].role == "user"] or spoken
    last = asked[-1] if asked else -1
    query = _shortened(texts[last]) if asked else ""
    if words(query) and FILLER.issuperset(words(query)) and len(spoken) == 1:
        query = ""  # a greeting would only find other greetings
    speaker = speaker or (conversation[last].name if asked else None)

    subject, speakers = _without_names(without_framing(query), names)
    first_person = bool(_FIRST_PERSON.search(query))
    if speaker and first_person and not speakers:
        speakers = {speaker}
    is_follow_up = _LEANS_ON_CONTEXT.search(query) or not content_stems(query)
    earlier = [texts[i][:300] for i in spoken if i < last][-2:] if is_follow_up else []
    role = "assistant" if _ASSISTANTS_WORDS.search(query) else "user" if first_person else None
    bounds, periods = bounds or Bounds(), asked_periods(query, now)
    overview = None if periods or speakers - {speaker} else overview_asked(query)
    topic = topic_of(query) if overview is Overview.SUMMARY else ""
    is_gathering = gathers(query)
    if len(topic.split()) > _SHORT_TOPIC:  # so narrow a summary is made of what the search finds
        overview, topic, is_gathering = None, "", True
    is_past = bool(_ABOUT_THE_PAST.search(query) or bounds.since or bounds.until)
    return Cues(
        query=query,
        subject=topic or subject,
        context=" ".join(earlier),
        asker=speaker,
        speakers=frozenset(speakers),
        role=role,
        periods=tuple(periods),
        identifiers=frozenset(each for each in identifiers(query) if not each.isalpha()),
        about_the_past=is_past,
        wants_latest=bool(_MOST_RECENT.search(query)),
        asks_why=asks_why(query),
        takes_steps=takes_steps(query),
        people=people(tokenize(subject, heads.common_words)),
        in_conversation=frozenset(texts if is_conversation else ()),
        overview=overview,
        topic=topic,
        gathers=is_gathering,
        looks_up=looks_up(query),
        is_impersonal=not (role or speakers or earlier) and stands_alone(query),
        sets_a_task=(sets_a_task(query) or asks_advice(query) or (not role and is_a_request(query)))
        and not (is_past or overview or speakers or role == "assistant"),
        bounds=bounds,
    )


def with_meaning(cues: Cues, encoding: Vectors, models: LocalModels) -> Cues:
    """Adds which attribute the query asks about, and which standing preferences it implies."""
    reading = models.heads.read(cues.subject, encoding)
    domains = {name: share for name, share in reading.need.above(0.03).items() if name != "none"}
    # What happened, or what is so of someone else, is a matter of record and not of taste.
    is_of_another = cues.is_of_another
    is_request = not (cues.about_the_past or is_of_another) or asks_advice(cues.query)
    topic = topic_of(cues.query)
    is_plain = not (cues.overview or cues.speakers or cues.periods or cues.identifiers)
    is_plain &= not gathers(cues.query)
    is_short = not (brings_a_text(cues.query) or cues.context)
    least = _SURELY_AN_OVERVIEW if cues.looks_up or cues.gathers else _LIKELY_AN_OVERVIEW
    if is_plain and is_short and models.relevance.wants_an_overview(encoding) >= least:
        cues = replace(cues, overview=Overview.SUMMARY, topic=topic, sets_a_task=False)
    # An order may open with any verb.
    is_an_order = reading.modality["asked"] >= _SURELY_ASKED and may_be_an_order(cues.query)
    if is_an_order and not (cues.about_the_past or cues.overview or cues.speakers or cues.role):
        cues = replace(cues, sets_a_task=True)
    return replace(
        cues,
        attributes=reading.attribute.above(0.1),
        needs={name: share for name, share in domains.items() if share >= 0.15 and is_request},
        domains={} if is_of_another else domains,
        encoding=encoding,
        relevance=models.relevance,
        sought=encoding if is_of_another else models.relevance.sought(encoding),
    )


def _shortened(text: str) -> str:
    """A long message states its business at one end or the other."""
    half = _MOST_CHARACTERS // 2
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:half]}\n{text[-half:]}"


def _without_names(query: str, names: Iterable[str]) -> tuple[str, set[str]]:
    """People rarely say their own names, so a name in the query picks the speaker instead."""
    subject, named, folded = query, set(), query.casefold()
    for name in names:
        first = (name.split() or [name])[0]
        if len(first) < 2 or first.casefold() not in folded:
            continue
        spellings = f"{re.escape(name)}|{re.escape(first)}"
        # "Will" and "May" are also words, which shows in their case when the query has any.
        flags = re.IGNORECASE if query.islower() or name.islower() or name.isupper() else 0
        pattern = re.compile(rf"(?<!\w)(?:{spellings})(?:['’]s)?(?!\w) ?", flags)
        if pattern.search(query):
            named.add(name)
            subject = pattern.sub("", subject)
    return (subject if content_stems(subject) else query), named
