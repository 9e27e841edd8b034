"""The geometry of the pictures. The templates turn it into SVG, and escape the labels."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import count, takewhile
from typing import NamedTuple

from stilltrue._beliefs.decay import FADES_BELOW, strength
from stilltrue._beliefs.strikes import with_strikes
from stilltrue._storage.records import StoredClaim
from stilltrue._storage.view import View
from stilltrue.records import Belief, Item, Status
from stilltrue.ui.addresses import link
from stilltrue.ui.standing import Shown

# The time chart is measured in hundredths of its width, so that it fits any screen.
_LEFT, _RIGHT = 8, 92
_MOST_TICKS = 6
_DAY = timedelta(days=1)
# The strength curve
_CURVE_WIDTH, _CURVE_HEIGHT, _POINTS = 280, 64, 60
_HORIZONS = [timedelta(days=days) for days in (60, 365, 3 * 365, 10 * 365, 30 * 365)]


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
    x1: float
    x2: float


class Chart(NamedTuple):
    bars: list[Bar]
    ticks: list[tuple[float, str]]
    now: float | None


def belief_chart(beliefs: Sequence[Belief], now: datetime) -> Chart | None:
    spans = []
    for belief in beliefs:
        goes_on = belief.status in (Status.CURRENT, Status.CONTESTED)
        end = now if goes_on else belief.valid_to
        address, start = link("belief", id=belief.id), belief.valid_from
        asked = f"({belief.question}) " if isinstance(belief, Shown) and belief.question else ""
        spans.append(
            Span(with_strikes(asked, ()) + belief.text, address, belief.status, start, end, goes_on)
        )
    return _chart(spans, now)


def event_chart(events: Sequence[Item]) -> Chart | None:
    spans = [
        Span(event.text, link("message", id=event.id), event.status, event.at)
        for event in events
        if event.at
    ]
    return _chart(spans, None)


def _chart(spans: Sequence[Span], now: datetime | None) -> Chart | None:
    """Spans and moments on a time axis, one to a row."""
    if not spans:
        return None
    times = [time for span in spans for time in (span.start, span.end) if time]
    margin = max((max(times) - min(times)) / 40, timedelta(hours=1))
    first, last = (min(times) - margin).astimezone(UTC), (max(times) + margin).astimezone(UTC)

    def x(time: datetime) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * ((time - first) / (last - first)), 2)

    bars = [Bar(span, x(span.start), x(max(span.start, span.end or span.start))) for span in spans]
    ticks = [(x(time), label) for time, label in _ticks(first, last)]
    present = x(now) if now and first <= now <= last else None
    return Chart(bars, ticks, present)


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


class Curve(NamedTuple):
    """`floor` is the height below which it may fade, and `weak_at` is about when it gets there."""

    width: int
    height: int
    points: str
    floor: float
    until: datetime
    weak_at: datetime | None


def strength_curve(view: View, evidence: Sequence[StoredClaim], now: datetime) -> Curve:
    """How a belief's strength will fall if nobody mentions or recalls it again."""
    weak = (each for each in _HORIZONS if strength(view, evidence, now + each) < FADES_BELOW)
    horizon = next(weak, _HORIZONS[-1])
    times = [now + horizon * step / _POINTS for step in range(_POINTS + 1)]
    levels = [strength(view, evidence, time) for time in times]
    points = (
        f"{_CURVE_WIDTH * n / _POINTS:.1f},{_curve_y(level)}" for n, level in enumerate(levels)
    )
    below = (time for time, level in zip(times, levels, strict=True) if level < FADES_BELOW)
    floor, weak_at = _curve_y(FADES_BELOW), next(below, None)
    return Curve(_CURVE_WIDTH, _CURVE_HEIGHT, " ".join(points), floor, times[-1], weak_at)


def _curve_y(level: float) -> float:
    return round(2 + (_CURVE_HEIGHT - 4) * (1 - level), 1)
