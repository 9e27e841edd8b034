"""Finds the stretches of time that a question asks about, such as "since March"."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from dateutil.relativedelta import relativedelta

from stilltrue._text.dates import COUNT, Period, count_of, find_periods
from stilltrue._text.sentences import overlap

RANGE = "range"
_STEPS = {
    "hour": relativedelta(hours=1),
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "fortnight": relativedelta(weeks=2),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
_UP_TO_NOW = re.compile(
    rf"\b(?:(?:last|past|previous) (?:{COUNT}|(?P<some>few|several|couple(?: of)?)) "
    r"|(?:(?:in|over|during|for|within) the (?:last|past)|the past|this past) )"
    rf"(?P<unit>{'|'.join(_STEPS)})s?\b(?! of\b)",
    re.IGNORECASE,
)
_WEEKENDS_AGO = re.compile(
    rf"\b(?:{COUNT} weekends? (?:ago|back)|weekend before last)\b", re.IGNORECASE
)
_SINCE = re.compile(r"\b(?:since|after) (?:the (?:start|beginning) of )?", re.IGNORECASE)
_BETWEEN = re.compile(
    r"\b(?:between|from) (?P<first>[\w ,./-]{3,24}?) (?:and|to|until|through) ", re.IGNORECASE
)
_NAMES_A_WEEKDAY = re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun)day", re.IGNORECASE)
_LONGEST_DATE = 28


def asked_periods(query: str, now: datetime) -> list[Period]:
    ranges = list(_ranges(query, now))
    single = [
        period
        for period in find_periods(query, now)
        if not any(overlap(period.span, each.span) for each in ranges)
    ]
    if any(period.unit == "day" and not period.relative for period in single):
        # In "on Friday (18 July)", the date says which Friday.
        single = [each for each in single if not _NAMES_A_WEEKDAY.search(query, *each.span)]
    return [*ranges, *single]


def _ranges(query: str, now: datetime) -> Iterator[Period]:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    end = today + timedelta(days=1)
    for match in _UP_TO_NOW.finditer(query):
        unit, some = match["unit"].lower(), (match["some"] or "").lower()
        count = count_of(match["count"]) if match["count"] else {"": 1, "c": 2}.get(some[:1], 4)
        start = (now if unit == "hour" else today) - _STEPS[unit] * count
        yield Period(start, end, RANGE, match.span(), relative=False)
    for match in _WEEKENDS_AGO.finditer(query):
        count = count_of(match["count"]) if match["count"] else 2
        start = today - timedelta(days=today.weekday() + 2, weeks=count - 1)
        yield Period(start, start + timedelta(days=2), "weekend", match.span(), relative=False)
    for match in _SINCE.finditer(query):
        if found := _opening(query[match.end() :], now):
            period, length = found
            start = period.end if match[0][0] in "aA" else period.start
            yield Period(start, end, RANGE, (match.start(), match.end() + length), relative=False)
    for match in _BETWEEN.finditer(query):
        last = _opening(query[match.end() :], now)
        first = last and _opening(match["first"], min(now, last[0].start))
        if first and last and first[0].start < last[0].end:
            span = match.start(), match.end() + last[1]
            yield Period(first[0].start, last[0].end, RANGE, span, relative=False)


def _opening(text: str, now: datetime) -> tuple[Period, int] | None:
    """The period that the text opens with, and its length there. A bare "March" needs an "in"."""
    for lead in ("", "in ", "on "):
        for period in find_periods(lead + text[:_LONGEST_DATE], now)[:1]:
            if period.span[0] <= len(lead):
                return period, period.span[1] - len(lead)
    return None
