"""Iterates over a scope's records a page at a time, holding no lock in between."""

from collections.abc import Callable, Iterator
from datetime import datetime

from stilltrue._arguments import Where
from stilltrue._beliefs.status import belief_record, episode_record
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue._storage.views import Views
from stilltrue.records import Belief, Episode, Status

_PAGE = 256


def episodes(
    views: Views,
    clock: Callable[[], datetime],
    scope: str,
    thread: str | None,
    where: Where | None = None,
) -> Iterator[Episode]:
    with views.reading(scope) as view:
        turns = sorted(
            (episode.at, episode.key)
            for episode in view.episodes.values()
            if episode.is_message
            and thread in (None, episode.thread)
            and episode.matches(where or {})
        )
    for page in in_chunks(turns, _PAGE):
        now = clock()
        with views.reading(scope) as view:
            found = (view.episodes.get(key) for _, key in page)
            records = [episode_record(view, episode, now) for episode in found if episode]
        yield from records


def beliefs(
    views: Views,
    clock: Callable[[], datetime],
    scope: str,
    status: Status | None,
    where: Where | None = None,
) -> Iterator[Belief]:
    """A belief matches `where` if any message that states it does."""
    with views.reading(scope) as view:
        claims = sorted(view.claims.values(), key=lambda stored: stored.order)
        matching = {
            s.belief_id for s in claims if view.episodes[s.episode_key].matches(where or {})
        }
    ids = dict.fromkeys(stored.belief_id for stored in claims if stored.belief_id in matching)
    for page in in_chunks(ids, _PAGE):
        now = clock()
        with views.reading(scope) as view:
            found = (view.evidence(id) for id in page if id in view.beliefs)
            records = [belief_record(view, evidence, now) for evidence in found]
        yield from (record for record in records if status in (None, record.status))
