"""Read times however they are spelt, and never guess which number is the day."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from enum import StrEnum
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

from stilltrue.errors import InputError
from stilltrue.importers.files import Place, quoted


class DateOrder(StrEnum):
    """The order of day, month and year in a date such as 01/02/03."""

    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SERIAL_ZERO = datetime.fromisoformat("1899-12-30")
_DEFAULTS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-02"))
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_NUMERIC_DATE = re.compile(r"(?<![\d:.])(\d{4}|\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])\.?")
_CJK_DATE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
# dateutil reads "GMT+2" as POSIX does, two hours behind; people mean two hours ahead.
_ZONE_NOISE = re.compile(r"(GMT|UTC) ?(?=[+-]\d)|(?<=[+-]\d{4}) \(.*\)$")
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])([01]?\d):?([0-5]\d)?", re.I)
# Only abbreviations with one common meaning: CST, IST and BST have several.
_ZONES = {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}
_BLANKS = {"null", "none", "nan", "nat", "n/a", "na", "-"}


class TimeReader:
    """Reads a file's times, once `check` has seen them all and `settle` has fixed their order."""

    def __init__(self, order: str | None) -> None:
        if order is not None and order not in tuple(DateOrder):
            raise InputError(f"{quoted(order)} is not a date order. Use dmy, mdy or ymd.")
        self._orders = [DateOrder(order)] if order else [DateOrder.DMY, DateOrder.MDY]
        self._reason = f"--date-order {order}"
        self._doubt: tuple[str, Place] | None = None

    def check(self, text: str | None, place: Place) -> None:
        if text is None or text.casefold() in _BLANKS:
            return
        readings = {order: time for order in self._orders if (time := _parse(text, order))}
        if not readings:
            if any(_parse(text, order) for order in {DateOrder.DMY, DateOrder.MDY}):
                raise place.error(
                    f"the date {quoted(text)} does not fit {self._reason}. "
                    "Write every date in one order, or as 2024-12-31."
                )
            raise place.error(
                f"{quoted(text)} is not a full date in a known form and time zone. "
                "Write it as 2024-12-31 18:30, with an offset such as +01:00 if needed."
            )
        if len(readings) < len(self._orders):
            self._orders = list(readings)
            self._reason = f"the order of {quoted(text)} on line {place.line}"
        elif self._doubt is None and len(set(readings.values())) > 1:
            self._doubt = text, place

    def settle(self) -> None:
        if self._doubt and len(self._orders) > 1:
            text, place = self._doubt
            raise place.error(
                f"the date {quoted(text)} is ambiguous: every date in the file fits both "
                "day-first and month-first. Pass --date-order dmy or --date-order mdy."
            )

    def read(self, text: str | None) -> datetime | None:
        """Return the time as written: naive unless it names its zone."""
        return None if text is None else _parse(text, self._orders[0])


def find_zone(zone: str | tzinfo | None) -> tzinfo:
    if zone is None or isinstance(zone, tzinfo):
        return zone or UTC
    if zone.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if match := _OFFSET.fullmatch(zone):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    try:
        return ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise InputError(
            f"{quoted(zone)} is not a known time zone. Use a name such as Europe/Vienna, "
            "or an offset such as +01:00."
        ) from error


def _parse(text: str, order: DateOrder) -> datetime | None:
    """Return the time, or None if the text is not one in this order."""
    if len(text) > 100:
        return None
    text = _CJK_DATE.sub(r"\1-\2-\3 ", unicodedata.normalize("NFKC", text))
    try:
        if _NUMBER.fullmatch(text):
            time = _from_number(text)
        elif match := _NUMERIC_DATE.search(text):
            rest = f"{text[: match.start()]} {text[match.end() :]}".strip(" ,")
            day = _from_digits(match[1], match[3], match[4], order)
            time = _from_words(f"{day} {rest.removeprefix('T')}".strip())
        else:
            time = _from_words(text)
        time.utcoffset()  # raises for an offset of a day or more
    except (ValueError, ArithmeticError):
        return None
    return time if 1900 <= time.year < 2200 else None


def _from_number(text: str) -> datetime:
    if len(text) in (8, 14) and text.isdigit() and text.startswith(("19", "20")):
        return _from_words(text)
    number = float(text.replace(",", "."))
    if 20_000 <= number < 80_000:  # a spreadsheet's count of days
        return _SERIAL_ZERO + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / per_second < 1e10:
            return _EPOCH + timedelta(seconds=number / per_second)
    raise ValueError(text)


def _from_digits(first: str, second: str, third: str, order: DateOrder) -> date:
    parts = dict(zip("ymd" if len(first) == 4 else order, (first, second, third), strict=True))
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 2000 if year < 69 else 1900
    return date(year, int(parts["m"]), int(parts["d"]))


@lru_cache(maxsize=64)
def _from_words(text: str) -> datetime:
    with suppress(ValueError):  # not ISO 8601, so the slower parser takes over
        return datetime.fromisoformat(text)
    text = _ZONE_NOISE.sub(" ", text)
    # dateutil fills gaps from its default: two defaults that agree prove there was no gap.
    one, other = (parser.parse(text, default=day, tzinfos=_named_zone) for day in _DEFAULTS)
    if one != other or not (re.search(r"\d{4}", text) or re.search(r"[a-z]{3}", text, re.I)):
        raise ValueError(text)
    return one


def _named_zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name is None:
        return None
    if name not in _ZONES:
        raise ValueError(name)
    return timezone(timedelta(hours=_ZONES[name]))
