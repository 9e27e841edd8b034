"""Tries each part of a store, and says what is wrong with it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.local import LocalModels
from stilltrue._models.tokenizer import CountTokens
from stilltrue._storage.index.opening import Index
from stilltrue._storage.ledger import episodes, integrity, jobs, scopes, settings
from stilltrue._storage.ledger.database import Ledger
from stilltrue.errors import ModelError, StilltrueError, StoreError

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
    if behind := sum(count for each, count in counts.items() if each != reader):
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
