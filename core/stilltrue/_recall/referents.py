"""Finds what a quote leans on and doesn't say: the question that it answers, or whom it means."""

import re
from functools import lru_cache

from stilltrue._storage.records import StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.lexicon import CALENDAR, OPENERS, ROLES, TITLES
from stilltrue._text.sentences import Span, closing_question, sentence_spans
from stilltrue._text.words import STOPWORDS, word_set
from stilltrue.records import Status

_SHORT_ANSWER_WORDS = 6
_TURNS = 4
_LONGEST_LEAD = 160
_OPENS_WITH = r"\W*(?:(?:and|but|so|also|well|oh|yes|yeah|no|now|then)\W+)*"
_LEANS_BACK = re.compile(
    rf"{_OPENS_WITH}(?:s?he|his|her|they|their|it|its|(?:that|this|those|these)(?= (?:is|was|are"
    r"|were|one|will|means)\b|['’]s))\b",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"\b(?:(she|her|shes)|he|his|him|hes)\b", re.IGNORECASE)
_PERSON = re.compile(
    rf"\b(?i:(?:my|our) (?:\w+ )??(?P<role>{'|'.join(sorted(ROLES, key=len, reverse=True))})\b)"
    r"(?:,? (?:is |called |named )*(?:Dr\.? |Mrs? )?[A-Z][a-z]+)?"
    r"|(?:(?<=\bwith )|(?<=\bmet )|(?<=\bcalled )|(?<=\bnamed )|(?<=\bhired )|(?<=, ))"
    r"(?P<named>[A-Z][a-z]+(?: [A-Z][a-z]+)?)\b"
    r"|\b(?P<subject>[A-Z][a-z]+(?: [A-Z][a-z]+)?)"
    r"(?= (?:is|was|has|had|said|says|\w{3,}(?:ed|s))\b)"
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


@lru_cache(maxsize=2_048)
def sentences(text: str) -> tuple[Span, ...]:
    return tuple(sentence_spans(text))


def lead_in(text: str, start: int) -> int:
    """Where a quote has to begin, if its first word points back to the sentence before it."""
    if start and _LEANS_BACK.match(text, start):
        before = [span for span in sentences(text) if span[1] <= start][-1:]
        if before and start - before[0][0] <= _LONGEST_LEAD and not _PRONOUN.match(text, start):
            return before[0][0]
    return start


def question_answered(view: View, episode: StoredEpisode, *, is_answer: bool) -> str | None:
    """It isn't stored with the answer, so that erasing it leaves no copy."""
    if not is_answer and (episode.text.count(" ") >= _SHORT_ANSWER_WORDS or "?" in episode.text):
        return None
    for turn in view.beside(episode, -1, 1):
        if (turn.role, turn.name) != (episode.role, episode.name) and not turn.faded:
            return closing_question(turn.text)
    return None


def person_meant(view: View, episode: StoredEpisode, span: Span) -> str | None:
    """As in "she: my aunt Bea", if the nearest words that name anyone name only one."""
    pronoun = _PRONOUN.search(episode.text, *span)
    if not pronoun or _people(episode.text[span[0] : pronoun.start()], frozenset()):
        return None
    unfit = _MEN if pronoun[1] else _WOMEN
    speakers = {name for _, name in view.voices if name}
    turns = (turn for turn in view.beside(episode, -1, _TURNS) if turn.role == "user")
    for turn in (episode, *turns):
        if turn.faded or any(s.status is Status.RETRACTED for s in view.claims_in(turn.key)):
            return None
        named = _people(turn.text[: span[0]] if turn is episode else turn.text[-600:], unfit)
        named = [each for each in named if not any(s.startswith(each) for s in speakers)]
        if named:
            whose = f"{turn.name}'s " if turn.name and turn.name != episode.name else None
            meant = re.sub(r"(?i)^(?:my|our) ", whose or "my ", named[0])
            return f"{'she' if pronoun[1] else 'he'}: {meant}" if len(named) == 1 else None
    return None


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
