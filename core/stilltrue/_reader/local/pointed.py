"""Which of a claim's words the pointer means, and whether anything true would go with them."""

import re
from typing import NamedTuple

from stilltrue._models.pointer import Pointing
from stilltrue._reader.local.passages import Passage
from stilltrue._storage.records import FullClaim
from stilltrue._text.lexicon import EMPTY, PREPOSITIONS
from stilltrue._text.quoting import locate
from stilltrue._text.sentences import Span
from stilltrue._text.words import content_stems, stem, word_set

_POINTED_FROM = 0.5  # of the surest word's odds
_ANOTHER_PART_FROM = 0.85
_CLEAR_FROM = 0.6
_ONE_FACT_STEMS = 2
_WORD = re.compile(r"(?:[^\s,;:()—]|(?<=\d)[,:](?=\d))*[^\s,;:()—.!?]")
_PART_ENDS = re.compile(r"[,;:.!?]\s|[()—]|\s(?:and|but|plus|or|as well as|[&+–-])\s", re.I)
_ADDS = re.compile(r"\b(?:with|who|which)\b", re.IGNORECASE)
_DANGLING = PREPOSITIONS | word_set("a an the my our i")
_EMPTY_STEMS = frozenset(map(stem, EMPTY))


class Pointed(NamedTuple):
    """`share` is 1 if the surest word of the passage is the claim's. No `words` means all of it.

    Unless it `is_clear`, the pointer is unsure which words it means.
    """

    share: float = 1.0
    words: tuple[str, ...] = ()
    is_clear: bool = True


def pointed_in(claim: FullClaim, passage: Passage, pointing: Pointing, later: str) -> Pointed:
    text, shift = claim.text, passage.shift - claim.start
    odds = {i + shift: share for start, end, share in pointing.tokens for i in range(start, end)}
    surest = max(odds.values(), default=1.0)
    shares = {
        word.span(): max(odds.get(i, 0.0) for i in range(*word.span())) / surest
        for word in _WORD.finditer(text)
    }
    share = max(shares.values(), default=0.0)
    edges = [0, *(edge for mark in _PART_ENDS.finditer(text) for edge in mark.span()), len(text)]
    parts = list(zip(edges[::2], edges[1::2], strict=True))
    found = (_run_in(part, text, shares, share) for part in parts)
    runs = [run for run in found if run and locate(text[run[0] : run[1]], text)]
    # Of several members of a list, those that the later message names are the ones that it means.
    named = [run for run in runs if topic(text[run[0] : run[1]]) & topic(later)]
    runs = named or runs
    if not runs:
        return Pointed(share, is_clear=False)
    is_clear = surest * share >= _CLEAR_FROM and (len(runs) == 1 or bool(named))
    untouched = [text[a:b] for a, b in parts if not any(a <= run[0] < b for run in runs)]
    edges = [0, *(edge for run in runs for edge in run), len(text)]
    rest = " ".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
    # Words that only framed the old value go with it.
    says_more = (
        any(map(topic, untouched))
        or bool(_ADDS.search(rest) and topic(rest) - topic(later))
        or len(topic(rest) - topic(later)) > _ONE_FACT_STEMS
    )
    return Pointed(share, tuple(text[a:b] for a, b in runs if says_more), is_clear)


def _run_in(part: Span, text: str, shares: dict[Span, float], best: float) -> Span | None:
    """From the first pointed word to the last, within one clause or member of a list."""
    own = {span: share for span, share in shares.items() if part[0] <= span[0] < part[1]}
    if max(own.values(), default=0.0) < max(_POINTED_FROM, _ANOTHER_PART_FROM * best):
        return None
    pointed = [span for span, share in own.items() if share >= _POINTED_FROM]
    while len(pointed) > 1 and text[slice(*pointed[-1])].casefold() in _DANGLING:
        pointed.pop()
    return pointed[0][0], pointed[-1][1]


def topic(text: str) -> frozenset[str]:
    return content_stems(text) - _EMPTY_STEMS
