"""Finds the time limit that a statement sets itself, and the words that the limit governs."""

import re
from datetime import datetime, timedelta

from stilltrue._text.dates import find_periods
from stilltrue._text.lexicon import CALENDAR
from stilltrue._text.sentences import Span, trimmed
from stilltrue._text.words import content_stems, words

_UNTIL = re.compile(r"\b(?:until|till?) (?:the )?(?:end of (?:the )?)?", re.IGNORECASE)
_FOR_NOW = re.compile(
    r"\b(?:for (?:this|the rest of the) (?P<unit>week|month)"
    r"|this (?P<only>week|month) only"
    r"|for (?P<ahead>the next |another )?(?P<count>(?:(?!this )\w+ ){0,3}?(?:day|week|month)s?))\b",
    re.IGNORECASE,
)
# Where someone is this week, or what they are busy with. What they begin this week goes on.
_MEANWHILE = re.compile(
    r"(?:\b(?:am|is|are|im)|['’](?:m|re|s)) (?:on|off|in|at|away|out|home|busy|free|ill|sick"
    r"|cover(?:ing)?|staying|visiting|travell?ing|working (?:from|remotely|late|nights))\b"
    r"(?:(?!\b(?:and|but|new|first|of|as|since|start\w*)\b)[^,;.]){0,40}? "
    r"(?P<limit>this (?:weekend|week|month))\b",
    re.IGNORECASE,
)
# Without one of these, "for three weeks" may as well look back.
_ORDERS = re.compile(
    r"\b(?:can['’]?t|cannot|must|mustn['’]?t|not allowed|forbidden|ha(?:ve|s) to|needs? to)\b", re.I
)
# "I didn't know until June" is over already, and "from Monday until Friday" comes round again.
_NO_LIMIT = re.compile(
    r"\b(?:was|were|did|had)(?:n['’]?t)?\b|\b(?:i|we) (?!need)\w+ed\b"
    r"|\b(?:never|every|each|from|usually|always)\b",
    re.IGNORECASE,
)
_FURTHER_OFF = re.compile(r"\b(?:years?|after|following|next(?! week| month))\b", re.IGNORECASE)
_CLAUSE_BREAK = re.compile(r"[,;.] (?!so\b)| (?:and|but) ", re.IGNORECASE)


def time_limit(text: str, at: datetime) -> tuple[datetime, Span] | None:
    """When it ends, and where that is said: "until Friday", "for the next two weeks"."""
    if (until := _UNTIL.search(text)) and not _NO_LIMIT.search(text, 0, until.start()):
        is_range = CALENDAR.intersection(words(text[: until.start()])[-1:])
        if is_range or _FURTHER_OFF.search(text, until.end()):
            return None
        # A bare weekday or month reads as a date only after such a word.
        for opening in ("", "by ", "in "):
            for period in find_periods(opening + text[until.end() :], at, future=True):
                if period.span[0] == 0 and period.start > at:
                    return period.end, (until.start(), until.end() + period.span[1] - len(opening))
    if (limit := _FOR_NOW.search(text)) and not _NO_LIMIT.search(text, 0, limit.start()):
        if limit["count"] and not (limit["ahead"] or _ORDERS.search(text, 0, limit.start())):
            return None
        count = limit["count"] and re.sub(r"^(?=few|couple|day|week|month)", "a ", limit["count"])
        said = f"in {count}" if count else f"this {limit['unit'] or limit['only']}"
        if periods := find_periods(said, at, future=True):
            return max(periods[0].end, at + timedelta(days=1)), limit.span()
    if (state := _MEANWHILE.search(text)) and not _NO_LIMIT.search(text, 0, state.end()):
        for period in find_periods(state["limit"], at, future=True):
            return max(period.end, at + timedelta(days=1)), state.span("limit")
    return None


def governed(text: str, limit: Span) -> Span | None:
    """The clause with the limit, or None if it governs the whole statement."""
    marks = list(_CLAUSE_BREAK.finditer(text))
    start = max((mark.end() for mark in marks if mark.end() <= limit[0]), default=0)
    end = min((mark.start() for mark in marks if mark.start() >= limit[1]), default=len(text))
    says_more = content_stems(f"{text[start : limit[0]]} {text[limit[1] : end]}")
    leaves_some = content_stems(f"{text[:start]} {text[end:]}")
    return trimmed(text, start, end) if says_more and leaves_some else None
