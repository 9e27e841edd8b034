"""Tries each part of a store, and says what is wrong with it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from stilltrue._models.heads import shipped_heads
from stilltrue._models.judge import judge
from stilltrue._parts import Store, require_size
from stilltrue._storage.ledger import integrity, jobs, scopes
from stilltrue.errors import ModelError, StilltrueError, StoreError

_PROBE = "I live in Cork."


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    ok: bool
    detail: str


def examine(store: Store) -> list[Check]:
    parts = {"ledger": _ledger, "index": _index, "models": _models, "jobs": _jobs}
    return [_tried(name, part, store) for name, part in parts.items()]


def foreign_embedder(store: Store) -> str | None:
    """The embedder that made the stored vectors, if the store was opened with another."""
    with store.ledger.read() as connection:
        name, _ = store.recorded_embedder(connection)
    return None if name == store.embedder.name else name


def _tried(name: str, part: Callable[[Store], str], store: Store) -> Check:
    try:
        return Check(name, True, part(store))
    except StilltrueError as error:
        return Check(name, False, str(error))


def _ledger(store: Store) -> str:
    with store.ledger.read() as connection:
        if faults := integrity.faults(connection):
            raise StoreError(f"It is damaged ({faults[0]}). Restore a backup.")
    with store.ledger.write():
        return f"{store.ledger.location} is sound and takes writes"


def _index(store: Store) -> str:
    with store.ledger.read() as connection:
        known = scopes.every(connection)
        _, size = store.recorded_embedder(connection)
        missing = integrity.unembedded(connection)
    for scope in known[:1]:
        store.index.search(scope, size or 1, [])
    if missing:
        raise StoreError(f"{missing:,} messages have no vectors and no job. Run a reindex.")
    return "it answers, and every message is embedded or queued"


def _models(store: Store) -> str:
    size = len(store.embedder.embed_query(_PROBE))
    shipped_heads().read(_PROBE, store.encoder.embed([_PROBE])[0])
    judge([(_PROBE, _PROBE)])
    tokens = store.count_tokens(_PROBE)
    detail = f"{store.embedder.name} and the extractor run"
    if tokens == len(_PROBE):
        detail += "; tokens are counted as bytes, which wastes budget"
    if name := foreign_embedder(store):
        return f"{detail}; the store's own embedder, {name!r}, can't be checked from here"
    with store.ledger.read() as connection:
        require_size(store.embedder, size, store.recorded_embedder(connection)[1])
    return detail


def _jobs(store: Store) -> str:
    with store.ledger.read() as connection:
        queue = jobs.queued(connection)
    if errors := Counter(job.error for job in queue if job.error):
        raise ModelError(
            f"{errors.total():,} of {len(queue):,} failed: {errors.most_common(1)[0][0]} "
            "Mend the cause, and call flush() in your application."
        )
    return f"{len(queue):,} queued, none failed"
