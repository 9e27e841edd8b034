"""Counts what a store holds, tries each of its parts, and says what is wrong with it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from stilltrue._beliefs.status import status_at
from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.local import LocalModels
from stilltrue._models.tokenizer import CountTokens
from stilltrue._reader.interface import WARY
from stilltrue._storage.index.opening import Index
from stilltrue._storage.ledger import episodes, integrity, jobs, scopes, settings
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.records import Origin
from stilltrue._storage.views import Views
from stilltrue.errors import ModelError, StilltrueError, StoreError
from stilltrue.records import Stats, Status

_PROBE = "I live in Cork."


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    ok: bool
    detail: str


def examine(
    ledger: Ledger,
    index: Index,
    embedder: CheckedEmbedder,
    models: LocalModels,
    count_tokens: CountTokens,
    reader: str,
) -> list[Check]:
    """`reader` is the present one's "name@version"."""
    return [
        _tried("ledger", lambda: _ledger(ledger)),
        _tried("index", lambda: _index(ledger, index)),
        _tried("models", lambda: _models(ledger, embedder, models, count_tokens)),
        _tried("reader", lambda: _reader(ledger, reader)),
        _tried("jobs", lambda: _jobs(ledger)),
    ]


def foreign_embedder(ledger: Ledger, embedder: CheckedEmbedder) -> str | None:
    """The embedder that made the stored vectors, if the store was opened with another."""
    with ledger.read() as connection:
        name, _ = settings.embedder(connection)
    return None if name == embedder.name else name


def foreign_reader(ledger: Ledger, reader: str) -> str | None:
    """A reader of another name, if one has read any of the messages."""
    with ledger.read() as connection:
        names = {each.rpartition("@")[0] for each in episodes.count_by_reader(connection)}
    return min(names - {reader.rpartition("@")[0]}, default=None)


def _tried(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, True, check())
    except StilltrueError as error:
        return Check(name, False, str(error))


def _ledger(ledger: Ledger) -> str:
    with ledger.read() as connection:
        if faults := integrity.faults(connection):
            raise StoreError(f"It is damaged ({faults[0]}). Restore a backup.")
    with ledger.write():
        return f"{ledger.location} is sound and takes writes"


def _index(ledger: Ledger, index: Index) -> str:
    with ledger.read() as connection:
        known = scopes.every(connection)
        _, size = settings.embedder(connection)
        missing = integrity.unembedded(connection)
    for scope in known[:1]:
        index.search(scope, size or 1, [])
    if missing:
        raise StoreError(f"{missing:,} messages have no vectors and no job. Run a reindex.")
    return "it answers, and every message is embedded or queued"


def _models(
    ledger: Ledger, embedder: CheckedEmbedder, models: LocalModels, count_tokens: CountTokens
) -> str:
    size = len(embedder.embed_query(_PROBE))
    models.heads.read(_PROBE, models.encoder.embed([_PROBE])[0])
    models.judge([(_PROBE, _PROBE)])
    detail = f"{embedder.name} and the local reader run"
    if models.has_pointer():
        models.point([(_PROBE, _PROBE)])
    else:
        detail += ", but without its larger model, which 'stilltrue fetch' downloads"
    if count_tokens(_PROBE) == len(_PROBE):
        detail += "; tokens are counted as bytes, which wastes budget"
    if name := foreign_embedder(ledger, embedder):
        return f"{detail}; the store's own embedder, {name!r}, can't be checked from here"
    with ledger.read() as connection:
        embedder.require(*settings.embedder(connection), size)
    return detail


def _reader(ledger: Ledger, reader: str) -> str:
    """An older reading is no fault: the store works as it did."""
    if name := foreign_reader(ledger, reader):
        return f"the store has its own, {name!r}, which can't be checked from here"
    with ledger.read() as connection:
        counts = episodes.count_by_reader(connection)
    best = reader.removesuffix(WARY)
    if behind := sum(count for each, count in counts.items() if each not in (reader, best)):
        return (
            f"{behind:,} of {sum(counts.values()):,} messages were read by another version than "
            f"{reader}. 'stilltrue reread' brings them up to date, and --dry-run shows how"
        )
    return f"the messages were read by the present one, {reader}"


def _jobs(ledger: Ledger) -> str:
    with ledger.read() as connection:
        queue = jobs.queued(connection)
    if errors := Counter(job.error for job in queue if job.error):
        raise ModelError(
            f"{errors.total():,} of {len(queue):,} failed: {errors.most_common(1)[0][0]} "
            "Mend the cause, and call flush() in your application."
        )
    return f"{len(queue):,} queued, none failed"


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
