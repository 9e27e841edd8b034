"""Splits text into sentences and passages, as spans so that quotes stay verbatim."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from stilltrue._text.words import WITHHELD

Span: TypeAlias = tuple[int, int]

# The embedder reads about 256 tokens well, and a passage has to fit a small budget.
PASSAGE_CHARACTERS = 480

_BOUNDARY = re.compile(
    r"""(?<![.!?…])[.!?…]++["'”’)\]*]*+(?=\s)|[。！？]+|[\n\r\u2028\u2029]"""
    rf"|{re.escape(WITHHELD)}(?=\s)"  # the full stop went with the words
)
_NOT_AN_END = re.compile(
    r"(?:\b(?i:mrs?|ms|dr|prof|st|sr|jr|vs|approx|e\.g|i\.e|a\.m|p\.m|mt|dept|feb|aug|sept?|oct|nov)"
    r"|(?<![\w'’])[A-HJ-Z]|^\s*\d{1,2})\Z"
)
_QUESTION_WORDS = 18
# People leave the question mark off.
_ASKS = re.compile(
    r"\?\W*$|\b(?:(?:did|do|have|are) (?:you|u)|(?:is|are) (?:it|that|we|they) still|who|what|which"
    r"|where|when|how)\b[^.!]*$",
    re.IGNORECASE,
)


def sentence_spans(text: str) -> list[Span]:
    """The sentences, without surrounding space. None is longer than a passage."""
    spans: list[Span] = []
    start = 0
    for boundary in _BOUNDARY.finditer(text):
        before = text[max(start, boundary.start() - 8) : boundary.start()]
        if boundary.group() == "." and _NOT_AN_END.search(before):
            continue
        if (
            boundary.group()[-1] in "\"'”’"
            and text[boundary.end() + 1 : boundary.end() + 2].islower()
        ):
            continue  # the quotation ends, and the sentence goes on
        spans.extend(_bounded(text, start, boundary.end()))
        start = boundary.end()
    spans.extend(_bounded(text, start, len(text)))
    return spans


def passage_spans(text: str) -> tuple[Span, ...]:
    """Joins neighbouring sentences into passages."""
    passages: list[Span] = []
    for start, end in sentence_spans(text):
        if passages and end - passages[-1][0] <= PASSAGE_CHARACTERS:
            passages[-1] = (passages[-1][0], end)
        else:
            passages.append((start, end))
    return tuple(passages)


def overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def trimmed(text: str, start: int, end: int) -> Span:
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return start, start + len(piece.strip())


def _bounded(text: str, start: int, end: int) -> Iterator[Span]:
    start, end = trimmed(text, start, end)
    while end - start > PASSAGE_CHARACTERS:
        limit = start + PASSAGE_CHARACTERS
        middle = start + PASSAGE_CHARACTERS // 2
        cut = text.rfind(", ", middle, limit) + 1 or text.rfind(" ", middle, limit) + 1 or limit
        piece = trimmed(text, start, cut)
        if piece[0] < piece[1]:
            yield piece
        start = cut
    start, end = trimmed(text, start, end)
    if start < end:
        yield start, end


def joined_spans(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def closing_question(text: str) -> str | None:
    """The end of the last sentence, if that asks something."""
    last = "".join(text[start:end] for start, end in sentence_spans(text)[-1:])
    question = " ".join(last.split()[-_QUESTION_WORDS:])
    return question if _ASKS.search(question) else None
