"""Cuts a message into statements: the stretches that can each be true or outdated alone."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from stilltrue._text.output import output_spans
from stilltrue._text.requests import ASKING, opens_a_request
from stilltrue._text.sentences import Span, sentence_spans, trimmed
from stilltrue._text.words import WITHHELD

_LONGEST_JOINED = 200
_FRAGMENT_WORDS = 3
_OWN_VERBS = (
    "have|has|am|live|lives|work|works|drive|drives|own|owns|speak|speaks|take|takes|love|loves"
    "|hate|hates|play|plays|use|uses|study|studies|teach|teaches|prefer|prefers|reports"
)
_LEAD_IN = re.compile(
    r"(?:[\w'’]+,? ){0,4}?(?:speaking|talking) of [^,.!?]{1,70}, "
    r"|[^.!?]{0,60}?reminds me(?: that|,) ",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(
    r"(?:,? (?:and|but|plus)|;) (?=(?:also |now |then )?"
    r"(?:i|we|my|our|(?-i:[A-Z][a-z]+ (?:is|has|\w+s) ))\b)"
    rf"|,? and (?=(?:{_OWN_VERBS}) )"
    r"|, (?=(?:i|we)(?: (?:have|live|work|drive|own|speak|take)|['’]?m| am) |my \w+ is )",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    r"(?:[,;:]| [-–—])(?: (?:so|and|but))? (?=(?:what|how|where|which|who|why|any|got any"
    r"|(?:can|could|would|do|should|is|are|will) (?:you|i|we|there|it|that))\b[^.!]*\?)",
    re.IGNORECASE,
)
# With no mark before it, only a question's own word order shows where it begins.
_RUN_ON_REQUEST = re.compile(
    r"(?: (?:so|and|but))? (?=(?:(?:what|how|where|which|why|when) "
    r"(?:(?:do|should|can) (?:i|we|you)|about)"
    r"|(?<!what )(?<!how )(?<!to )(?:can|could|would|do) you|any (?:tips|ideas|advice))"
    r"\b[^.!]*\?)",
    re.IGNORECASE,
)
# "…, best settings for a dim hall?" A tag such as ", right?" puts the whole in question.
_CLIPPED_REQUEST = re.compile(
    r", (?!(?:right|yes|yeah|no|correct|ok|okay|remember|eh|innit|or|\w+n['’]?t)\b)(?=[^,]+\?$)",
    re.IGNORECASE,
)
_REQUESTS = (_REQUEST, _RUN_ON_REQUEST, _CLIPPED_REQUEST)
_UNMARKED_REQUEST = re.compile(rf"[,;:](?: (?:so|and|but))? (?={ASKING})", re.IGNORECASE)
# What a request goes on to tell: "…, btw I'm colour-blind".
_ASIDE = re.compile(
    r"(?:(?:[,;]| [-–—])(?: (?:and|but|also|as|oh and))?|,? (?:btw|by the way|fyi|since|because|cos"
    r"|coz|cause|bc|seeing as),?) (?=(?:i|im|ive|we|my \w+ (?:is|are|has|have))\b)",
    re.IGNORECASE,
)
# These colour everything after them in the sentence.
_FRAMES = re.compile(
    r"\b(?:if|unless|suppose|supposing|imagine|pretend|wish|maybe|perhaps|when|used to|say|says"
    r"|said|story|translate|thought|think|wonder|whether|between|both|sorry|typo|correction)\b"
    r"|[\"“(]",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(
    r"\b(?:it|them|him|his|her|their|that one|there|one|instead|any ?more|again|now)\b",
    re.IGNORECASE,
)
_HALF_A_SUBJECT = re.compile(r"(?:^|[,:] )(?:my|our) \w+(?: (?-i:[A-Z])\w+)?$", re.IGNORECASE)
_CONTINUES = re.compile(
    r"(?:it['’]?s (?:now|called|on|at|in|(?-i:[A-Z\d]))|it is now|(?:she|he|they)\b|now |not any)",
    re.IGNORECASE,
)
_STATES = re.compile(r"\b(?:i|we|my|our|im|is|are|has)\b|(?-i:^[A-Z]\w+ \w+s )", re.IGNORECASE)
_DROPS_THE_SUBJECT = re.compile(
    r"\W*(?:been|just|got|finally|recently|currently|\w{3,}(?:ed|ing))(?: \S+){3}", re.IGNORECASE
)
_OPENS_A_QUESTION = re.compile(
    r"\W*(?:what|how|where|which|who|why|can|could|would|do|does|did|should|is|are)\b",
    re.IGNORECASE,
)


def statement_spans(text: str, passages: Sequence[Span]) -> list[Span]:
    """The spans cover every word, and none crosses from one passage into the next.

    A program's output states nothing line by line, so it is cut only where its passages end.
    """
    statements: list[Span] = []
    output = output_spans(text)
    for first, last in passages:
        position = bisect_left(output, first + 1, key=lambda span: span[1])
        while position < len(output) and output[position][0] < last:
            start, end = max(first, output[position][0]), min(last, output[position][1])
            statements += [*_spoken(text, first, start), trimmed(text, start, end)]
            first, position = end, position + 1
        statements += _spoken(text, first, last)
    return statements


def _spoken(text: str, first: int, last: int) -> Iterator[Span]:
    sentences = [(first + a, first + b) for a, b in sentence_spans(text[first:last])]
    for start, end in _joined(text, sentences):
        yield from _clauses(text, start, end)


def _joined(text: str, sentences: list[Span]) -> list[Span]:
    """Joins "Big news!" to what follows, and "It's Robert now." to what precedes."""
    joined: list[Span] = []
    for start, end in sentences:
        if joined and end - joined[-1][0] <= _LONGEST_JOINED:
            before, sentence = text[joined[-1][0] : joined[-1][1]], text[start:end]
            is_fragment = before.count(" ") < _FRAGMENT_WORDS and not _STATES.search(before)
            apart = "?" in (before[-1], sentence[-1]) or "\n" in text[joined[-1][1] : start]
            apart |= sentence[-1] not in ".!" and opens_a_request(sentence)
            if (
                not (apart or before.endswith(WITHHELD))
                and not _LEAD_IN.match(sentence)
                and (is_fragment or _CONTINUES.match(sentence))
            ):
                joined[-1] = (joined[-1][0], end)
                continue
        joined.append((start, end))
    return joined


def _clauses(text: str, start: int, end: int) -> Iterator[Span]:
    if lead_in := _LEAD_IN.match(text, start, end):
        yield trimmed(text, start, lead_in.end())
        start = trimmed(text, lead_in.end(), end)[0]
    if text[end - 1] == "?":
        request = next(filter(None, (each.search(text, start, end) for each in _REQUESTS)), None)
        if not request or not _stands_alone(text[start : request.start()]):
            yield start, end
            return
        yield from _clauses(text, start, request.start())
        yield request.end(), end
        return
    aside = _ASIDE.search(text, start, end) if opens_a_request(text[start:end]) else None
    if aside and not _FRAMES.search(text, start, aside.start()):
        yield trimmed(text, start, aside.start())
        start = aside.end()
    request = None if text[end - 1] in ".!" else _UNMARKED_REQUEST.search(text, start, end)
    if request and _stands_alone(text[start : request.start()]):
        yield from _facts(text, start, request.start())
        yield request.end(), end
    else:
        yield from _facts(text, start, end)


def _facts(text: str, start: int, end: int) -> Iterator[Span]:
    marks = list(_CLAUSE_BREAK.finditer(text, start, end))
    for mark, next_mark in zip_longest(marks, marks[1:]):
        left = text[start : mark.start()]
        right = text[mark.end() : next_mark.start() if next_mark else end]
        if (
            _stands_alone(left)
            and not _REFERS_BACK.search(right)
            and not _HALF_A_SUBJECT.search(left)
        ):
            yield start, mark.start()
            start = mark.end()
    yield start, end


def _stands_alone(clause: str) -> bool:
    return (
        " " in clause
        and bool(_STATES.search(clause) or _DROPS_THE_SUBJECT.match(clause))
        and not _FRAMES.search(clause)
        and not _OPENS_A_QUESTION.match(clause)
    )
