"""Counts what a store holds."""

from collections import Counter
from datetime import datetime

from stilltrue._beliefs.status import status_at
from stilltrue._storage.ledger import jobs, scopes, settings
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.records import Origin
from stilltrue._storage.views import Views
from stilltrue.records import Stats, Status


def stats(ledger: Ledger, views: Views, now: datetime) -> Stats:
    with ledger.read() as connection:
        names = [scope.name for scope in scopes.every(connection)]
        queue = jobs.queued(connection)
        embedder, _ = settings.embedder(connection)
        consolidated_at = settings.finished_at(connection)
        counters = settings.other_counts(connection)
    counts = Counter[str]()
    beliefs = dict.fromkeys(Status, 0)
    for name in names:
        with views.reading(name) as view:
            for episode in view.episodes.values():
                counts[episode.origin] += 1
                counts["faded episodes"] += episode.faded
            for evidence in map(view.evidence, view.beliefs):
                status = status_at(view, evidence[0], now)
                beliefs[status] += 1
                counts["faded beliefs"] += all(stored.faded for stored in evidence)
                counts["values"] += bool(evidence[-1].claim.label) and status is Status.CURRENT
    failed = sum(job.due_at is None for job in queue)
    return Stats(
        scopes=len(names),
        episodes=counts[Origin.OBSERVED] + counts[Origin.STATED],
        faded_episodes=counts["faded episodes"],
        beliefs=beliefs,
        faded_beliefs=counts["faded beliefs"],
        values=counts["values"],
        constants=counts[Origin.CONSTANT],
        queued_jobs=len(queue) - failed,
        failed_jobs=failed,
        embedder=embedder,
        consolidated_at=consolidated_at,
        counters=counters,
    )
