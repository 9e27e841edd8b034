"""Plots how a belief's strength will fall if nobody mentions or recalls it again."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from stilltrue._beliefs.decay import FADES_BELOW, strength
from stilltrue._storage.records import StoredClaim
from stilltrue._storage.view import View

_WIDTH, _HEIGHT, _POINTS = 280, 64, 60
_HORIZONS = [timedelta(days=days) for days in (60, 365, 3 * 365, 10 * 365, 30 * 365)]


class Curve(NamedTuple):
    """`floor` is the height below which it may fade, and `weak_at` is about when it gets there."""

    width: int
    height: int
    points: str
    floor: float
    until: datetime
    weak_at: datetime | None


def curve(view: View, evidence: Sequence[StoredClaim], now: datetime) -> Curve:
    weak = (each for each in _HORIZONS if strength(view, evidence, now + each) < FADES_BELOW)
    horizon = next(weak, _HORIZONS[-1])
    times = [now + horizon * step / _POINTS for step in range(_POINTS + 1)]
    levels = [strength(view, evidence, time) for time in times]
    points = (f"{_WIDTH * n / _POINTS:.1f},{_y(level)}" for n, level in enumerate(levels))
    below = (time for time, level in zip(times, levels, strict=True) if level < FADES_BELOW)
    return Curve(_WIDTH, _HEIGHT, " ".join(points), _y(FADES_BELOW), times[-1], next(below, None))


def _y(level: float) -> float:
    return round(2 + (_HEIGHT - 4) * (1 - level), 1)
