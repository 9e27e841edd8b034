"""Finds what a quote leans on and doesn't say: the question that it answers, or whom it means."""

import math
import re
from bisect import bisect_right
from functools import lru_cache
from itertools import takewhile

from stilltrue._storage.records import StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.lexicon import CALENDAR, ONESELF, OPENERS, ROLES, TITLES
from stilltrue._text.sentences import (
    PASSAGE_CHARACTERS,
    Span,
    closing_question,
    overlap,
    sentence_spans,
)
from stilltrue._text.words import STOPWORDS, word_set
from stilltrue.records import Status

_SHORT_ANSWER_WORDS = 6
_TURNS = 4
_OPENING = 80  # characters: a later pronoun mostly has its person in the line
_LONGEST_LEAD = 160
_OPENS_WITH = r"\W*(?:(?:and|but|so|also|well|oh|yes|yeah|no|now|then)\W+)*"
_LEANS_BACK = re.compile(
    rf"{_OPENS_WITH}(?:s?he|his|her|they|their|it|its|(?:that|this|those|these)(?= (?:is|was|are"
    r"|were|one|will|means)\b|['’]s))\b",
    re.IGNORECASE,
)
_OF_ONESELF = re.compile(rf"{_OPENS_WITH}{ONESELF}", re.IGNORECASE)
_PRONOUN = re.compile(r"\b(?:(she|her|shes)|he|his|him|hes)\b", re.IGNORECASE)
_ROLE = "|".join(sorted(ROLES, key=len, reverse=True))
_PERSON = re.compile(
    rf"\b(?i:(?:my|our) (?:\w+ )??(?P<role>{_ROLE})\b(?! (?:{_ROLE})\b))"
    r"(?:,? (?:is |called |named )*(?:Dr\.? |Mrs? )?[A-Z][a-z]+)?"
    r"|(?:(?<=\bwith )|(?<=\bmet )|(?<=\bcalled )|(?<=\bnamed )|(?<=\bhired )|(?<=, ))"
    r"(?P<named>[A-Z][a-z]+(?: [A-Z][a-z]+)?)\b"
    r"|\b(?P<subject>[A-Z][a-z]+(?: [A-Z][a-z]+)?)"
    r"(?= (?:is|was|has|had|said|says|\w{3,}(?:ed|s(?= )))\b)"
)
_NO_NAME = STOPWORDS | OPENERS | CALENDAR | TITLES | word_set("thanks everyone nobody life things")
_WOMEN = word_set("""
    mother grandmother sister girlfriend aunt wife daughter niece granddaughter stepmother
    stepdaughter goddaughter mother-in-law sister-in-law
""")
_MEN = word_set("""
    father grandfather brother husband boyfriend son uncle nephew grandson stepson stepfather godson
    father-in-law brother-in-law
""")


def sentences(episode: StoredEpisode, span: Span) -> list[Span]:
    """Those that the span touches. Only their passages are read, as a message may be huge."""
    first = max(0, bisect_right(episode.passages, (span[0], math.inf)) - 1)
    passages = takewhile(lambda each: each[0] < span[1], episode.passages[first:])
    found = ((at + a, at + b) for at, end in passages for a, b in _split(episode.text[at:end]))
    return [each for each in found if overlap(each, span)]


_split = lru_cache(maxsize=2_048)(sentence_spans)


def lead_in(episode: StoredEpisode, start: int) -> int:
    """Where a quote has to begin, if its first word points back to the sentence before it."""
    text = episode.text
    if start and _LEANS_BACK.match(text, start) and not _PRONOUN.match(text, start):
        for before, _ in sentences(episode, (max(0, start - _LONGEST_LEAD), start))[-1:]:
            return before if start - before <= _LONGEST_LEAD else start
    return start


def question_answered(view: View, episode: StoredEpisode, *, is_answer: bool) -> str | None:
    """It isn't stored with the answer, so that erasing it leaves no copy."""
    most = _SHORT_ANSWER_WORDS * (1 if episode.name or _OF_ONESELF.match(episode.text) else 2)
    is_short = episode.text.count(" ") < most and "?" not in episode.text
    if len(view.voices) < 2 or not (is_answer or is_short):
        return None
    for turn in view.beside(episode, -1, 1):
        if (turn.role, turn.name) != (episode.role, episode.name) and not turn.faded:
            return closing_question(turn.text[-PASSAGE_CHARACTERS:])
    return None


def person_meant(view: View, episode: StoredEpisode, span: Span) -> str | None:
    """As in "she: my aunt Bea", if the nearest words that name anyone name only one."""
    opening = episode.text.rfind(" ", span[0], span[0] + _OPENING)
    pronoun = _PRONOUN.search(
        episode.text, span[0], opening if span[1] - span[0] > _OPENING else span[1]
    )
    if not pronoun or _people(episode.text[span[0] : pronoun.start()], frozenset()):
        return None
    unfit = _MEN if pronoun[1] else _WOMEN
    speakers = {name for _, name in view.voices if name}
    turns = (turn for turn in view.beside(episode, -1, _TURNS) if turn.role == "user")
    for turn in (episode, *turns):
        if turn.faded or any(s.status is Status.RETRACTED for s in view.claims_in(turn.key)):
            return None
        named = _people(
            turn.text[: span[0] if turn is episode else None][-PASSAGE_CHARACTERS:], unfit
        )
        named = [each for each in named if not any(s.startswith(each) for s in speakers)]
        if named:
            whose = f"{turn.name}'s " if turn.name and turn.name != episode.name else None
            meant = re.sub(r"(?i)^(?:my|our) ", whose or "my ", named[0])
            return f"{'she' if pronoun[1] else 'he'}: {meant}" if len(named) == 1 else None
    return None


def turns_noted(view: View, episode: StoredEpisode, note: str) -> list[StoredEpisode]:
    """The earlier turns from which the note may have taken words."""
    return list(view.beside(episode, -1, _TURNS if "he: " in note else int("asked: " in note)))


@lru_cache(maxsize=2_048)
def _people(text: str, unfit: frozenset[str]) -> list[str]:
    found = [
        match[0]
        for match in _PERSON.finditer(text)
        if (
            ROLES[match["role"].casefold()] not in unfit
            if match["role"]
            else match[0].split()[0].casefold() not in _NO_NAME
        )
    ]
    return [a for a in dict.fromkeys(found) if not any(a != b and a in b for b in found)]
