"""Reads a message of a few words by the turn before it: "Lisbon", "nope", "no wait, tuesday"."""

import re
from dataclasses import dataclass, replace

from stilltrue._models.embedder import EmbeddingCache
from stilltrue._models.heads import Heads
from stilltrue._models.vectors import Vectors, as_stored
from stilltrue._reader.description import claim_of
from stilltrue._reader.local.passages import has_a_value, question_for
from stilltrue._storage.records import FullClaim, StoredEpisode
from stilltrue._text.grammar import About, parse
from stilltrue._text.lexicon import TITLES
from stilltrue._text.sentences import trimmed
from stilltrue._text.words import word_set, words

_REPLY_WORDS = 8
_A_FACT_FROM = 0.7
_CORRECTS = re.compile(
    r"\W*(?:(?:no|oh|hang on|hold on),? wait|wait,? no|oops|scratch that|make that|correction"
    r"|(?:sorry|no|actually),|i meant?)\b|\*\w[^*]*$|[^*]*\w\*$",
    re.IGNORECASE,
)
# About what to do now, and not about the one who is asked.
_OFFERS = re.compile(
    r"\b(?:would|should|shall|want|like (?:me|to)|help|need|anything else|can i|could i|ready|today"
    r"|sound|think|mean)\b",
    re.IGNORECASE,
)
_CHECKS = re.compile(
    r"\bstill\b|^(?:is|are|was|does|do|should|shall|can|will|for|at|to|with|in)\b", re.IGNORECASE
)
_AGREES = re.compile(
    r"\W*(?:y(?:es+|ea+h?|ep|up)|sure|ok\w*|correct|right|exactly|please|it is|same|still)\b", re.I
)
_DENIES = re.compile(r"\b(?:no+|nope|nah|not|never)\b", re.IGNORECASE)
_FIGURE = re.compile(r"\d(?:[\d.,:]*\d)?(?:k\b)?")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]{2,}")
_LONGEST_CHECK = 160
_TURNED = {"you": "I", "your": "my", "yours": "mine", "you're": "I'm", "you've": "I've"}
_ASKING_WORDS = word_set("who what what's which where when how do does did and so")


@dataclass(frozen=True, slots=True)
class Reply:
    """`encoding` is of its meaning in that place. Unless it `tells` a fact, it may only end one.

    `turns_down` has the figures or names that it was asked to confirm, and did not.
    """

    claim: FullClaim
    encoding: Vectors
    tells: bool
    corrects: bool
    turns_down: frozenset[str] = frozenset()


def short_reply(
    episode: StoredEpisode,
    before: list[StoredEpisode],
    claims: list[FullClaim],
    encoder: EmbeddingCache,
    heads: Heads,
) -> Reply | None:
    """It takes the place of the message's `claims`."""
    start, end = trimmed(episode.text, 0, len(episode.text))
    text = episode.text[start:end]
    if not (before and episode.role == "user" and words(text)) or re.search(r"[?\[\n]", text):
        return None
    asked = question_for(episode, before) if before[0].role != "tool" else None
    is_of_oneself = any(each.features.about == About.SPEAKER for each in claims[1:])
    refused = _turned_down(asked.question, before[0].text, text) if asked else frozenset()
    if is_of_oneself or (not refused and (len(text.split()) > _REPLY_WORDS or len(claims) > 1)):
        return None
    corrects = bool(_CORRECTS.match(text))
    is_offered = bool(asked and _OFFERS.search(asked.question))
    asked = None if is_offered and not refused else asked
    parsed = parse(text, heads.common_words)
    if not (corrects or refused) and (not asked or (claims and parsed.about is About.SPEAKER)):
        return None
    meaning = f"{asked.about} {_as_told(asked.question)} {text}".strip() if asked else text
    if refused:
        meaning = f"{_as_told(before[0].text[-_LONGEST_CHECK:])} {text}"
    [encoding] = encoder.embed([meaning])
    reading = heads.read(meaning, encoding)
    is_a_fact = 1 - reading.attribute["none"] >= _A_FACT_FROM
    tells = bool(asked) and has_a_value(text) and is_a_fact and not is_offered
    if claims and not (tells or refused):
        return Reply(claims[0], as_stored(encoding), True, corrects)
    claim = claim_of(episode, (start, end), reading, parsed, None, False)
    claim = replace(
        claim,
        # A mistaken instruction would go into every context.
        attribute="detail" if claim.attribute == "instruction" else claim.attribute,
        confidence=max(claim.confidence, 0.7),
        features=replace(claim.features, answers=bool(asked)),
    )
    return Reply(claim, as_stored(encoding), tells or bool(claims), corrects, refused)


def values_in(text: str) -> frozenset[str]:
    """Its figures, each in one spelling, and its words, any of which may be a name."""
    return _figures(text) | frozenset(words(text))


def _figures(text: str) -> frozenset[str]:
    return frozenset(each.replace(",", "").replace("k", "000") for each in _FIGURE.findall(text))


def _turned_down(question: str, turn: str, answer: str) -> frozenset[str]:
    """As "8 hours" turns down the 20 of "Is that still 20 minutes?"."""
    if not _CHECKS.search(question) or _AGREES.match(answer):
        return frozenset()
    figures = _figures(question) or _figures(turn[-_LONGEST_CHECK:])
    if figures and _figures(answer):
        return figures if figures.isdisjoint(_figures(answer)) else frozenset()
    names = frozenset(map(str.casefold, _NAME.findall(question))) - TITLES
    is_refused = _DENIES.search(answer) or _NAME.search(answer)
    return names if is_refused and names.isdisjoint(words(answer)) else frozenset()


def _as_told(question: str) -> str:
    """Turns "Where do you live?" into "I live", which is enough for the heads."""
    said = question.replace("’", "'").rstrip("?").split()
    return " ".join(
        _TURNED.get(word.casefold(), word) for word in said if word.casefold() not in _ASKING_WORDS
    )
