"""Finds the time limit that a statement sets itself, and the words that the limit governs."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from dateutil.relativedelta import relativedelta

from stilltrue._text.dates import MONTHS, WEEKDAYS, find_periods
from stilltrue._text.lexicon import CALENDAR
from stilltrue._text.sentences import Span, trimmed
from stilltrue._text.words import content_stems

Limit = tuple[datetime, Span]

_WEEKDAY = r"(?:mon|tue(?:s)?|wed(?:s|nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b"
_DAY_OF_A_MONTH = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)\b"
_UNTIL = re.compile(
    r"\b(?:until|till?|(?P<through>through|thru)(?: to)?) (?:at least |about |around )?(?:the )?"
    r"(?P<end>end of (?:the )?|(?=(?:week|month) end\b))?(?!\w+['’]s)"
    r"(?=(?P<when>\w(?:(?! so )[^,;!]){0,50}))",
    re.IGNORECASE,
)
_RANGE = re.compile(rf"(?:\b{_WEEKDAY}|\b(?:{'|'.join(MONTHS)})|\b{_DAY_OF_A_MONTH}) $", re.I)
_FOR_NOW = re.compile(
    r"\b(?:for (?:this|the rest of (?:the|this)) (?P<unit>week|wk|month)"
    r"|this (?P<only>week|wk|month) only|this (?P<both>week|wk|month) and next"
    rf"|for (?:the month of|all of|the rest of|the whole of) (?P<month>{'|'.join(MONTHS)})"
    r"|for (?P<ahead>(?:the )?(?:next|coming) |another )?(?:about |like |at least )?"
    r"(?P<count>(?:(?!this )\w+ ){0,3}?(?:day|week|wk|month|fortnight)s?))\b",
    re.IGNORECASE,
)
# Where someone is just now, what they are busy with, or what is out of use.
_IS_A_STATE = re.compile(
    r"(?:(?:^\W*|\b(?:am|is|are|im|be) |['’](?:m|re|s) )(?:(?:just|still|now|stuck) )?"
    r"(?:on|off|in|at|away|out|home|busy|free|ill|sick|cover(?:ing)?|staying|visiting|crashing"
    r"|travell?ing|acting|subbing|substituting|standing in|filling in|looking after|minding"
    r"|\w+[ -]?sitting|working (?:from|remotely|late|nights))"
    r"|\b(?:closed|shut|down|frozen)(?= (?:for \w+ )?$)|^\W*no (?:\w+ing|\w+ for me))\b"
    r"(?:(?!\b(?:and|but|new|first|of|as|since|good|start\w*)\b)[^,;.]){0,40}? $",
    re.IGNORECASE,
)
# What someone begins this week goes on.
_THIS_WEEK = re.compile(r"\bthis (?:weekend|week|wk|month)\b", re.IGNORECASE)
# Without a state or one of these, "for three weeks" may as well look back.
_ORDERS = re.compile(
    r"\b(?:can['’]?t|cannot|must|mustn['’]?t|not allowed|forbidden|ha(?:ve|s) to|needs? to)\b", re.I
)
_STARTS_NOW = re.compile(r"\b(?:starting|beginning|as of) (?:today|now|tonight)\b", re.IGNORECASE)
# "I didn't know until June" is over already, and "from Monday until Friday" comes round again.
_NO_LIMIT = re.compile(
    r"\b(?:was|were|did|had)(?:n['’]?t)?\b|\b(?:i|we) (?!need)\w+ed\b"
    r"|\b(?:never|every|each|usually|always)\b"
    r"|\b(?<!working )from (?!home\b|my |(?:\w+ ){1,2}office\b)",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r" (?:an?|per|each|every|now|already|so far)\b", re.IGNORECASE)
# "I'm on metformin for six months" is how many people say that they have been.
_LONGEST_STATE = timedelta(weeks=9)
# "I don't get paid until the 25th" may be so every month.
_NOT_BEFORE = re.compile(r"\b(?:not|\w+n['’]t|dont|isnt|arent|doesnt)\b", re.IGNORECASE)
_FURTHER_OFF = re.compile(
    r"\b(?:years?|after|following|every|each|(?:of the|a) month\b"
    rf"|next(?! week| wk| month| {_WEEKDAY}))\b",
    re.IGNORECASE,
)
# "Until the new one comes next week", or "till finals end on the 20th".
_DATE_OF_AN_EVENT = re.compile(
    rf"[a-z]+ [a-z ]+? (?:(?:next|on(?: the)?) |(?=(?:{'|'.join(WEEKDAYS)})\b))", re.IGNORECASE
)
_CLAUSE_BREAK = re.compile(r"[,;.] (?!so\b)| (?:and|but) ", re.IGNORECASE)
_OF_A_DATE = content_stems(" ".join([*CALENDAR, "week month"]))
_SPELT_OUT = [
    (re.compile(short, re.IGNORECASE), spelt)
    for short, spelt in {
        r"\bwk": "week",
        r"\b(?:an? )?fortnight": "14 days",
        r"^(?=few|couple|days?\b|week|month)": "a ",
        r"\bcouple (?!of)": "couple of ",
        **{rf"\b(?={day[:3]}){_WEEKDAY}": day for day in WEEKDAYS},
    }.items()
]


def time_limit(text: str, at: datetime) -> Limit | None:
    """When it ends, and where that is said: "until Friday", "for the next two weeks"."""
    limits = (each for find in (_until, _duration, _meanwhile) for each in find(text, at))
    return next((each for each in limits if not _NO_LIMIT.search(_before(text, each[1][0]))), None)


def governed(text: str, limit: Span) -> Span | None:
    """The clause with the limit, or None if it governs the whole statement."""
    marks = list(_CLAUSE_BREAK.finditer(text))
    start = max((mark.end() for mark in marks if mark.end() <= limit[0]), default=0)
    end = min((mark.start() for mark in marks if mark.start() >= limit[1]), default=len(text))
    says_more = content_stems(f"{text[start : limit[0]]} {text[limit[1] : end]}") - _OF_A_DATE
    leaves_some = content_stems(f"{text[:start]} {text[end:]}")
    return trimmed(text, start, end) if says_more and leaves_some else None


def _until(text: str, at: datetime) -> Iterator[Limit]:
    for until in _UNTIL.finditer(text):
        when = until["when"]
        if _RANGE.search(text, 0, until.start()) or _FURTHER_OFF.search(when):
            continue
        span = until.start(), until.end() + len(when.split()[0])
        is_end = until["end"] is not None
        # A bare unit, weekday or month reads as a date only after such a word.
        opening = "next " if re.match(_WEEKDAY, when, re.I) else "this " if is_end else ""
        end = next(filter(None, (_end(each + when, at) for each in ("", opening, "in "))), None)
        if not end and not _NOT_BEFORE.search(_before(text, until.start())):
            later = None if until["through"] else _DATE_OF_AN_EVENT.match(when)
            date = when[later.end() :] if later else when
            end = _day_of_month(date, at) or _end(f"next {date}" if later else "", at)
        if end:
            yield end, span


def _duration(text: str, at: datetime) -> Iterator[Limit]:
    for limit in _FOR_NOW.finditer(text):
        if limit["count"] or limit["month"]:
            said = f"in {_spelt_out(limit['count'] or limit['month'])}"
        elif limit["both"]:
            said = f"next {limit['both']}"
        else:
            said = f"this {limit['unit'] or limit['only']}"
        if _GOES_ON.match(text, limit.end()) or not (end := _end(said, at)):
            continue
        before = _before(text, limit.start())
        is_a_state = _IS_A_STATE.search(before) and end - at <= _LONGEST_STATE
        is_ahead = limit["ahead"] or _STARTS_NOW.search(text)
        if not limit["count"] or is_ahead or is_a_state or _ORDERS.search(before):
            yield max(end, at + timedelta(days=1)), limit.span()


def _meanwhile(text: str, at: datetime) -> Iterator[Limit]:
    for limit in _THIS_WEEK.finditer(text):
        if _IS_A_STATE.search(_before(text, limit.start())) and (end := _end(limit[0], at)):
            yield max(end, at + timedelta(days=1)), limit.span()


def _before(text: str, position: int) -> str:
    """The clause, as far as that position."""
    return _CLAUSE_BREAK.split(text[:position])[-1]


def _spelt_out(said: str) -> str:
    for short, spelt in _SPELT_OUT:
        said = short.sub(spelt, said)
    return said


def _end(said: str, at: datetime) -> datetime | None:
    """Of the period with which the words begin, if that is still to end."""
    periods = find_periods(_spelt_out(said), at, future=True)
    return next((each.end for each in periods if each.span[0] == 0 and each.end > at), None)


def _day_of_month(when: str, at: datetime) -> datetime | None:
    if not (found := re.match(rf"{_DAY_OF_A_MONTH}(?! (?:floor|grade|week|time|of)\b)", when)):
        return None
    day = int(found["day"])
    midnight = at.replace(hour=0, minute=0, second=0, microsecond=0)
    return midnight + relativedelta(months=day < at.day, day=day, days=1)
