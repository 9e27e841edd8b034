"""Lays spans and moments out on a time axis, one to a row."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import count, takewhile
from typing import NamedTuple

from stilltrue.records import Belief, Item, Status
from stilltrue.ui.addresses import link
from stilltrue.ui.drawing.labels import fitted

_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 1000, 360, 965, 34, 28
_LABEL_COLUMNS = 50
_MOST_TICKS = 7
_DAY = timedelta(days=1)


class Span(NamedTuple):
    """Without an `end` it is a moment. One that `goes_on` is drawn up to the present."""

    text: str
    address: str
    status: Status
    start: datetime
    end: datetime | None = None
    goes_on: bool = False


class Bar(NamedTuple):
    span: Span
    label: str
    x1: float
    x2: float
    y: float


class Chart(NamedTuple):
    width: int
    height: int
    bars: list[Bar]
    ticks: list[tuple[float, str]]
    now: float | None


def of_beliefs(beliefs: Sequence[Belief], now: datetime) -> Chart | None:
    spans = []
    for belief in beliefs:
        goes_on = belief.status in (Status.CURRENT, Status.CONTESTED)
        end = now if goes_on else belief.valid_to
        address, start = link("belief", id=belief.id), belief.valid_from
        spans.append(Span(belief.text, address, belief.status, start, end, goes_on))
    return _chart(spans, now)


def of_events(events: Sequence[Item]) -> Chart | None:
    spans = [
        Span(event.text, link("message", id=event.id), event.status, event.at)
        for event in events
        if event.at
    ]
    return _chart(spans, None)


def _chart(spans: Sequence[Span], now: datetime | None) -> Chart | None:
    if not spans:
        return None
    times = [time for span in spans for time in (span.start, span.end) if time]
    margin = max((max(times) - min(times)) / 40, timedelta(hours=1))
    first, last = (min(times) - margin).astimezone(UTC), (max(times) + margin).astimezone(UTC)

    def x(time: datetime) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * ((time - first) / (last - first)), 1)

    bars = [
        Bar(
            span,
            fitted(span.text, _LABEL_COLUMNS),
            x(span.start),
            x(max(span.start, span.end or span.start)),
            _TOP + _ROW * (row + 0.5),
        )
        for row, span in enumerate(spans)
    ]
    ticks = [(x(time), label) for time, label in _ticks(first, last)]
    present = x(now) if now and first <= now <= last else None
    return Chart(_WIDTH, _TOP + _ROW * len(bars) + 22, bars, ticks, present)


def _ticks(first: datetime, last: datetime) -> list[tuple[datetime, str]]:
    """Round times, in the finest unit that leaves room for their labels."""
    midnight = first.replace(hour=0, minute=0, second=0, microsecond=0)
    room = (last - first) / _MOST_TICKS
    if room <= 14 * _DAY:
        steps = (timedelta(hours=hours) for hours in (1, 3, 6, 12, 24, 48, 96, 168, 336))
        step = next(step for step in steps if step >= room)
        times: Iterator[datetime] = (midnight + step * n for n in count())
        spelling = "%d %b %H:%M" if step < _DAY else "%d %b %Y"
    else:
        needed = room / (30 * _DAY)
        months = next((n for n in (1, 2, 3, 6) if n >= needed), 12 * (int(needed) // 12 + 1))
        numbers = range(12 * first.year, 12 * (last.year + 1), months)
        times = (datetime(n // 12, n % 12 + 1, 1, tzinfo=UTC) for n in numbers)
        spelling = "%b %Y" if months < 12 else "%Y"
    within = takewhile(lambda time: time <= last, times)
    return [(time, time.strftime(spelling).lstrip("0")) for time in within if time >= first]
