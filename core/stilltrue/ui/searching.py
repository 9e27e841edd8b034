"""What a person means by the words that they search for, and where those stand in a text."""

import re
import unicodedata
from itertools import pairwise
from typing import NamedTuple

from stilltrue._text.words import UNSPACED

_ACCENTS = dict.fromkeys(range(0x300, 0x370))
_UNTYPED = dict.fromkeys(map(ord, "'’‘ʼ`\u00ad\u200b"))
_PLAIN = str.maketrans("øłđı“”‐‑–—\n", 'oldi""---- ') | {ord("æ"): "ae", ord("œ"): "oe"}
_FOLDED = {**_ACCENTS, **_UNTYPED, **_PLAIN}
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_TERM = re.compile(r'"([^"]+)"|(\S+)')
_AROUND = '.,;:!?"()'
_LEAD_IN = 80
_FIRST_UNSPACED = "\u0e00"  # Thai. Where the scripts from here on begin a word can't be told.


class Term(NamedTuple):
    """Looking for `text` is quick, and `pattern` then tells whether it begins a word."""

    text: str
    pattern: re.Pattern[str]


class Piece(NamedTuple):
    text: str
    matches: bool
    is_struck: bool


def folded(text: str) -> str:
    """Without case, accents, apostrophes or the comma of 1,200."""
    plain = text.lower() if text.isascii() else unicodedata.normalize("NFKD", text).casefold()
    return _THOUSANDS.sub("", plain).translate(_FOLDED)


def terms(search: str) -> list[Term]:
    """Each word or "quoted phrase", the longest first. A number must stand whole."""
    typed = {phrase or word for phrase, word in _TERM.findall(folded(search))}
    found = []
    for text in sorted({each.strip(_AROUND) or each for each in typed}, key=len, reverse=True):
        before = after = ""
        if text[0].isdigit():
            before = r"(?<!\d)(?<!\d\.)"
        elif text[0].isalpha() and text < _FIRST_UNSPACED:
            before = rf"(?<![^\W\d_](?<!{UNSPACED}))"
        if text[-1].isdigit():
            after = r"(?!\.?\d)"
        found.append(Term(text, re.compile(before + re.escape(text) + after)))
    return found


def excerpt(
    text: str, search: str = "", length: int = 320, *, strikes: bool = False
) -> list[Piece]:
    """The text around its first match. With `strikes`, it is a belief's and `~~` marks them."""
    parts = text.split("~~") if strikes else [text]
    text, struck = "".join(parts), []
    for place, part in enumerate(parts):
        struck += [bool(place % 2)] * len(part)
    spans = _matches(text, search)
    start = max(0, spans[0][0] - _LEAD_IN) if spans and spans[0][1] >= length else 0
    end = len(text) if len(text) - start <= length else start + length - 1
    cuts = {start, end, *(edge for span in spans for edge in span if start < edge < end)}
    cuts |= {place for place in range(start + 1, end) if struck[place] != struck[place - 1]}
    pieces = [
        Piece(text[a:b], any(first <= a < last for first, last in spans), struck[a])
        for a, b in pairwise(sorted(cuts))
    ]
    more = [Piece("…", matches=False, is_struck=False)]
    return more * (start > 0) + pieces + more * (end < len(text))


def _matches(text: str, search: str) -> list[tuple[int, int]]:
    if not (wanted := terms(search)):
        return []
    commas = {match.start() for match in _THOUSANDS.finditer(text)}
    letters = ["" if place in commas else folded(each) for place, each in enumerate(text)]
    places = [place for place, each in enumerate(letters) for _ in each]
    plain = "".join(letters)
    found = (match for term in wanted for match in term.pattern.finditer(plain))
    return sorted((places[match.start()], places[match.end() - 1] + 1) for match in found)
