"""Finds the periods that a text names, such as "29.12.2023", "in May" or "last week"."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from dateutil.relativedelta import relativedelta

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August"),
    *("September", "October", "November", "December"),
)
_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTHS, 1)}
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = {
    **{"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6},
    **{"seven": 7, "eight": 8, "nine": 9, "ten": 10, "eleven": 11, "twelve": 12, "fourteen": 14},
    **{"fifteen": 15, "twenty": 20, "thirty": 30, "a couple of": 2, "a few": 3},
}
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(sorted(_COUNTS, key=len, reverse=True))})"
_UNIT = r"(?P<unit>day|week|month|year)"
_ANY_MONTH = _MONTH.replace("?P<month>", "?:")
# In "on Friday, July 18", the date says which Friday.
_NO_DATE_FOLLOWS = rf"(?!,? (?:the )?(?:\d\d?\w* (?:of )?{_ANY_MONTH}|{_ANY_MONTH} \d))"
_STEPS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
_DAY_OFFSETS = {
    **{"day before yesterday": -2, "yesterday": -1, "last night": -1},
    **{"day after tomorrow": 2, "tomorrow": 1},
}
_MAY_NAME_A_DATE = re.compile(
    r"\d|day|night|morning|afternoon|evening|tomorrow|week|month|year"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Period:
    """From `start` up to `end`. `relative` means that the words need the message's time."""

    start: datetime
    end: datetime
    unit: str
    span: tuple[int, int]
    relative: bool

    def __str__(self) -> str:
        if self.unit == "year":
            return str(self.start.year)
        if self.unit == "month":
            return f"{MONTHS[self.start.month - 1]} {self.start.year}"
        day = spell_day(self.start)
        return day if self.unit == "day" else f"{self.unit} of {day}"


def spell_day(moment: datetime) -> str:
    return f"{moment.day} {MONTHS[moment.month - 1]} {moment.year}"


def count_of(written: str) -> int:
    return _COUNTS.get(written.lower()) or int(written)


def find_periods(text: str, now: datetime, *, future: bool = False) -> list[Period]:
    """The periods in reading order, in the zone of `now`.

    A date without a year, or a bare weekday, is the last one, or the next if `future`.
    A date that reads both day-first and month-first gives both periods.
    """
    if not _MAY_NAME_A_DATE.search(text):
        return []
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    periods: list[Period] = []
    for pattern, read, relative in _READERS:
        taken = [period.span for period in periods]
        for match in pattern.finditer(text):
            if any(match.start() < end and start < match.end() for start, end in taken):
                continue
            try:
                periods += [
                    Period(start, _end(start, unit), unit, match.span(), relative)
                    for start, unit in read(match, today, future)
                ]
            except (ValueError, OverflowError):
                continue  # 31 February, or a year out of range: not a date after all
    return sorted(periods, key=lambda period: period.span)


_Starts = Iterator[tuple[datetime, str]]


def _end(start: datetime, unit: str) -> datetime:
    return start + (timedelta(days=2) if unit == "weekend" else _STEPS[unit])


def _floor(day: datetime, unit: str) -> datetime:
    if unit == "week":
        return day - timedelta(days=day.weekday())
    if unit == "day":
        return day
    return day.replace(day=1, month=1 if unit == "year" else day.month)


def _calendar(match: re.Match[str], today: datetime, future: bool) -> _Starts:
    parts = match.groupdict()
    named = parts.get("month") or "1"
    month = int(named) if named.isdigit() else _MONTH_NUMBERS[named[:3].lower()]
    day = int(parts.get("day") or 1)
    unit = "day" if parts.get("day") else "month" if parts.get("month") else "year"
    year = int(parts.get("year") or today.year)
    if not parts.get("year"):
        here = (today.month, today.day if unit == "day" else 1)
        year += ((month, day) < here) if future else -((month, day) > here)
    yield today.replace(year=year, month=month, day=day), unit


def _numeric(match: re.Match[str], today: datetime, future: bool) -> _Starts:
    first, second, year = int(match["first"]), int(match["second"]), int(match["year"])
    readings = [(day, month) for day, month in ((first, second), (second, first)) if month <= 12]
    # Dots are written day-first wherever they are written.
    for day, month in dict.fromkeys(readings[:1] if match["mark"] == "." else readings):
        yield today.replace(year=year if year > 99 else 2000 + year, month=month, day=day), "day"


def _named_day(match: re.Match[str], today: datetime, future: bool) -> _Starts:
    yield today + timedelta(days=_DAY_OFFSETS.get(match.group().lower(), 0)), "day"


def _counted(match: re.Match[str], today: datetime, future: bool) -> _Starts:
    count, unit = count_of(match["count"]), match["unit"].lower()
    sign = 1 if match.group().lower().startswith("in ") else -1
    yield _floor(today + _STEPS[unit] * (sign * count), unit), unit


def _adjacent(match: re.Match[str], today: datetime, future: bool) -> _Starts:
    which, unit = match["which"].lower(), match["unit"].lower()
    shift = {"last": -1, "past": -1, "this": 0, "next": 1}[which]
    if unit == "weekend":
        shift -= which == "this" and not future and today.weekday() < 5
        yield _floor(today, "week") + timedelta(days=5, weeks=shift), unit
    else:
        yield _floor(today + _STEPS[unit] * shift, unit), unit


def _weekday(match: re.Match[str], today: datetime, future: bool) -> _Starts:
    which = match["which"].lower()
    ahead = (WEEKDAYS.index(match["weekday"].lower()) - today.weekday()) % 7
    if which == "last":
        ahead -= 7
    elif which == "next":
        ahead = ahead or 7
    elif ahead and not future and which != "by":
        ahead -= 7
    yield today + timedelta(days=ahead), "day"


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{source})(?!\w)", re.IGNORECASE | re.ASCII)


_Reader = Callable[[re.Match[str], datetime, bool], _Starts]
_READERS: tuple[tuple[re.Pattern[str], _Reader, bool], ...] = (
    (_pattern(rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"), _calendar, False),
    (
        _pattern(
            r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)"
            r"(?P<year>(?:19|20)?\d\d)(?!\.\d)"
        ),
        _numeric,
        False,
    ),
    (_pattern(rf"{_DAY}\.? (?:of )?{_MONTH}(?:,? ?{_YEAR})?"), _calendar, False),
    (_pattern(rf"{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?"), _calendar, False),
    (_pattern(rf"{_MONTH},? (?:of )?{_YEAR}"), _calendar, False),
    (_pattern(rf"(?:in|during|since|until|early|late|mid|last|end of) {_MONTH}"), _calendar, False),
    (
        _pattern(rf"(?:in|during|since|until|of|summer|winter|spring|fall) {_YEAR}"),
        _calendar,
        False,
    ),
    (
        _pattern(rf"{'|'.join(_DAY_OFFSETS)}|today|tonight|this (?:morning|afternoon|evening)"),
        _named_day,
        True,
    ),
    (_pattern(rf"{COUNT} {_UNIT}s? (?:ago|back)"), _counted, True),
    (_pattern(rf"in {COUNT} {_UNIT}s?"), _counted, True),
    (
        _pattern(r"(?P<which>last|past|this|next) (?P<unit>weekend|week|month|year)"),
        _adjacent,
        True,
    ),
    (
        _pattern(
            rf"(?P<which>last|next|this|on|by) (?P<weekday>{'|'.join(WEEKDAYS)}){_NO_DATE_FOLLOWS}"
        ),
        _weekday,
        True,
    ),
)
