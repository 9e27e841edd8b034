"""The geometry of the pictures. The templates turn it into SVG, and escape the labels."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count, takewhile
from typing import NamedTuple

from stilltrue._beliefs.decay import FADES_BELOW, strength
from stilltrue._storage.records import StoredClaim
from stilltrue._storage.view import View
from stilltrue.records import Belief, Item, Status
from stilltrue.ui.addresses import link

_WIDTH = 1000
_BAR_LABEL, _NODE_LABEL = 50, 18  # in columns of text
# The time chart
_LEFT, _RIGHT, _TOP, _BAR_ROW = 360, 965, 34, 28
_MOST_TICKS = 7
_DAY = timedelta(days=1)
# The entity graph
_BOX, _NODE_COLUMN, _NODE_ROW, _MARGIN = 148, 208, 56, 14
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


def belief_chart(beliefs: Sequence[Belief], now: datetime) -> Chart | None:
    spans = []
    for belief in beliefs:
        goes_on = belief.status in (Status.CURRENT, Status.CONTESTED)
        end = now if goes_on else belief.valid_to
        address, start = link("belief", id=belief.id), belief.valid_from
        spans.append(Span(belief.text, address, belief.status, start, end, goes_on))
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
        return round(_LEFT + (_RIGHT - _LEFT) * ((time - first) / (last - first)), 1)

    bars = [
        Bar(
            span,
            _fitted(span.text, _BAR_LABEL),
            x(span.start),
            x(max(span.start, span.end or span.start)),
            _TOP + _BAR_ROW * (row + 0.5),
        )
        for row, span in enumerate(spans)
    ]
    ticks = [(x(time), label) for time, label in _ticks(first, last)]
    present = x(now) if now and first <= now <= last else None
    return Chart(_WIDTH, _TOP + _BAR_ROW * len(bars) + 22, bars, ticks, present)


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


@dataclass(slots=True)
class Branch:
    """An entity, and the belief that leads to it."""

    name: str
    relation: str
    statement: str
    status: Status
    onward: Sequence["Branch"] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return max(1, len(self.onward))


class Node(NamedTuple):
    """`x` and `y` are its middle. `edge` is the SVG path that leads to it."""

    branch: Branch
    label: str
    caption: str
    x: float
    y: float
    edge: str


class Graph(NamedTuple):
    width: int
    height: int
    box: int
    centre: str
    nodes: list[Node]


def entity_graph(centre: str, near: Sequence[Branch]) -> Graph:
    """An entity's neighbours as a tree on each side of it, so that nothing overlaps."""
    sides: dict[int, list[Branch]] = {1: [], -1: []}
    for branch in near:
        min(sides.values(), key=_rows).append(branch)
    height = _NODE_ROW * max(map(_rows, sides.values())) + 2 * _MARGIN
    nodes = [
        node
        for side, branches in sides.items()
        for node in _placed(branches, side, _WIDTH / 2, height / 2)
    ]
    return Graph(_WIDTH, height, _BOX, _fitted(centre, _NODE_LABEL), nodes)


def _rows(branches: Sequence[Branch]) -> int:
    return sum(branch.rows for branch in branches)


def _placed(branches: Sequence[Branch], side: int, from_x: float, from_y: float) -> list[Node]:
    nodes = []
    x, top = from_x + side * _NODE_COLUMN, from_y - _NODE_ROW * _rows(branches) / 2
    start, end, bend = from_x + side * _BOX / 2, x - side * _BOX / 2, (from_x + x) / 2
    for branch in branches:
        y = top + _NODE_ROW * branch.rows / 2
        top += _NODE_ROW * branch.rows
        edge = f"M{start} {from_y}C{bend} {from_y} {bend} {y} {end} {y}"
        label, caption = (_fitted(text, _NODE_LABEL) for text in (branch.name, branch.relation))
        nodes += [Node(branch, label, caption, x, y, edge), *_placed(branch.onward, side, x, y)]
    return nodes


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


def _fitted(text: str, columns: int) -> str:
    """One line of at most so many columns, since SVG text doesn't wrap. A wide character is two."""
    line, used = " ".join(text[: 8 * columns].split()), 0.0
    for place, character in enumerate(line):
        is_wide = unicodedata.east_asian_width(character) in "WF"
        used += 2 if is_wide else 1.3 if character.isupper() else 1
        if used > columns:
            return f"{line[: place - 1].rstrip()}…"
    return line
