"""Which messages a caller will have: those of some time, or with some metadata."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any

from stilltrue._arguments import When, Where, checked_where, optional_time
from stilltrue._storage.records import StoredEpisode
from stilltrue.errors import InputError

_DATE_CHARACTERS = 10


@dataclass(frozen=True, slots=True)
class Bounds:
    since: datetime | None = None
    until: datetime | None = None
    where: Where = field(default_factory=dict)

    def hold(self, episode: StoredEpisode) -> bool:
        return (
            (self.since is None or self.since <= episode.at)
            and (self.until is None or episode.at <= self.until)
            and (not self.where or episode.matches(self.where))
        )


def checked_bounds(
    since: When | None, until: When | None, where: Mapping[str, Any] | None
) -> Bounds:
    """A day that is given as `until` counts whole."""
    first, last = optional_time(since, "`since`"), optional_time(until, "`until`")
    is_day = type(until) is date or (isinstance(until, str) and len(until) <= _DATE_CHARACTERS)
    if last and is_day:
        last += timedelta(days=1, microseconds=-1)
    if first and last and last < first:
        raise InputError("`until` is before `since`.")
    return Bounds(first, last, checked_where(where))
