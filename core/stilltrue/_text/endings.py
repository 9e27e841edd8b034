"""Finds what a statement puts an end to by name, as in "I'm no longer into opera"."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from stilltrue._text.grammar import terms, tokenize

_HEDGES = r"(?:(?:really|actually|just|quite|totally|absolutely|so|that|very|as|much|be|think I) )*"
_FEELINGS = (
    r"(?:(?:not )?(?:lik|lov|enjoy|ador|prefer|hat|dislik)(?:e|ed|ing)?|(?:not )?care (?:for|about)"
    r"|stand|into|all about|keen on"
    r"|drawn to|interested in|obsessed with|an? (?:\w+ )?fan of|fond of)"
)
_PHRASE = (
    r"(?P<phrase>(?:(?!\b(?:but|because|though|as|for|so|any ?more|and (?:now|i|have))\b)"
    r"(?:[^,;!?.—]|\.(?=\S)|(?<=\b[A-Z])\.)){2,90})"
)
_OF_A_TASTE = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\bused to {_HEDGES}{_FEELINGS} {_PHRASE}(?=.*\b(?:but|now|lately|any ?more|though)\b)",
        rf"\bno longer {_HEDGES}{_FEELINGS} {_PHRASE}",
        rf"(?:\bnot|n['’]t) {_HEDGES}{_FEELINGS} {_PHRASE}(?=[^.]*\b(?:any ?more|these days)\b)",
        rf"\b(?:gone off|went off|(?:grown|got|gotten) (?:tired|sick) of|lost (?:my )?interest in"
        rf"|changed my mind (?:about|on)|fallen out of love with) {_PHRASE}",
        rf"\b(?:now|lately|these days)\b[^.]{{0,60}}\b(?:instead of|rather than) {_PHRASE}",
    )
]
_OF_AN_ENTRY = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(?:remove|delete|drop|scratch|strike|take out|no longer \w+(?: to \w+)?)\b"
        r"[^'\"“‘]{0,25}"
        r"(?<!\w)['\"“‘](?P<phrase>.{2,300}?)['\"”’](?!\w)",
        r"\b(?:remove|delete|scratch|strike|cross|take) (?P<phrase>[^,;.'\"]{2,90}?) (?:from|off) "
        r"(?:my|the|our) (?:[\w-]+ ){0,2}(?:list|agenda|calendar|notes|plan|favou?rites)",
    )
]
_MAY_END = re.compile(
    r"used to|longer|more|these days|off|tired|sick|interest|mind|love with|remove|delete|drop"
    r"|scratch|strike|take|cross|instead|rather"
)
_DENIED = re.compile(
    r"\b(?:don['’]?t|do not|never|if|whether|maybe|might|perhaps)(?: \w+)? $", re.IGNORECASE
)
_FEELING = re.compile(rf"\b(?:{_FEELINGS}|favou?rite|likes|loves|find|found)\b", re.IGNORECASE)
_DISLIKE = re.compile(r"\b(?:hat\w+|dislik\w+|to (?:\w+ )?not|mind)\b", re.IGNORECASE)
_NAMED_ENOUGH = 0.6


@dataclass(frozen=True, slots=True)
class Ending:
    """The `terms` of what is ended, whether that is a `taste`, and if it was `liked`."""

    terms: tuple[str, ...]
    taste: bool
    liked: bool


def endings_in(text: str) -> list[Ending]:
    found: list[Ending] = []
    if not _MAY_END.search(text.casefold()):
        return found
    for patterns, is_taste in ((_OF_A_TASTE, True), (_OF_AN_ENTRY, False)):
        for match in (match for pattern in patterns for match in pattern.finditer(text)):
            tokens = tokenize(match["phrase"], ())
            # In "the idea of going to Peru", the name is what counts.
            names = [token for token in tokens if is_taste and token.text[0].isupper()]
            stems = sorted(terms(names) or terms(tokens))
            if stems and not _DENIED.search(text[: match.start()]):
                was_liked = not _DISLIKE.search(text, match.start(), match.start("phrase"))
                found.append(Ending(tuple(stems), is_taste, was_liked))
    return found


def is_ended_by(
    text: str, stems: Collection[str], ending: Ending, rarity: Mapping[str, float]
) -> bool:
    """Whether an earlier text, with these stems, holds what the ending names."""
    weights = {term: rarity.get(term, 1.0) ** 2 for term in ending.terms}
    named = sum(weight for term, weight in weights.items() if term in stems)
    return named >= _NAMED_ENOUGH * sum(weights.values()) and (
        not ending.taste or bool(_FEELING.search(text))
    )
