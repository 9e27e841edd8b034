"""Which of a claim's words the pointer means, and whether anything true would go with them."""

import re
from typing import NamedTuple

from stilltrue._models.pointer import Pointing
from stilltrue._reader.local.passages import Passage
from stilltrue._storage.records import FullClaim
from stilltrue._text.lexicon import EMPTY
from stilltrue._text.words import content_stems, stem

_POINTED_FROM = 0.5  # of the surest word's odds
_WORD = re.compile(r"[^\s,;:()]*[^\s,;:().!?]")
_EMPTY_STEMS = frozenset(map(stem, EMPTY))
_JOINS = re.compile(r"[,;:&+(]|\.\s|\b(?:and|but|plus|or|with|who|which|as well as)\b", re.I)
_ONE_FACT_STEMS = 2


class Pointed(NamedTuple):
    """`share` is 1 if the surest word of the passage is the claim's. No `words` means all."""

    share: float
    words: tuple[str, ...]


def pointed_in(claim: FullClaim, passage: Passage, pointing: Pointing, later: str) -> Pointed:
    shift = passage.shift - claim.start
    odds: dict[int, float] = {}
    for start, end, share in pointing.tokens:
        odds |= dict.fromkeys(range(start + shift, end + shift), share)
    surest = max(odds.values(), default=1.0)
    shares = [
        (word.span(), max(odds.get(i, 0.0) for i in range(*word.span())) / surest)
        for word in _WORD.finditer(claim.text)
    ]
    runs: list[tuple[int, int]] = []
    for (start, end), share in shares:
        if share >= _POINTED_FROM:
            is_near = runs and not _topic(claim.text[runs[-1][1] : start])
            runs.append((runs.pop()[0] if is_near else start, end))
    share = max((share for _, share in shares), default=0.0)
    if not runs:
        return Pointed(share, ())
    edges = [0, *(edge for run in runs for edge in run), len(claim.text)]
    rest = [claim.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    words = tuple(claim.text[start:end] for start, end in runs)
    return Pointed(share, words if _says_more(rest, later) else ())


def _says_more(rest: list[str], later: str) -> bool:
    """Whether the words that are left hold a fact of their own, or just framed the old value."""
    if any(_topic(piece) and _JOINS.search(piece) for piece in rest):
        return True
    return len(_topic(" ".join(rest)) - _topic(later)) > _ONE_FACT_STEMS


def _topic(text: str) -> frozenset[str]:
    return content_stems(text) - _EMPTY_STEMS
